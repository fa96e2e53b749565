//! Measures what recording costs, and how long each question takes on a large store.
//!
//! ```text
//! cargo run --release -p fuelbox-metrics --example store_bench -- URL [ROWS] [PROGRAMS]
//! ```
//!
//! `URL` names a scratch store. An empty one is first filled with `ROWS` executions of `PROGRAMS` programs,
//! spread over 30 days. Processor time comes from Linux's `/proc`, and takes in a local PostgreSQL server.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fuelbox_metrics::{Filter, Location, Record, Recorder, Retention, Status, Store, parse_time};
use jiff::{SignedDuration, Timestamp};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Recording is measured at this pace, since the size of a batch follows from it.
const ROWS_A_SECOND: u64 = 10_000;
const PACED_ROWS: u64 = 50_000;
const SHORT_LIVES: u64 = 200;

fn main() -> Result {
    let args: Vec<_> = env::args().collect();
    let url = args.get(1).ok_or("usage: store_bench URL [ROWS] [PROGRAMS]")?;
    let location = Location::parse(url, &env::temp_dir().join("fuelbox-store-bench"))?;
    match args.get(2).map(String::as_str) {
        Some("idle") => return Ok(()),
        Some("one") => {
            Recorder::new(location).record(record(std::process::id().into(), Timestamp::now(), 1));
            return Ok(());
        }
        _ => {}
    }
    let rows = args.get(2).map_or(Ok(1_000_000), |rows| rows.parse())?;
    let programs = args.get(3).map_or(Ok(1_000), |programs| programs.parse())?;

    println!("{:<44} {:>10} {:>10} {:>10}", "", "wall", "our CPU", "server CPU");
    if Store::open(&location)?.count(&Filter::default())? == 0 {
        fill(&location, rows, programs)?;
    }
    ask(&Store::open(&location)?)?;
    for (programs, name) in [(1, "one program"), (programs, "any program")] {
        let name = format!("recording a row of {name}, µs");
        measure(&name, 1e6 / PACED_ROWS as f64, || record_at_pace(&location, programs))?;
    }
    for (task, name) in
        [("idle", "a process that does nothing, ms"), ("one", "a process that records a row, ms")]
    {
        measure(name, 1e3 / SHORT_LIVES as f64, || {
            (0..SHORT_LIVES).try_for_each(|_| Command::new(&args[0]).args([url, task]).status().map(drop))
        })?;
    }
    Ok(())
}

fn fill(location: &Location, rows: u64, programs: u64) -> Result {
    let start = parse_time("30d")?;
    let step = SignedDuration::from_hours(30 * 24).div_f64(rows as f64);
    let recorder = Recorder::new(location.clone());
    measure("filling the store, s", 1.0, || {
        for n in 0..rows {
            recorder.record(record(n, start + step.mul_f64(n as f64), programs));
            if (n + 1) % 20_000 == 0 {
                recorder.flush();
            }
        }
        drop(recorder);
        Result::Ok(())
    })
}

fn record_at_pace(location: &Location, programs: u64) -> Result {
    let (recorder, started) = (Recorder::new(location.clone()), Instant::now());
    for n in 0..PACED_ROWS {
        recorder.record(record(n, Timestamp::now(), programs));
        if n % 100 == 0 {
            thread::sleep(Duration::from_millis(n * 1000 / ROWS_A_SECOND).saturating_sub(started.elapsed()));
        }
    }
    Ok(())
}

fn ask(store: &Store) -> Result {
    let newest = store.history(&Filter::default())?.pop().ok_or("the store is empty")?;
    let (day, month) = (parse_time("1d")?, parse_time("29d")?);
    let filter = |set: &dyn Fn(&mut Filter)| {
        let mut filter = Filter::default();
        set(&mut filter);
        filter
    };
    let filters = [
        ("all", Filter::default()),
        ("the last day", filter(&|f| f.since = Some(day))),
        ("29 days", filter(&|f| f.since = Some(month))),
        ("a common status", filter(&|f| f.statuses = vec![Status::Success])),
        ("a status that no row has", filter(&|f| f.statuses = vec![Status::Crash])),
        ("metadata of half the rows", filter(&|f| f.metadata = [("team".into(), "red".into())].into())),
        ("metadata of a few rows", filter(&|f| f.metadata = [("user".into(), "77777".into())].into())),
        ("one program", filter(&|f| f.code_hash = Some(code_hash(7)[..12].into()))),
    ];
    for (name, filter) in &filters {
        measure(&format!("history of {name}, ms"), 1e3, || store.history(filter))?;
        measure(&format!("stats of {name}, ms"), 1e3, || store.stats(filter))?;
        measure(&format!("series of {name}, ms"), 1e3, || store.series(filter, 120))?;
    }
    measure("one execution by its id, ms", 1e3, || store.get(&newest.execution_id))?;
    measure("one execution by a short id, ms", 1e3, || store.get(&newest.execution_id[..30]))?;
    let mut retention = Retention::default();
    retention.since = Some(month);
    measure("pruning a day, ms", 1e3, || store.prune(&retention))
}

fn noise(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn code_hash(program: u64) -> String {
    format!("{:016x}", noise(program)).repeat(4)
}

/// One in ten fails, with one of a hundred messages.
fn record(n: u64, timestamp: Timestamp, programs: u64) -> Record {
    let random = |salt: u8, below: u64| noise((n, salt)) % below;
    let mut record = Record::default();
    record.execution_id = format!("{:016x}-{:019x}", timestamp.as_microsecond(), noise(n));
    (record.timestamp, record.start_time, record.seed) = (timestamp, timestamp, random(0, 1 << 53));
    (record.code_hash, record.code_length) = (code_hash(random(1, programs)), 120);
    (record.execution_time_ms, record.fuel) = (random(2, 50_000_000) as f64 / 1e6, random(3, 1 << 30));
    (record.memory_used_mb, record.memory_peak_mb) = (random(4, 800) as f64 / 16.0, 70.25);
    (record.timeout_s, record.memory_mb, record.output_limit_kb, record.disk_limit_mb) =
        (5.0, 100.0, 10_240.0, 64.0);
    (record.policy, record.runtime, record.image) = ("default".into(), "python".into(), "bare".into());
    (record.runtime_id, record.exit_code) = ("0123456789abcdef".repeat(4), Some(0));
    record.metadata.insert("team".into(), ["red", "blue"][random(5, 2) as usize].into());
    record.metadata.insert("user".into(), random(6, 100_000).into());
    if random(7, 10) == 0 {
        (record.status, record.error_type) = (Status::Failure, Some("NameError".into()));
        record.error_message = Some(format!("name 'x{}' is not defined", random(8, 100)));
    }
    record
}

/// Prints the seconds that `work` takes, times `scale`.
fn measure<T, E>(name: &str, scale: f64, work: impl FnOnce() -> std::result::Result<T, E>) -> Result
where
    E: Into<Box<dyn Error>>,
{
    let (server, ours, started) = (server_seconds(), seconds_of("self").1, Instant::now());
    work().map_err(Into::into)?;
    let times = [started.elapsed().as_secs_f64(), seconds_of("self").1 - ours, server_seconds() - server];
    let [wall, ours, server] = times.map(|seconds| seconds * scale);
    println!("{name:<44} {wall:>10.1} {ours:>10.1} {server:>10.1}");
    Ok(())
}

/// The name of a process, and the processor time that it and its finished children have used.
fn seconds_of(process: &str) -> (String, f64) {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let (name, fields) = stat.rsplit_once(')').unwrap_or_default();
    let ticks: f64 =
        fields.split_whitespace().skip(11).take(4).filter_map(|field| field.parse::<f64>().ok()).sum();
    (name.to_owned(), ticks / 100.0)
}

fn server_seconds() -> f64 {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let times = processes.map(|process| seconds_of(&process.file_name().to_string_lossy()));
    times.filter(|(name, _)| name.ends_with("(postgres")).map(|(_, seconds)| seconds).sum()
}
