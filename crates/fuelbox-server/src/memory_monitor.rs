//! Watches the process's resident memory, on a thread of its own, and gives back what is free.
//!
//! Reservations cover what limits count. They cannot cover a guest's native stacks, or the pages of its image that it
//! writes: a few megabytes for nearly every program, but up to a gigabyte. If those take the server near its bound,
//! the programs that are beyond their reservations are cancelled, and new work is refused. Only
//! Linux tells which these are.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use fuelbox::{Cancel, Engine};

use crate::sync::lock;

const MB: u64 = 1 << 20;
/// The server's bound is this much more than 1.25 times its total. Most of it is the buffer budget.
const BASE_MB: u64 = 640;
/// Programs are cancelled this far below the bound, since memory can grow between two looks at it.
const MARGIN_MB: u64 = 128;
/// Free memory is given back each time that the process has grown by this much.
const RELEASE_STEP_MB: u64 = 64;
/// An idle server with less than this has nothing worth giving back.
const SMALL_MB: u64 = 32;
/// Within this distance of the ceiling, the monitor looks more often.
const NEAR_MB: u64 = 384;
const NEAR_INTERVAL: Duration = Duration::from_millis(2);
const BUSY_INTERVAL: Duration = Duration::from_millis(20);
const IDLE_INTERVAL: Duration = Duration::from_secs(1);
/// The least that a page fault maps.
const PAGE_BYTES: u64 = 4 << 10;

#[derive(Default)]
pub(crate) struct MemoryMonitor {
    jobs: Mutex<Vec<Weak<WatchedJob>>>,
    /// Whether a job has started since the monitor last looked.
    had_job: AtomicBool,
    is_over_ceiling: AtomicBool,
    thread: OnceLock<Thread>,
}

/// A running program. The monitor watches it until this is dropped.
pub(crate) struct WatchedJob {
    /// The `stat` file of the thread that runs it.
    stat: Arc<Path>,
    reserved_mb: u64,
    /// That thread's page faults when the monitor first saw the job.
    earlier_faults: OnceLock<u64>,
    cancel: Cancel,
    was_cancelled: AtomicBool,
}

impl WatchedJob {
    /// Whether the monitor has cancelled it.
    pub(crate) fn was_cancelled(&self) -> bool {
        self.was_cancelled.load(Relaxed)
    }

    /// Returns at least how many MB of pages the program has touched.
    fn touched_mb(&self) -> Option<u64> {
        // The second field is the thread's name in brackets, and the tenth is its minor faults.
        let faults: u64 =
            fs::read_to_string(&self.stat).ok()?.rsplit_once(") ")?.1.split(' ').nth(7)?.parse().ok()?;
        Some(faults.saturating_sub(*self.earlier_faults.get_or_init(|| faults)) * PAGE_BYTES / MB)
    }
}

impl MemoryMonitor {
    /// Starts the monitor, which ends when the last reference to it is dropped. It cancels programs only if it is given
    /// the server's total, because the rest of a host's process may take any amount of memory.
    pub(crate) fn start(engine: Engine, total_mb: Option<u64>) -> std::io::Result<Arc<Self>> {
        let monitor = Arc::new(Self::default());
        let ceiling_mb = total_mb.map_or(u64::MAX, with_margin).saturating_add(BASE_MB - MARGIN_MB);
        let watcher = Watcher { monitor: Arc::downgrade(&monitor), engine, ceiling_mb, lowest_mb: u64::MAX };
        let thread = thread::Builder::new().name("fuelbox-memory".to_owned()).spawn(move || watcher.run())?;
        monitor.thread.get_or_init(|| thread.thread().clone());
        Ok(monitor)
    }

    /// Watches the program that this thread is about to run.
    pub(crate) fn watch(&self, reserved_mb: u64, cancel: &Cancel) -> Arc<WatchedJob> {
        thread_local! {
            static STAT: Arc<Path> = fs::canonicalize("/proc/thread-self/stat").unwrap_or_default().into();
        }
        let job = Arc::new(WatchedJob {
            stat: STAT.with(Arc::clone),
            reserved_mb,
            earlier_faults: OnceLock::new(),
            cancel: cancel.clone(),
            was_cancelled: AtomicBool::new(false),
        });
        lock(&self.jobs).push(Arc::downgrade(&job));
        self.had_job.store(true, Relaxed);
        self.wake();
        job
    }

    /// Whether the process was near its bound at the last look, so that it should take on nothing more.
    pub(crate) fn is_over_ceiling(&self) -> bool {
        self.is_over_ceiling.load(Relaxed)
    }

    fn wake(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    fn running_jobs(&self) -> Vec<Arc<WatchedJob>> {
        let mut jobs = lock(&self.jobs);
        jobs.retain(|job| job.strong_count() > 0);
        jobs.iter().filter_map(Weak::upgrade).collect()
    }
}

impl Drop for MemoryMonitor {
    fn drop(&mut self) {
        self.wake();
    }
}

/// The state of the monitor's thread.
struct Watcher {
    monitor: Weak<MemoryMonitor>,
    engine: Engine,
    ceiling_mb: u64,
    /// The least resident memory since free memory was last given back.
    lowest_mb: u64,
}

impl Watcher {
    fn run(mut self) {
        let mut last_busy = Instant::now();
        while let Some(monitor) = self.monitor.upgrade() {
            let jobs = monitor.running_jobs();
            let is_busy = monitor.had_job.swap(false, Relaxed) || !jobs.is_empty();
            let resident_mb = resident_mb().unwrap_or_default();
            monitor.is_over_ceiling.store(resident_mb > self.ceiling_mb, Relaxed);
            drop(monitor);
            let in_use_mb = self.check_jobs(jobs, resident_mb);

            // The heap may hold free memory if it has grown by more than the programs can account for.
            self.lowest_mb = self.lowest_mb.min(resident_mb);
            let has_grown = resident_mb > self.lowest_mb + in_use_mb + RELEASE_STEP_MB;
            let is_idle = !is_busy && last_busy.elapsed() >= IDLE_INTERVAL;
            if has_grown || is_idle && resident_mb > SMALL_MB {
                self.engine.release_memory();
                self.lowest_mb = u64::MAX;
            }

            if is_busy {
                last_busy = Instant::now();
                let is_near = self.ceiling_mb.saturating_sub(resident_mb) < NEAR_MB;
                thread::sleep(if is_near { NEAR_INTERVAL } else { BUSY_INTERVAL });
            } else {
                thread::park_timeout(IDLE_INTERVAL);
            }
        }
    }

    /// Above the ceiling, cancels each program that is beyond its reservation. Returns what they have touched in all.
    fn check_jobs(&self, jobs: Vec<Arc<WatchedJob>>, resident_mb: u64) -> u64 {
        let mut in_use_mb = 0;
        for job in jobs {
            let touched_mb = job.touched_mb().unwrap_or_default();
            in_use_mb += touched_mb;
            if resident_mb > self.ceiling_mb
                && touched_mb > with_margin(job.reserved_mb)
                && !job.was_cancelled.swap(true, Relaxed)
            {
                job.cancel.cancel();
                tracing::warn!(resident_mb, touched_mb, "cancelled a program to stay within --total-memory");
            }
        }
        in_use_mb
    }
}

/// Returns 1.25 times a reservation, which is what its owner may really take.
fn with_margin(reserved_mb: u64) -> u64 {
    reserved_mb.saturating_add(reserved_mb / 4)
}

/// Returns the process's resident memory that no file backs, if the system tells.
fn resident_mb() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? >> 10)
}
