//! A sandbox whose runs are transactions: each is either kept or undone.

use std::path::Path;
use std::sync::Arc;

use super::checkpoint::Checkpoint;
use crate::memory::Image;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part};
use crate::sandbox::{Ending, Finished, Sandbox, Scene};
use crate::{Control, Error, Result};

pub(crate) struct Kept {
    pub(super) adapter: Arc<dyn Adapter>,
    pub(super) sandbox: Sandbox,
    pub(super) checkpoint: Checkpoint,
    pub(crate) scene: Scene,
    /// Whether the sandbox holds something other than the checkpoint.
    stale: bool,
}

impl Kept {
    /// `own` is whether the image is a temporary file that nothing else uses.
    pub(crate) fn new(adapter: Arc<dyn Adapter>, image: Arc<Image>, scene: Scene, own: bool) -> Result<Self> {
        let sandbox = adapter.sandbox(image)?;
        Ok(Self { checkpoint: Checkpoint::new(&sandbox.slot, own), adapter, sandbox, scene, stale: false })
    }

    pub(super) fn fork(&self) -> Result<Self> {
        Ok(Self {
            adapter: Arc::clone(&self.adapter),
            sandbox: self.adapter.sandbox(Arc::clone(self.sandbox.slot.image()))?,
            checkpoint: self.checkpoint.clone(),
            scene: self.scene.fork(),
            stale: true,
        })
    }

    /// Makes the sandbox hold what was kept last.
    pub(super) fn refresh(&mut self) -> Result<()> {
        if self.stale {
            self.checkpoint.restore(&mut self.sandbox.slot).map_err(Error::no_memory)?;
            self.stale = false;
        }
        Ok(())
    }

    /// Runs a job in `scene`, which is a fork of this one's. It is kept if it leaves the guest at rest. `dir` is
    /// for memory that is written out.
    pub(crate) fn run(
        &mut self,
        scene: Scene,
        plan: &Plan,
        control: Control,
        part: Part,
        dir: &Path,
    ) -> Result<Finished> {
        self.refresh()?;
        self.stale = true;
        let (mut finished, scene) = self.adapter.run(&mut self.sandbox, scene, plan, control, part)?;
        if finished.at_rest {
            let held = self.checkpoint.commit(&mut self.sandbox.slot, dir).map_err(Error::no_memory)?;
            (self.scene, self.stale) = (scene, !held);
        } else {
            if matches!(finished.ending, Ending::Returned) && finished.findings.exit_code.is_some() {
                finished.ending = Ending::Trapped("a daemon thread would not end with its turn".to_owned());
            }
            // The outcome must not list files that are not there. Undoing at once gives the memory back.
            (finished.report.files, finished.report.deleted) = Default::default();
            self.refresh()?;
        }
        Ok(finished)
    }
}
