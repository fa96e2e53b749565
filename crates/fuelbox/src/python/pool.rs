//! Sandboxes that have been reset and wait for their next run.

use std::sync::{Arc, Mutex, MutexGuard};

use super::driver::Sandbox;
use crate::memory::Image;

pub(super) struct Pool {
    /// The one that was used last is at the end.
    idle: Mutex<Vec<Sandbox>>,
    capacity: usize,
}

impl Default for Pool {
    fn default() -> Self {
        Self { idle: Mutex::default(), capacity: 4 + 2 * crate::batch::cores() }
    }
}

impl Pool {
    /// Gives up after a while: in the child of a fork, the lock may be held by a thread that is not there.
    fn idle(&self) -> Option<MutexGuard<'_, Vec<Sandbox>>> {
        (0..100).find_map(|_| self.idle.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
    }

    pub(super) fn take(&self, image: &Arc<Image>) -> Option<Sandbox> {
        let mut idle = self.idle()?;
        let at = idle.iter().rposition(|sandbox| Arc::ptr_eq(sandbox.slot.image(), image))?;
        Some(idle.remove(at))
    }

    pub(super) fn put(&self, sandbox: Sandbox) {
        let Some(mut idle) = self.idle() else { return };
        idle.push(sandbox);
        let oldest = (idle.len() > self.capacity).then(|| idle.remove(0));
        drop(idle);
        drop(oldest);
    }
}
