//! Cancelling an execution from another thread.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::util::lock;

/// A cancellation token. Clones share its state, and a cancellation cannot be undone.
#[derive(Clone, Default, Debug)]
pub struct Cancel(Arc<Shared>);

#[derive(Default, Debug)]
struct Shared {
    cancelled: AtomicBool,
    listeners: Mutex<Listeners>,
    parent: Option<Cancel>,
    poll: Option<Poll>,
}

/// A callback that the running thread calls periodically, to learn whether it should cancel.
struct Poll {
    interval: Duration,
    due: Mutex<Instant>,
    ask: Box<dyn Fn() -> bool + Send + Sync>,
}

impl std::fmt::Debug for Poll {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Poll").field(&self.interval).finish()
    }
}

#[derive(Default, Debug)]
struct Listeners {
    /// The children, keyed by address so that a child can remove itself when it is dropped.
    children: BTreeMap<usize, Weak<Shared>>,
    /// The threads to unpark on cancellation.
    threads: Vec<Thread>,
}

impl Cancel {
    /// Creates a token that is not cancelled.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// Creates a token that is also cancelled once `ask` returns true. This is for a cause that only the
    /// running thread can detect.
    ///
    /// An execution that is given this token itself, and not a child of it, calls `ask` on its own thread
    /// about once every `interval`, possibly on the guest's stack.
    pub fn polling(interval: Duration, ask: impl Fn() -> bool + Send + Sync + 'static) -> Cancel {
        let interval = interval.min(Duration::from_secs(3600));
        let mut shared = Shared::default();
        shared.poll = Some(Poll { interval, due: Mutex::new(Instant::now() + interval), ask: Box::new(ask) });
        Cancel(Arc::new(shared))
    }

    /// Calls the polling callback if it is due, and returns when it is due next. Returns `None` if this token
    /// has no callback.
    pub(crate) fn poll(&self, now: Instant) -> Option<Instant> {
        let poll = self.0.poll.as_ref()?;
        let due = *lock(&poll.due);
        if now < due || self.is_cancelled() {
            return Some(due);
        }
        if (poll.ask)() {
            self.cancel();
        }
        let next = Instant::now() + poll.interval;
        *lock(&poll.due) = next;
        Some(next)
    }

    /// Cancels this token and its descendants, and wakes every thread that waits on one of them.
    pub fn cancel(&self) {
        let mut pending = vec![self.0.clone()];
        while let Some(shared) = pending.pop() {
            shared.cancelled.store(true, Ordering::Release);
            let listeners = lock(&shared.listeners);
            for thread in &listeners.threads {
                thread.unpark();
            }
            pending.extend(listeners.children.values().filter_map(Weak::upgrade));
        }
    }

    /// Whether the token has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Acquire)
    }

    /// Creates a token that is cancelled when this one is. Cancelling the child does not affect this one.
    pub fn child(&self) -> Cancel {
        let mut listeners = lock(&self.0.listeners);
        let child = Arc::new(Shared {
            cancelled: AtomicBool::new(self.is_cancelled()),
            listeners: Mutex::default(),
            parent: Some(self.clone()),
            poll: None,
        });
        listeners.children.insert(Arc::as_ptr(&child).addr(), Arc::downgrade(&child));
        Cancel(child)
    }

    /// Runs `wait`. A cancellation during that time unparks the current thread.
    pub(crate) fn with_unpark_on_cancel<T>(&self, wait: impl FnOnce() -> T) -> T {
        let current = thread::current();
        let id = current.id();
        lock(&self.0.listeners).threads.push(current);
        let result = wait();
        lock(&self.0.listeners).threads.retain(|thread| thread.id() != id);
        result
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(parent) = &self.parent {
            lock(&parent.0.listeners).children.remove(&std::ptr::from_ref(self).addr());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_forgets_dropped_children() {
        let parent = Cancel::new();
        let children: Vec<_> = (0..100).map(|_| parent.child()).collect();
        assert_eq!(lock(&parent.0.listeners).children.len(), 100);
        drop(children);
        assert!(lock(&parent.0.listeners).children.is_empty());
    }
}
