//! Blocking waits that end early at the deadline or on cancellation.

use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::util::lock;
use crate::{Cancel, Stop};

/// An execution's deadline and cancellation token: the two things outside the guest that can stop it.
#[derive(Clone, Debug)]
pub struct Watch {
    /// When wall time runs out.
    pub deadline: Instant,
    /// The caller's cancellation token.
    pub cancel: Cancel,
}

impl Watch {
    /// Returns a watch that is never cancelled and whose deadline is decades away.
    pub(crate) fn unlimited() -> &'static Watch {
        const DECADES: Duration = Duration::from_secs(1 << 30);
        static UNLIMITED: LazyLock<Watch> =
            LazyLock::new(|| Watch { deadline: Instant::now() + DECADES, cancel: Cancel::new() });
        &UNLIMITED
    }

    /// Fails if the execution is cancelled or past its deadline.
    pub fn check(&self) -> Result<(), Stop> {
        let now = Instant::now();
        self.cancel.poll(now);
        if self.cancel.is_cancelled() {
            Err(Stop::Cancelled)
        } else if now >= self.deadline {
            Err(Stop::Timeout)
        } else {
            Ok(())
        }
    }

    /// Blocks for `duration`, or until the deadline or a cancellation.
    pub fn sleep(&self, duration: Duration) -> Result<(), Stop> {
        let end = Instant::now().checked_add(duration).map_or(self.deadline, |end| end.min(self.deadline));
        // A sleep that would reach the deadline never completes: it ends as a timeout.
        self.park_until(end, || (end < self.deadline && Instant::now() >= end).then_some(()))
    }

    /// Blocks until the promise is resolved and takes its value, or until the deadline or a cancellation.
    pub fn wait<T: Send + 'static>(&self, promise: &Promise<T>) -> Result<T, Stop> {
        lock(&promise.0).waiter = Some(thread::current());
        let result = self.park_until(self.deadline, || promise.try_take());
        lock(&promise.0).waiter = None;
        result
    }

    /// Parks the thread until `ready` returns a value, or until the deadline or a cancellation. `ready` is
    /// called after each wake-up, and the thread wakes at `end` at the latest.
    fn park_until<T>(&self, end: Instant, mut ready: impl FnMut() -> Option<T>) -> Result<T, Stop> {
        self.cancel.with_unpark_on_cancel(|| {
            loop {
                self.check()?;
                if let Some(value) = ready() {
                    return Ok(value);
                }
                let now = Instant::now();
                let wake = self.cancel.poll(now).map_or(end, |due| due.min(end));
                thread::park_timeout(wake.saturating_duration_since(now));
            }
        })
    }
}

/// A one-shot value that another thread supplies to a single waiter. Clones share it.
pub struct Promise<T>(Arc<Mutex<Slot<T>>>);

struct Slot<T> {
    value: Option<T>,
    waiter: Option<Thread>,
}

impl<T> Promise<T> {
    /// Creates an unresolved promise.
    pub fn new() -> Self {
        Promise(Arc::new(Mutex::new(Slot { value: None, waiter: None })))
    }

    /// Supplies the value and wakes the waiter. If the promise already holds a value, that one is kept.
    pub fn resolve(&self, value: T) {
        let mut slot = lock(&self.0);
        slot.value.get_or_insert(value);
        if let Some(waiter) = &slot.waiter {
            waiter.unpark();
        }
    }

    /// Takes the value without waiting, if there is one.
    pub fn try_take(&self) -> Option<T> {
        lock(&self.0).value.take()
    }
}

impl<T> Default for Promise<T> {
    fn default() -> Self {
        Promise::new()
    }
}

impl<T> Clone for Promise<T> {
    fn clone(&self) -> Self {
        Promise(self.0.clone())
    }
}
