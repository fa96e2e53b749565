//! Measures the host's time per unit of fuel in the worst case of each kind of call, and fails above [`LIMIT`].
//!
//! The time includes ending the turn and encoding its files as base64.

#[allow(dead_code)]
#[path = "../tests/all/guest.rs"]
mod guest;

use std::fs;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use fuelbox_wasi::{Report, Stdin, Turn};
use guest::{BUFFER, Guest, MB, OUT, turn};

/// The most nanoseconds of work that one unit of fuel may buy.
const LIMIT: f64 = 10.0;

struct Bench {
    start: Instant,
    worst: f64,
}

impl Bench {
    /// Returns this thread's CPU time on Linux, and the elapsed time elsewhere.
    fn now(&self) -> Duration {
        // The kernel brings the counter up to date when the thread yields.
        std::thread::yield_now();
        let counters = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let nanoseconds = counters.split(' ').next().and_then(|field| field.parse().ok());
        nanoseconds.map_or_else(|| self.start.elapsed(), Duration::from_nanos)
    }

    /// Runs `step` `count` times in a turn of its own, and prints the result.
    fn measure<T>(
        &mut self,
        name: &str,
        guest: &mut Guest,
        count: u64,
        mut step: impl FnMut(&mut Guest, u64) -> T,
    ) {
        guest.finish();
        guest.world.begin(roomy());
        let start = self.now();
        (0..count).for_each(|n| drop(step(guest, n)));
        let fuel = guest.fuel.used;
        encode(&guest.finish());
        let ratio = (self.now() - start).as_nanos() as f64 / fuel as f64;
        println!("{ratio:6.2} ns per fuel  {name}");
        self.worst = self.worst.max(ratio);
        guest.world.begin(roomy());
    }
}

fn roomy() -> Turn {
    Turn {
        env: vec![("name".into(), "value".into()); 1000],
        stdin: Stdin::Reader(Box::new(std::io::repeat(1))),
        output_limit: 1 << 30,
        disk_limit: 1 << 40,
        ..turn()
    }
}

/// Does the work of encoding the report's files as base64.
fn encode(report: &Report) {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut text = Vec::new();
    for (name, content) in &report.files {
        text.extend_from_slice(name.as_bytes());
        for &[a, b, c] in content.pieces().flat_map(|piece| piece.as_chunks().0) {
            let bits = u32::from_be_bytes([0, a, b, c]) as usize;
            text.extend([18, 12, 6, 0].map(|shift| DIGITS[bits >> shift & 63]));
        }
    }
    black_box(text);
}

/// Creates 120 nested directories under `top`, and returns the path of the innermost.
fn nest(guest: &mut Guest, top: &str) -> String {
    let mut path = top.to_owned();
    for _ in 0..120 {
        path += "/nested7";
        guest.mkdir(&path).unwrap();
    }
    path
}

/// Reads or writes 1,024 buffers of one byte each.
fn scatter(guest: &mut Guest, call: &str, fd: u64) {
    guest.put(BUFFER, (1_u64 << 32).to_le_bytes().repeat(1024));
    guest.call(call, &[fd, BUFFER, 1024, OUT]).unwrap();
}

fn process(bench: &mut Bench) {
    let guest = &mut Guest::with(roomy());
    bench.measure("clock", guest, 50_000, |guest, _| guest.clock(0));
    bench.measure("random bytes", guest, 50, |guest, _| guest.random(MB / 2));
    bench.measure("environment", guest, 200, |guest, _| guest.call("environ_get", &[0, BUFFER]).unwrap());
    bench.measure("output in single bytes", guest, 200, |guest, _| scatter(guest, "fd_write", 1));
    bench.measure("pipe in single bytes", guest, 500, |guest, _| guest.read(0, 1).unwrap());
}

fn contents(bench: &mut Bench) {
    const PAGE: u64 = 16 * 1024;
    for top in ["workspace", "tmp"] {
        let guest = &mut Guest::with(roomy());
        let path = format!("{top}/f");
        let fd = guest.open(&path, "rwc").unwrap();
        let mut measure = |name: &str, count, step: &dyn Fn(&mut Guest, u64)| {
            bench.measure(&format!("/{top}: {name}"), guest, count, step);
        };
        measure("write in single bytes", 100, &|guest, _| scatter(guest, "fd_write", fd));
        measure("holes", 2000, &|guest, n| guest.resize(fd, n * PAGE).unwrap());
        measure("last byte of each chunk", 2000, &|guest, n| {
            guest.pwrite(fd, "x", (n + 1) * PAGE - 1).unwrap()
        });
        measure("one byte of each old chunk", 2000, &|guest, n| guest.pwrite(fd, "x", n * PAGE).unwrap());
        measure("read in single bytes", 100, &|guest, _| scatter(guest, "fd_read", fd));
        measure("truncate a large file", 1, &|guest, _| guest.resize(fd, PAGE * 4).unwrap());
        measure("hard links", 500, &|guest, n| guest.link(&path, &format!("{path}{n}")).unwrap());
        measure("write to a file with many links", 1, &|guest, _| guest.pwrite(fd, "x", 0).unwrap());
    }
}

fn entries(bench: &mut Bench, place: &str, guest: &mut Guest) {
    let deep = nest(guest, "workspace");
    guest.mkdir("workspace/wide").unwrap();
    let long = |n: u64| format!("workspace/wide/{}{n:05}", "É".repeat(120));
    let directory = guest.open(&deep, "rd").unwrap();
    let mut measure = |name: &str, count, step: &dyn Fn(&mut Guest, u64)| {
        bench.measure(&format!("{place}: {name}"), guest, count, step);
    };
    let in_deep = |guest: &mut Guest, step: &dyn Fn(&mut Guest)| {
        guest.base = directory;
        step(guest);
        guest.base = 3;
    };
    let rename_and_back = |guest: &mut Guest, from: &str, to: &str| {
        guest.rename(from, to).and_then(|()| guest.rename(to, from)).unwrap();
    };
    measure("create long names", 3000, &|guest, n| guest.store(&long(n), "").unwrap());
    measure("truncate many files", 3000, &|guest, n| guest.store(&long(n), "").unwrap());
    measure("case twins", 100, &|guest, n| _ = guest.mkdir(&long(n).to_lowercase()));
    measure("case twins between renames", 5, &|guest, n| {
        rename_and_back(guest, "workspace/wide", "workspace/w");
        _ = guest.mkdir(&long(n).to_lowercase());
    });
    measure("start listings", 20, &|guest, _| {
        let fd = guest.open("workspace/wide", "rd").unwrap();
        guest.readdir(fd, &mut 2000).and_then(|_| guest.close(fd)).unwrap();
    });
    measure("rename a wide directory", 1, &|guest, _| guest.rename("workspace/wide", "workspace/w").unwrap());
    measure("remove long names", 3000, &|guest, n| guest.unlink(&long(n).replace("wide", "w")).unwrap());
    measure("stat a deep path", 50, &|guest, _| _ = guest.stat(&deep).unwrap());
    measure("create when deep", 500, &|guest, n| {
        in_deep(guest, &|guest| guest.store(&format!("f{n}"), "").unwrap())
    });
    measure("climb when deep", 50, &|guest, _| in_deep(guest, &|guest| _ = guest.stat("../../.").unwrap()));
    measure("poll a deep directory", 20, &|guest, _| _ = guest.poll(&[[1, directory, 0, 0]; 300]).unwrap());
    measure("fill the descriptor table", 250, &|guest, _| {
        in_deep(guest, &|guest| _ = guest.open(".", "rd").unwrap())
    });
    measure("rename above open descriptors", 20, &|guest, _| {
        rename_and_back(guest, "workspace/nested7", "workspace/nested8")
    });
    measure("remove beside open descriptors", 500, &|guest, n| {
        in_deep(guest, &|guest| guest.unlink(&format!("f{n}")).unwrap())
    });
}

fn links(bench: &mut Bench) {
    let guest = &mut Guest::with(roomy());
    guest.symlink(&format!("{}loop", "/".repeat(1000) + "tmp/"), "tmp/loop").unwrap();
    bench.measure("loop of long links", guest, 200, |guest, _| guest.text("tmp/loop").unwrap_err());
}

fn mounted_contents(bench: &mut Bench, guest: &mut Guest) {
    let fd = guest.open("workspace/f", "rwc").unwrap();
    bench.measure("mount: sparse writes", guest, 1000, |guest, n| guest.pwrite(fd, "x", n * MB).unwrap());
    bench.measure("mount: read in single bytes", guest, 10, |guest, _| scatter(guest, "fd_read", fd));
    bench.measure("mount: resize", guest, 200, |guest, n| guest.resize(fd, n % 2 * MB).unwrap());
    guest.close(fd).unwrap();
}

fn main() -> ExitCode {
    let bench = &mut Bench { start: Instant::now(), worst: 0.0 };
    process(bench);
    contents(bench);
    links(bench);
    entries(bench, "memory", &mut Guest::with(roomy()));
    let host = tempfile::tempdir().unwrap();
    let mounted = &mut Guest::mounting("/workspace", host.path(), true, roomy());
    mounted_contents(bench, mounted);
    entries(bench, "mount", mounted);
    println!("{:6.2} ns per fuel at worst, against a limit of {LIMIT}", bench.worst);
    if bench.worst > LIMIT { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
