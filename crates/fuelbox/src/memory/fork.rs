//! Notices when the host process forks.

use std::sync::atomic::{AtomicU64, Ordering};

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
