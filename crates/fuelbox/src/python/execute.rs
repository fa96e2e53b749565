//! Runs one job in a sandbox.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuelbox_wasi::{Fuel, Report, World};
use serde::{Deserialize, Serialize};

use super::cpython::{self, SYMBOLS};
use super::door::Door;
use super::driver::Sandbox;
use super::job::{Job, Part, choose_image};
use super::messages::Findings;
use super::profile::Profiler;
use super::{Python, manifest};
use crate::functions::Calls;
use crate::limits::UNLIMITED_FUEL;
use crate::plan::Plan;
use crate::sandbox::{Ending, MemoryBudget, Run, lock};
use crate::{Control, LineProfile, Result};

/// A run that used more fuel than this may have touched much native stack, so its instance is not used again.
const LONG_RUN: u64 = 30_000_000;

/// What a sandbox started from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) runtime_id: String,
    pub(crate) image: String,
    /// The image's length in bytes, over which the memory limit counts.
    pub(crate) baseline: usize,
}

/// Everything that is known about a run when it has ended.
pub(crate) struct Finished {
    pub(crate) ending: Ending,
    pub(crate) findings: Findings,
    pub(crate) report: Report,
    /// Where the program was, if it was stopped.
    pub(crate) line: Option<u32>,
    pub(crate) profile: Option<Vec<LineProfile>>,
    pub(crate) fuel: u64,
    pub(crate) wall: Duration,
    /// The memory's length in bytes. It never shrinks during a run, so this is its peak.
    pub(crate) memory: usize,
    pub(crate) origin: Origin,
    /// Whether the guest is at rest, with its whole state in its memory.
    pub(crate) at_rest: bool,
}

impl Python {
    /// A sandbox and a world for this plan, as new.
    pub(crate) fn start(&self, plan: &Plan) -> Result<(Sandbox, World, Origin)> {
        let mut world = plan.new_world();
        self.furnish(&mut world)?;
        plan.grant(&mut world)?;
        let index = choose_image(plan, &world);
        let image = self.image(index)?;
        let sandbox = self.pool.take(image).map_or_else(|| self.sandbox(Arc::clone(image)), Ok)?;
        let name = manifest().images[index].name.clone();
        Ok((
            sandbox,
            world,
            Origin {
                runtime_id: manifest().runtime_id().to_owned(),
                image: name,
                baseline: image.bytes().len(),
            },
        ))
    }

    pub(crate) fn run_fresh(&self, plan: &Plan, control: Control) -> Result<Finished> {
        let (mut sandbox, world, origin) = self.start(plan)?;
        let (finished, _) = self.run(&mut sandbox, world, origin, plan, control, Part::Script)?;
        // A sandbox that cannot be made clean is simply not used again.
        if sandbox.slot.reset().is_ok() {
            self.pool.put(sandbox);
        }
        Ok(finished)
    }

    pub(crate) fn run(
        &self,
        sandbox: &mut Sandbox,
        mut world: World,
        origin: Origin,
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<(Finished, World)> {
        let streamed = control.stdin.is_some();
        let (started, _courier) = plan.begin(&mut world, control)?;
        let job = Job::new(plan, &mut world, part, streamed);
        let mut guest = Door::default();
        guest.conversation.job = job.to_json()?.into();
        guest.conversation.buffers = plan.request.buffers.clone();
        guest.conversation.calls = Calls::new(plan.options.functions.clone());
        guest.profiler = plan.request.profile.then(|| Profiler::new(sandbox.slot.peek(), &job.file));
        let listed = self.board.list(plan, origin.baseline);
        let run = Arc::new(Mutex::new(Run {
            gauge: Arc::clone(&listed.gauge),
            world,
            fuel: Fuel { used: 0, limit: plan.limits.fuel_cap().unwrap_or(UNLIMITED_FUEL) },
            memory: MemoryBudget { ceiling: origin.baseline + plan.limits.memory_bytes(), soft: false },
            guest,
        }));

        let entry = cpython::word(sandbox.slot.bytes(), SYMBOLS.entry);
        let ending = self.drive(sandbox, &run, async |main| {
            main.call::<u32, u32>(&run, "fuelbox_enter", entry).await.map(drop)
        })?;

        let wall = started.elapsed();
        let Run { world, fuel, guest, .. } = &mut *lock(&run);
        let returned = matches!(ending, Ending::Returned);
        let findings = std::mem::take(&mut guest.conversation.findings);
        let finished = Finished {
            at_rest: returned && findings.exit_code.is_some() && guest.scheduler.others() == 0,
            line: if returned { None } else { cpython::current_line(sandbox.slot.bytes(), &job.file) },
            profile: guest.profiler.take().map(|profiler| profiler.finish(sandbox.slot.bytes(), fuel.used)),
            report: world.finish(fuel.used),
            fuel: fuel.used,
            memory: sandbox.slot.len(),
            ending,
            findings,
            wall,
            origin,
        };
        if fuel.used > LONG_RUN {
            self.renew(sandbox)?;
        }
        Ok((finished, world.fork()))
    }
}
