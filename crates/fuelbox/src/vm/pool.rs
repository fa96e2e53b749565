//! Sandboxes that wait for their next run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use fuelbox_fork::ForkSafeMutex;

use super::{Sandbox, Snapshot};
use crate::util::{Result, cores};

/// The pool keeps this many sandboxes, and two more for each core.
const MIN_CAPACITY: usize = 4;

#[derive(Default)]
pub(crate) struct Pool {
    /// The one that was used last is at the end.
    idle: ForkSafeMutex<Vec<Idle>>,
    has_run: AtomicBool,
}

struct Idle {
    sandbox: Sandbox,
    is_reset: bool,
}

impl Pool {
    /// A sandbox whose memory equals the snapshot's image: an idle one if there is one, or else a new one.
    pub(crate) fn take(&self, snapshot: &Snapshot) -> Result<Sandbox> {
        if let Some(sandbox) = self.take_idle(snapshot) {
            return Ok(sandbox);
        }
        Sandbox::new(snapshot).or_else(|_| {
            // Under a cap on address space, the idle sandboxes may be what is in the way.
            self.shrink_to(0);
            Sandbox::new(snapshot)
        })
    }

    fn take_idle(&self, snapshot: &Snapshot) -> Option<Sandbox> {
        let Idle { mut sandbox, is_reset } = self.idle.with(|idle| {
            let at = idle.iter().rposition(|idle| Arc::ptr_eq(idle.sandbox.slot.image(), &snapshot.image))?;
            Some(idle.remove(at))
        })?;
        (is_reset || sandbox.slot.reset().is_ok()).then_some(sandbox)
    }

    /// Takes a sandbox back after a run. One that cannot be reset is dropped.
    pub(crate) fn put(&self, mut sandbox: Sandbox) {
        static CAPACITY: LazyLock<usize> = LazyLock::new(|| MIN_CAPACITY + 2 * cores());
        // Many processes run one program and exit, so the first sandbox is reset only if it is needed again.
        let has_grown = sandbox.slot.len() > sandbox.slot.image().bytes().len();
        let is_reset = self.has_run.swap(true, Relaxed) || has_grown;
        if is_reset && sandbox.slot.reset().is_err() {
            return;
        }
        let is_over_capacity = self.idle.with(|idle| {
            idle.push(Idle { sandbox, is_reset });
            // Counting the cores reads several files, which a process that runs one program need not do.
            idle.len() > MIN_CAPACITY && idle.len() > *CAPACITY
        });
        if is_over_capacity {
            self.shrink_to(*CAPACITY);
        }
    }

    /// Drops all but this many of the idle sandboxes, starting with the one that was used longest ago.
    pub(crate) fn shrink_to(&self, count: usize) {
        // Unmapping a sandbox is slow, so they are dropped after the lock is released.
        let _evicted: Vec<_> =
            self.idle.with(|idle| idle.drain(..idle.len().saturating_sub(count)).collect());
    }
}
