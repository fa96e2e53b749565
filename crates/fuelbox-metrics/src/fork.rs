//! Keeps the crate working in the child of a `fork`.
//!
//! SQLite tracks file locks per process, and a child inherits that record without the locks. One open
//! connection would thus spoil every later one to the same file. So a fork waits until no thread is inside
//! SQLite, and closes every connection; they open again on their next use.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

// Atomics and polling, because no lock promises anything in a child whose other threads are gone.
static FORKING: AtomicBool = AtomicBool::new(false);
static HOLDS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU64 = AtomicU64::new(0);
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

/// Locks a mutex, poisoned or not: none of ours guards a state that a panic could leave half made.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
mod handlers {
    use super::{AtomicBool, FORKING, GENERATION, HOLDS, POLL, SeqCst, thread};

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
        crate::db::close_sqlite_connections();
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
