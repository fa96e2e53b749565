//! The adapter for the JavaScript guest, QuickJS. Its other half is in `guest-runtimes/javascript`.

mod install;
mod job;
mod line;

use std::sync::Arc;

use fuelbox_wasi::World;
pub(crate) use install::{runtime_id, wheel};

use crate::install::Cache;
use crate::memory::Image;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part};
use crate::sandbox::{Ending, Execution, Finished, Linked, Origin, Sandbox, Scene, drive_alone, lock};
use crate::{Control, Result};

pub(crate) struct JavaScript {
    linked: Linked<()>,
    image: Arc<Image>,
}

impl JavaScript {
    /// Loads the guest, after installing whatever the cache lacks.
    pub(crate) fn load(cache: &Cache) -> Result<Self> {
        let linked = install::code(cache)?;
        Ok(Self { image: install::image(cache, &linked)?, linked })
    }
}

impl Adapter for JavaScript {
    fn image_for(&self, plan: &Plan, _: &World) -> Result<(Arc<Image>, Origin)> {
        Ok((Arc::clone(&self.image), Origin::new(plan, "javascript", &self.image)))
    }

    fn sandbox(&self, image: Arc<Image>) -> Result<Sandbox> {
        Sandbox::new(&self.linked, image)
    }

    fn run(
        &self,
        sandbox: &mut Sandbox,
        scene: Scene,
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<(Finished, Scene)> {
        let execution = Execution::begin(plan, control, scene, sandbox.slot.len(), ())?;
        let run = &execution.run;
        {
            let run = &mut *lock(run);
            run.conversation.job = job::job(plan, &run.world, part).into();
        }
        let ending = drive_alone(run, sandbox.parts().1.call(run, "fuelbox_enter", ()))?;
        let (mut finished, scene) = execution.finish(ending);
        if !matches!(finished.ending, Ending::Returned) {
            finished.line = line::current_line(sandbox.slot.bytes());
        }
        sandbox.renew_after(finished.fuel, &self.linked)?;
        Ok((finished, scene))
    }
}
