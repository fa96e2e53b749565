//! Notices when the host process forks.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::lock;

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A number that changes, in the parent and in the child, whenever the process forks.
pub(crate) fn generation() -> u64 {
    #[cfg(unix)]
    {
        extern "C" fn advance() {
            GENERATION.fetch_add(1, Ordering::SeqCst);
        }
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler does one atomic add, which is allowed in the child of a threaded process.
        WATCHING.call_once(|| unsafe {
            libc::pthread_atfork(None, Some(advance), Some(advance));
        });
    }
    GENERATION.load(Ordering::SeqCst)
}

/// Takes a lock that is only ever held briefly. Once the process has forked it gives up after a while, since the
/// holder may be a thread that the child does not have.
pub(crate) fn lock_unless_orphaned<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    if generation() == 0 {
        return Some(lock(mutex));
    }
    (0..1000).find_map(|_| mutex.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
}
