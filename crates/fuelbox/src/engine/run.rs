//! The beginning and the end of a run, which are the same for every guest.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox_wasi::{Fuel, Report, World};
use serde::{Deserialize, Serialize};
use wasmtime::Val;

use super::{Conversation, Ending, Findings, Guest, MemoryBudget, Run, Shared, lock};
use crate::control::Courier;
use crate::functions::Calls;
use crate::limits::UNLIMITED_FUEL;
use crate::memory::Image;
use crate::plan::Plan;
use crate::{Control, LineProfile, Result};

/// What a sandbox started from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) runtime_id: String,
    pub(crate) image: String,
    /// The image's length in bytes, over which the memory limit counts.
    pub(crate) baseline: usize,
}

impl Origin {
    pub(crate) fn new(plan: &Plan, name: &str, image: &Image) -> Self {
        Self {
            runtime_id: plan.runtime.id().to_owned(),
            image: name.to_owned(),
            baseline: image.bytes().len(),
        }
    }
}

/// All of a guest's state between runs but its memory.
pub(crate) struct Scene {
    pub(crate) world: World,
    pub(crate) origin: Origin,
    /// The values of a wasm plugin's mutable globals.
    pub(crate) globals: Vec<Val>,
}

impl Scene {
    pub(crate) fn new(world: World, origin: Origin) -> Self {
        Self { world, origin, globals: Vec::new() }
    }

    pub(crate) fn fork(&self) -> Self {
        Self { world: self.world.fork(), origin: self.origin.clone(), globals: self.globals.clone() }
    }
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
    pub(crate) memory: MemoryBudget,
    pub(crate) origin: Origin,
    /// Whether the guest is at rest, with its whole state in its memory and its scene.
    pub(crate) at_rest: bool,
}

/// A run that is under way.
pub(crate) struct Execution<G> {
    pub(crate) run: Shared<G>,
    origin: Origin,
    started: Instant,
    _courier: Option<Courier>,
}

impl<G: Guest> Execution<G> {
    /// Starts the clock. `memory` is how many bytes the guest has now.
    pub(crate) fn begin(
        plan: &Plan,
        control: Control,
        scene: Scene,
        memory: usize,
        guest: G,
    ) -> Result<Self> {
        let Scene { mut world, origin, .. } = scene;
        let (started, _courier) = plan.begin(&mut world, control)?;
        let (baseline, limit) = (origin.baseline, plan.limits.memory_bytes());
        let run = Run {
            world,
            fuel: Fuel { used: 0, limit: plan.limits.fuel_cap().unwrap_or(UNLIMITED_FUEL) },
            memory: MemoryBudget { size: memory, baseline, limit, soft: false },
            conversation: Conversation {
                buffers: plan.request.buffers.clone(),
                calls: Calls::new(plan.options.functions.clone()),
                ..Conversation::default()
            },
            guest,
            gauge: Arc::clone(&plan.gauge),
        };
        Ok(Self { run: Arc::new(Mutex::new(run)), origin, started, _courier })
    }

    /// The adapter adds the line and the profile.
    pub(crate) fn finish(self, ending: Ending) -> (Finished, Scene) {
        let wall = self.started.elapsed();
        let Run { world, fuel, memory, conversation, .. } = &mut *lock(&self.run);
        let findings = std::mem::take(&mut conversation.findings);
        let finished = Finished {
            at_rest: matches!(ending, Ending::Returned) && findings.exit_code.is_some(),
            line: None,
            profile: None,
            report: world.finish(fuel.used),
            fuel: fuel.used,
            memory: *memory,
            origin: self.origin.clone(),
            ending,
            findings,
            wall,
        };
        (finished, Scene::new(world.fork(), self.origin))
    }
}
