//! Stopping an execution from another thread.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::util::lock;

/// A flag that is raised once. Clones share it.
#[derive(Clone, Default, Debug)]
pub struct Cancel(Arc<Flag>);

#[derive(Default, Debug)]
struct Flag {
    raised: AtomicBool,
    listeners: Mutex<Listeners>,
    parent: Option<Cancel>,
    poll: Option<Poll>,
}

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
    /// By address, so that a child can take itself out when it is dropped.
    children: BTreeMap<usize, Weak<Flag>>,
    threads: Vec<Thread>,
}

impl Cancel {
    /// A flag that is not raised.
    pub fn new() -> Cancel {
        Cancel::default()
    }

    /// A flag that is also raised once `ask` returns true, for a cause that only the running thread can see.
    ///
    /// An execution that is given this very flag, and not a child, calls `ask` on its own thread about once an
    /// `interval`, possibly on the guest's stack.
    pub fn polling(interval: Duration, ask: impl Fn() -> bool + Send + Sync + 'static) -> Cancel {
        let interval = interval.min(Duration::from_secs(3600));
        let mut flag = Flag::default();
        flag.poll = Some(Poll { interval, due: Mutex::new(Instant::now() + interval), ask: Box::new(ask) });
        Cancel(Arc::new(flag))
    }

    /// Asks, if that is due, and returns when it is due next.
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

    /// Raises this flag and those of its children, and wakes every wait on them.
    pub fn cancel(&self) {
        let mut pending = vec![self.0.clone()];
        while let Some(flag) = pending.pop() {
            flag.raised.store(true, Ordering::Release);
            let listeners = lock(&flag.listeners);
            listeners.threads.iter().for_each(Thread::unpark);
            pending.extend(listeners.children.values().filter_map(Weak::upgrade));
        }
    }

    /// Whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.raised.load(Ordering::Acquire)
    }

    /// A flag that is raised with this one, and can also be raised alone.
    pub fn child(&self) -> Cancel {
        let mut listeners = lock(&self.0.listeners);
        let child = Arc::new(Flag {
            raised: AtomicBool::new(self.is_cancelled()),
            listeners: Mutex::default(),
            parent: Some(self.clone()),
            poll: None,
        });
        listeners.children.insert(Arc::as_ptr(&child).addr(), Arc::downgrade(&child));
        Cancel(child)
    }

    /// Runs `wait`, during which raising the flag unparks this thread.
    pub(crate) fn waking<T>(&self, wait: impl FnOnce() -> T) -> T {
        let current = thread::current();
        let id = current.id();
        lock(&self.0.listeners).threads.push(current);
        let result = wait();
        lock(&self.0.listeners).threads.retain(|thread| thread.id() != id);
        result
    }
}

impl Drop for Flag {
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
