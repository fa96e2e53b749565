//! Random arguments for every call.

use fuelbox_wasi::{CALLS, Call, Param, Stdin, Turn, World};
use proptest::prelude::*;

use crate::guest::*;
use crate::sessions::saved;

const LIMIT: u64 = 60_000;
const NAMES: [&str; 12] =
    ["a", "b", "a/b", "a/", "../tmp/a", "..", ".", "m/a", "m/b", "../usr/file", "../dev/urandom", "a/../b"];
const WORKSPACE: u64 = 4;
const NAME_AT: u64 = 1024;
const VECTORS_AT: u64 = 512;

const EDGES: [u64; 9] =
    [MB - 1, MB, 0x7fff_ffff, 0xffff_ffff, i64::MAX as u64, 1 << 63, u64::MAX, 20_000, BUFFER];

/// Describes a call's parameters with one letter each, so that most calls get past their first checks: `f` is
/// a directory descriptor, `p` a path and its length, `v` an `iovec` array and its count, `r` rights and `b`
/// a single bit. Any other parameter is a small number.
fn shape(name: &str) -> &'static str {
    match name {
        "path_open" => "fbp.r.b",
        "path_link" => "fbpfp",
        "path_rename" => "fpfp",
        "path_symlink" => "pfp",
        "path_filestat_get" | "path_filestat_set_times" => "fbp",
        "fd_read" | "fd_pread" | "fd_write" | "fd_pwrite" => ".v",
        _ if name.starts_with("path_") => "fp",
        _ => "",
    }
}

/// Generates a call's arguments. One in eight ignores what its parameter means.
fn arguments(call: &Call, dice: &[u64]) -> Vec<u64> {
    let meanings = shape(call.name).chars().chain(std::iter::repeat('.'));
    let sensible = meanings.zip(dice).flat_map(|(meaning, die)| match meaning {
        'f' => vec![WORKSPACE],
        'p' => vec![NAME_AT + 32 * (die % 12), NAMES[(die % 12) as usize].len() as u64],
        'v' => vec![VECTORS_AT, die % 4],
        'r' => vec![66],
        'b' => vec![die % 2],
        _ => vec![die % 10],
    });
    let chosen = sensible.zip(dice).map(|(value, &die)| match die >> 59 {
        0 => die >> (die % 64),
        1..4 => EDGES[(die % 9) as usize],
        _ => value,
    });
    call.params
        .iter()
        .zip(chosen)
        .map(|(param, arg)| if *param == Param::I32 { arg & 0xffff_ffff } else { arg })
        .collect()
}

fn remove_all(guest: &mut Guest, folder: &str) {
    for name in guest.list(folder).unwrap() {
        let path = format!("{folder}/{name}");
        if guest.stat(&path).unwrap().kind == FOLDER {
            remove_all(guest, &path);
            guest.rmdir(&path).unwrap();
        } else {
            guest.unlink(&path).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_arguments_break_the_world(calls in prop::collection::vec((0..CALLS.len(), any::<[u64; 9]>()), 600)) {
        let host = tempfile::tempdir().unwrap();
        let mut world = World::new(1, START);
        world.attach("/usr", pack(&[("file", "packed")])).unwrap();
        world.mount("/workspace/m", host.path(), true).unwrap();
        let stdin = Stdin::Bytes([7; 100].into());
        let mut guest = Guest::start(world, Turn { disk_limit: LIMIT, output_limit: LIMIT, stdin, ..turn() });
        for (path, mode) in [("workspace", "rd"), ("workspace/b", "rwc"), ("workspace/m/b", "rwc"), ("usr/file", "r")] {
            guest.open(path, mode).unwrap();
        }

        for (index, dice) in calls {
            let call = &CALLS[index];
            let mut args = arguments(call, &dice);
            // Later calls need these two folders.
            if matches!(call.name, "fd_close" | "fd_renumber") {
                args.iter_mut().filter(|fd| matches!(**fd, 3 | WORKSPACE)).for_each(|fd| *fd = 8);
            }
            (0..).zip(NAMES).for_each(|(n, name)| _ = guest.put(NAME_AT + 32 * n, name));
            guest.put(VECTORS_AT, [BUFFER | 10 << 32, BUFFER | 9000 << 32, MB | 1 << 32].map(u64::to_le_bytes).concat());
            let before = guest.fuel.used;
            _ = guest.call(call.name, &args);
            prop_assert!(guest.fuel.used > before);
        }

        let report = guest.next_turn();
        let reported: usize = report.files.iter().map(|(name, data)| name.len() + data.len() as usize).sum();
        prop_assert!(reported as u64 <= report.disk_peak && report.disk_peak <= LIMIT);
        prop_assert!((report.stdout.len() + report.stderr.len()) as u64 <= LIMIT);
        let bytes = saved(&guest.world);
        prop_assert_eq!(saved(&World::load(&bytes[..], LIMIT).unwrap()), bytes);

        // Once everything is closed and removed, the disk usage must be zero.
        (4..256).for_each(|fd| _ = guest.close(fd));
        remove_all(&mut guest, "tmp");
        remove_all(&mut guest, "workspace/m");
        for name in guest.list("workspace").unwrap().iter().filter(|name| *name != "m") {
            guest.rename(&format!("workspace/{name}"), "tmp/last").unwrap();
            remove_all(&mut guest, "tmp");
        }
        guest.next_turn();
        prop_assert_eq!(guest.finish().disk_peak, 0);
    }
}
