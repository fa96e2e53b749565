//! Locks and threads.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use fuelbox_fork::ForkSafeMutex;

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

/// The value in `cell`, which only the first of the threads that arrive together loads. It is for values that take
/// megabytes, since the allocator would keep the memory of each copy.
///
/// Forks wait for `load`, so it must be quick, and must use neither the cache nor this function.
pub(crate) fn load_once<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    static LOADING: ForkSafeMutex<()> = ForkSafeMutex::new(());
    match cell.get() {
        Some(value) => Ok(value),
        None => LOADING.with(|()| get_or_try_init(cell, load)),
    }
}

/// How many threads of this process can run at once.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Threads for one parallel job. rayon's global pool will not do, since it has no threads in the child of a fork.
pub(crate) fn thread_pool() -> super::Result<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new().build().map_err(super::Error::host_fault)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn threads_that_arrive_together_load_one_value() {
        let (cell, loads) = (OnceLock::new(), AtomicUsize::new(0));
        let load = || {
            thread::sleep(Duration::from_millis(20));
            Ok(loads.fetch_add(1, Relaxed))
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(*load_once(&cell, load).unwrap(), 0));
            }
        });
        assert_eq!(loads.into_inner(), 1);
    }
}
