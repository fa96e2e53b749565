//! A sandbox whose runs are transactions: each is either committed or undone. Sessions and stateful plugins use it.

use fuelbox_wasi::World;

use super::{InstanceState, Plan, RunContext, RunReport, Target, run};
use crate::util::{Error, Result};
use crate::vm::{Checkpoint, Ending, Sandbox, Snapshot};

pub(crate) struct TransactionalSandbox {
    sandbox: Sandbox,
    checkpoint: Checkpoint,
    /// The state that goes with the checkpoint.
    state: InstanceState,
    /// Whether the sandbox holds something other than the checkpoint.
    stale: bool,
}

impl TransactionalSandbox {
    /// `private` is whether the snapshot's image is a temporary file that nothing else uses.
    pub(crate) fn new(snapshot: &Snapshot, state: InstanceState, private: bool) -> Result<Self> {
        let sandbox = Sandbox::new(snapshot)?;
        Ok(Self { checkpoint: Checkpoint::new(&sandbox.slot, private), sandbox, state, stale: false })
    }

    /// An independent copy. It shares the image until either side has to write that.
    pub(crate) fn fork(&self) -> Result<Self> {
        Ok(Self {
            sandbox: Sandbox::new(&self.sandbox.snapshot())?,
            checkpoint: self.checkpoint.clone(),
            state: self.state.fork(),
            stale: true,
        })
    }

    /// The state at the last commit.
    pub(crate) fn state(&self) -> &InstanceState {
        &self.state
    }

    /// The world at the last commit. A change to it counts as committed.
    pub(crate) fn world_mut(&mut self) -> &mut World {
        &mut self.state.world
    }

    /// The memory and the state at the last commit.
    pub(crate) fn committed(&mut self) -> Result<(&[u8], &InstanceState)> {
        self.restore()?;
        Ok((self.sandbox.slot.bytes(), &self.state))
    }

    /// How many bytes the memory had at the last commit, beyond those of its base image.
    pub(crate) fn memory_growth(&self) -> usize {
        self.checkpoint.len.saturating_sub(self.state.base.baseline)
    }

    /// How many bytes of the host's own memory it holds between runs: its files, and the pages that differ from its
    /// image, which both the checkpoint and the slot have.
    pub(crate) fn resident_bytes(&self) -> u64 {
        self.state.world.disk_used() + 2 * self.checkpoint.copied_bytes() as u64
    }

    fn restore(&mut self) -> Result<()> {
        if self.stale {
            self.checkpoint.restore(&mut self.sandbox.slot).map_err(Error::no_memory)?;
            self.stale = false;
        }
        Ok(())
    }

    /// Runs a job in `state`, which is a fork of the committed one. The run is committed if the guest can resume from
    /// it, and otherwise undone.
    pub(crate) fn run(
        &mut self,
        plan: &Plan,
        context: RunContext,
        state: InstanceState,
    ) -> Result<RunReport> {
        let spill_dir = context.cache.dir()?;
        self.restore()?;
        self.stale = true;
        let (mut report, state) = run(plan, context, Target::Sandbox(&mut self.sandbox), state)?;
        if report.resumable {
            let is_current =
                self.checkpoint.commit(&mut self.sandbox.slot, spill_dir).map_err(Error::no_memory)?;
            self.stale = !is_current;
            self.state = state;
            return Ok(report);
        }
        if matches!(report.ending, Ending::Returned) && report.guest.exit_code.is_some() {
            report.ending = Ending::Trapped("a daemon thread would not end with its turn".to_owned());
        }
        // The outcome must not list files that are no longer there.
        report.world.files.clear();
        report.world.deleted.clear();
        report.undone = true;
        // Restoring now, and not before the next run, gives the memory back.
        self.restore()?;
        Ok(report)
    }
}
