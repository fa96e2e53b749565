//! Keeps Fuelbox working in the child of a `fork`.
//!
//! A child has only the thread that forked. If another thread held a lock or was initialising a static at that moment,
//! the child would wait for it forever. So such work holds a [`ForkGuard`], and a fork waits until there are none.
//!
//! Guarded work must be short, and must not wait for a thread that might fork. In a Python host that rules out taking
//! the GIL.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

// This crate uses atomics and polling. A lock would be unreliable in the child, where the thread that held it no
// longer exists.
static FORKING: AtomicBool = AtomicBool::new(false);
static GUARDING_THREADS: AtomicUsize = AtomicUsize::new(0);
static GENERATION: AtomicU64 = AtomicU64::new(0);
static FORKS: AtomicU64 = AtomicU64::new(0);
static BEFORE_FORK: OnceLock<fn()> = OnceLock::new();
const POLL_INTERVAL: Duration = Duration::from_micros(200);

thread_local! {
    /// How many guards this thread holds.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Starts watching for forks. Taking a guard does so too.
pub fn watch() {
    #[cfg(unix)]
    handlers::install();
}

/// Returns the number of forks that led to this process. It differs between a process and each of its ancestors.
pub fn generation() -> u64 {
    GENERATION.load(SeqCst)
}

/// Returns a number that every fork changes, both in the parent and in the child.
pub fn count() -> u64 {
    FORKS.load(SeqCst)
}

/// Makes a fork on any other thread wait until this is dropped. A thread may hold several.
pub struct ForkGuard(PhantomData<*const ()>);

/// Waits for any fork in progress to finish, and then blocks further forks.
#[must_use]
pub fn guard() -> ForkGuard {
    watch();
    set_held(HELD.get() + 1);
    ForkGuard(PhantomData)
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        set_held(HELD.get() - 1);
    }
}

/// Does `work` under a guard.
pub fn guarded<T>(work: impl FnOnce() -> T) -> T {
    let _fork_guard = guard();
    work()
}

/// Does slow work, during which forks go ahead whatever guards this thread holds.
pub fn allow_during<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_held(self.0);
        }
    }
    let _restore = Restore(HELD.get());
    set_held(0);
    work()
}

fn set_held(guards: usize) {
    match (HELD.replace(guards), guards) {
        (0, 1..) => loop {
            GUARDING_THREADS.fetch_add(1, SeqCst);
            if !FORKING.load(SeqCst) {
                return;
            }
            GUARDING_THREADS.fetch_sub(1, SeqCst);
            thread::sleep(POLL_INTERVAL);
        },
        (1.., 0) => {
            GUARDING_THREADS.fetch_sub(1, SeqCst);
        }
        _ => {}
    }
}

/// A mutex that no child inherits in the locked state.
#[derive(Default)]
pub struct ForkSafeMutex<T>(Mutex<T>);

impl<T> ForkSafeMutex<T> {
    /// Creates the mutex.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Calls `work` with the value, under the lock and a [`ForkGuard`].
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        guarded(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// Sets the function that runs just before each fork, once no other thread holds a [`ForkGuard`]. It must take none.
///
/// There is room for one function; later calls have no effect.
pub fn set_before_fork(hook: fn()) {
    guarded(|| BEFORE_FORK.get_or_init(|| hook));
}

#[cfg(unix)]
mod handlers {
    use super::*;

    #[allow(unsafe_code)]
    pub(super) fn install() {
        static INSTALLED: AtomicBool = AtomicBool::new(false);
        if !INSTALLED.load(SeqCst) && !INSTALLED.swap(true, SeqCst) {
            // SAFETY: the handlers are static functions, and the one in the child touches only atomics and a `Cell`.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        }
    }

    /// Returns 1 if the thread that forks is one of those that hold a guard, and otherwise 0.
    fn own_share() -> usize {
        usize::from(HELD.get() > 0)
    }

    extern "C" fn before() {
        // Two threads that each hold a guard may fork at once, and must not wait for each other.
        GUARDING_THREADS.fetch_sub(own_share(), SeqCst);
        while FORKING.swap(true, SeqCst) {
            thread::sleep(POLL_INTERVAL);
        }
        while GUARDING_THREADS.load(SeqCst) > 0 {
            thread::sleep(POLL_INTERVAL);
        }
        if let Some(hook) = BEFORE_FORK.get() {
            hook();
        }
    }

    extern "C" fn in_parent() {
        FORKS.fetch_add(1, SeqCst);
        GUARDING_THREADS.fetch_add(own_share(), SeqCst);
        FORKING.store(false, SeqCst);
    }

    extern "C" fn in_child() {
        FORKS.fetch_add(1, SeqCst);
        GENERATION.fetch_add(1, SeqCst);
        GUARDING_THREADS.store(own_share(), SeqCst);
        FORKING.store(false, SeqCst);
    }
}

#[cfg(all(test, unix))]
#[allow(unsafe_code)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    /// Forks, and returns what `check` gave in the child.
    fn holds_in_a_child(check: impl FnOnce() -> bool) -> bool {
        let mut status = 0;
        // SAFETY: the child only reads atomics and tries a lock, and then exits without running any destructor.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(i32::from(!check())),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        status == 0
    }

    #[test]
    fn a_fork_waits_for_other_threads_guards_but_not_for_its_own_or_for_slow_work() {
        let mutex = ForkSafeMutex::new(false);
        let (locked, is_locked) = channel();
        let (forked, has_forked) = channel();
        thread::scope(|scope| {
            let mutex = &mutex;
            scope.spawn(move || {
                let _outer = guard();
                mutex.with(|done| {
                    locked.send(()).unwrap();
                    while !FORKING.load(SeqCst) {
                        thread::yield_now();
                    }
                    *done = true;
                });
                allow_during(|| has_forked.recv().unwrap());
            });
            is_locked.recv().unwrap();
            let _own = guard();
            assert!(holds_in_a_child(|| mutex.0.try_lock().is_ok_and(|done| *done) && generation() == 1));
            forked.send(()).unwrap();
        });
        assert_eq!((generation(), count() > 0, GUARDING_THREADS.load(SeqCst)), (0, true, 0));
    }
}
