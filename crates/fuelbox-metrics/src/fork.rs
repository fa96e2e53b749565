//! Keeps the crate working in the child of a `fork`.
//!
//! SQLite keeps a per-process table of its file locks, and a child inherits that table but not the locks. One
//! inherited connection would therefore break locking for every later connection to the same file. So a fork
//! waits until no thread is inside SQLite, and then runs a hook with which the SQLite store closes its
//! connections. They are reopened on their next use.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

// This module uses atomics and polling. A lock would be unreliable in the child, where the thread that held
// it no longer exists.
static FORKING: AtomicBool = AtomicBool::new(false);
static LIVE_GUARDS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU64 = AtomicU64::new(0);
static BEFORE_FORK: OnceLock<fn()> = OnceLock::new();
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// Returns the number of forks that led to this process. It differs between a process and each of its
/// ancestors.
pub(crate) fn generation() -> u64 {
    GENERATION.load(SeqCst)
}

/// Makes any fork wait until this guard is dropped. A thread must not take a second guard while it holds one,
/// or it can deadlock with a fork.
pub(crate) struct ForkGuard(());

/// Waits for any fork in progress to finish, and then blocks further forks.
pub(crate) fn guard() -> ForkGuard {
    #[cfg(unix)]
    handlers::install();
    loop {
        LIVE_GUARDS.fetch_add(1, SeqCst);
        let guard = ForkGuard(());
        if !FORKING.load(SeqCst) {
            return guard;
        }
        drop(guard);
        thread::sleep(POLL_INTERVAL);
    }
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        LIVE_GUARDS.fetch_sub(1, SeqCst);
    }
}

/// Sets the function that runs just before each fork, once no thread holds a [`ForkGuard`].
///
/// There is room for one function; later calls have no effect.
pub(crate) fn set_before_fork(hook: fn()) {
    // A child that was forked in the middle of this initialisation would wait forever for it to finish.
    let _fork_guard = guard();
    BEFORE_FORK.get_or_init(|| hook);
}

#[cfg(unix)]
mod handlers {
    use super::{AtomicBool, BEFORE_FORK, FORKING, GENERATION, LIVE_GUARDS, POLL_INTERVAL, SeqCst, thread};

    #[allow(unsafe_code)]
    pub(super) fn install() {
        static INSTALLED: AtomicBool = AtomicBool::new(false);
        if !INSTALLED.swap(true, SeqCst) {
            // SAFETY: the handlers are static functions, and the one in the child touches only atomics.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        }
    }

    extern "C" fn before() {
        while FORKING.swap(true, SeqCst) {
            thread::sleep(POLL_INTERVAL);
        }
        while LIVE_GUARDS.load(SeqCst) > 0 {
            thread::sleep(POLL_INTERVAL);
        }
        if let Some(hook) = BEFORE_FORK.get() {
            hook();
        }
    }

    extern "C" fn in_parent() {
        FORKING.store(false, SeqCst);
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, SeqCst);
        LIVE_GUARDS.store(0, SeqCst);
        FORKING.store(false, SeqCst);
    }
}
