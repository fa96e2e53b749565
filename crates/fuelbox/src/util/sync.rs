//! Locks and threads.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::Result;

/// Locks a mutex, even if a thread panicked while holding it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The value in `cell`, which `init` makes if there is none.
///
/// Unlike `OnceLock::get_or_init`, this holds no lock while `init` runs, since the child of a fork could inherit that
/// lock. Two threads may both run `init`; the cache's file locks keep them from both doing the slow work.
pub(crate) fn get_or_try_init<T>(cell: &OnceLock<T>, init: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => init().map(|value| cell.get_or_init(|| value)),
    }
}

/// How many threads of this process can run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
