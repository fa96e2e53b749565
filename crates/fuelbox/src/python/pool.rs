//! Sandboxes that have been reset and wait for their next run.

use std::sync::{Arc, Mutex};

use super::driver::Sandbox;
use crate::memory::Image;
use crate::memory::fork::lock_unless_orphaned;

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
    pub(super) fn take(&self, image: &Arc<Image>) -> Option<Sandbox> {
        let mut idle = lock_unless_orphaned(&self.idle)?;
        let at = idle.iter().rposition(|sandbox| Arc::ptr_eq(sandbox.slot.image(), image))?;
        Some(idle.remove(at))
    }

    pub(super) fn put(&self, sandbox: Sandbox) {
        let Some(mut idle) = lock_unless_orphaned(&self.idle) else { return };
        idle.push(sandbox);
        let oldest = (idle.len() > self.capacity).then(|| idle.remove(0));
        drop(idle);
        drop(oldest);
    }
}
