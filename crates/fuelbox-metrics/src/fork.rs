//! Keeps the crate working in the child of a `fork`.
//!
//! SQLite tracks file locks per process, and a child inherits that record without the locks. One open
//! connection would thus spoil every later one to the same file. So a fork waits until no thread is inside
//! SQLite, and closes every connection; they open again on their next use.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

// Atomics and polling, because no lock promises anything in a child whose other threads are gone.
static FORKING: AtomicBool = AtomicBool::new(false);
static HOLDS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU64 = AtomicU64::new(0);
static BEFORE_FORK: OnceLock<fn()> = OnceLock::new();
const POLL: Duration = Duration::from_micros(200);

/// Differs between a process and each of its ancestors.
pub(crate) fn generation() -> u64 {
    GENERATION.load(SeqCst)
}

/// Holds off forks while it lives. A thread must not take a second one.
pub(crate) struct Hold(());

pub(crate) fn hold() -> Hold {
    #[cfg(unix)]
    handlers::install();
    loop {
        HOLDS.fetch_add(1, SeqCst);
        let hold = Hold(());
        if !FORKING.load(SeqCst) {
            return hold;
        }
        drop(hold);
        thread::sleep(POLL);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HOLDS.fetch_sub(1, SeqCst);
    }
}

/// Sets the function that runs just before each fork, once no thread holds a [`Hold`].
///
/// There is room for one function; later calls have no effect.
pub(crate) fn set_before_fork(hook: fn()) {
    // A child that was forked in the middle of this initialisation would wait forever for it to finish.
    let _hold = hold();
    BEFORE_FORK.get_or_init(|| hook);
}

#[cfg(unix)]
mod handlers {
    use super::{AtomicBool, BEFORE_FORK, FORKING, GENERATION, HOLDS, POLL, SeqCst, thread};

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
            thread::sleep(POLL);
        }
        while HOLDS.load(SeqCst) > 0 {
            thread::sleep(POLL);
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
        HOLDS.store(0, SeqCst);
        FORKING.store(false, SeqCst);
    }
}
