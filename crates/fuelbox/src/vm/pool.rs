//! Sandboxes that wait for their next run.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use super::{Finished, Sandbox, Scene};
use crate::memory::Image;
use crate::memory::fork::lock_unless_orphaned;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part};
use crate::{Control, Result};

#[derive(Default)]
pub(crate) struct Pool {
    /// The one that was used last is at the end.
    idle: Mutex<Vec<Idle>>,
    has_run: AtomicBool,
}

struct Idle {
    sandbox: Sandbox,
    /// Whether it has been reset.
    clean: bool,
}

impl Pool {
    /// Runs a job in a sandbox that equals `image`, and keeps nothing of it.
    pub(crate) fn run(
        &self,
        adapter: &dyn Adapter,
        (image, scene): (Arc<Image>, Scene),
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<Finished> {
        let new = || adapter.sandbox(Arc::clone(&image));
        // Under a cap on address space, the idle ones may be what is in the way.
        let mut sandbox = self.take(&image).map_or_else(new, Ok).or_else(|_| {
            drop(lock_unless_orphaned(&self.idle).map(|mut idle| std::mem::take(&mut *idle)));
            new()
        })?;
        let (finished, _) = adapter.run(&mut sandbox, scene, plan, control, part)?;
        // Many processes run one program and exit, so the first sandbox is reset only if it is needed again.
        let clean = self.has_run.swap(true, Relaxed) || finished.memory.growth() > 0;
        // One that cannot be made clean is simply not used again.
        if !clean || sandbox.slot.reset().is_ok() {
            self.put(Idle { sandbox, clean });
        }
        Ok(finished)
    }

    fn take(&self, image: &Arc<Image>) -> Option<Sandbox> {
        let mut idle = lock_unless_orphaned(&self.idle)?;
        let at = idle.iter().rposition(|idle| Arc::ptr_eq(idle.sandbox.slot.image(), image))?;
        let Idle { mut sandbox, clean } = idle.remove(at);
        drop(idle);
        (clean || sandbox.slot.reset().is_ok()).then_some(sandbox)
    }

    fn put(&self, sandbox: Idle) {
        static CAPACITY: LazyLock<usize> = LazyLock::new(|| 4 + 2 * crate::batch::cores());
        let Some(mut idle) = lock_unless_orphaned(&self.idle) else { return };
        idle.push(sandbox);
        // Counting the cores reads several files, which a process that runs one program need not do.
        let oldest = (idle.len() > 4 && idle.len() > *CAPACITY).then(|| idle.remove(0));
        drop(idle);
        drop(oldest);
    }
}
