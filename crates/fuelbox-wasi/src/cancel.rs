//! Stopping an execution from another thread.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, Thread};

/// A flag that is raised once. Clones share it.
#[derive(Clone, Default, Debug)]
pub struct Cancel(Arc<Flag>);

#[derive(Default, Debug)]
struct Flag {
    raised: AtomicBool,
    listeners: Mutex<Listeners>,
    parent: Option<Cancel>,
}

#[derive(Default, Debug)]
struct Listeners {
    /// By address, so that a child can take itself out when it is dropped.
    children: BTreeMap<usize, Weak<Flag>>,
    threads: Vec<Thread>,
}

/// Locks data that stays valid even if a thread panicked while holding it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cancel {
    /// A flag that is not raised.
    pub fn new() -> Cancel {
        Cancel::default()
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
