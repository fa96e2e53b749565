//! Runs one job in a sandbox.

use std::sync::Arc;

use fuelbox_wasi::World;

use super::cpython::{self, SYMBOLS};
use super::door::Door;
use super::job::{self, choose_image};
use super::profile::Profiler;
use super::{Python, manifest};
use crate::memory::Image;
use crate::memory::words::word;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part};
use crate::sandbox::{Ending, Execution, Finished, Origin, Sandbox, Scene, lock};
use crate::{Control, Error, Result};

impl Adapter for Python {
    fn furnish(&self, world: &mut World) -> Result<()> {
        world.attach("/usr", self.library.clone()).map_err(Error::host)
    }

    fn image_for(&self, plan: &Plan, world: &World) -> Result<(Arc<Image>, Origin)> {
        let index = choose_image(plan, world);
        let image = self.image(index)?;
        Ok((Arc::clone(image), Origin::new(plan, &manifest().images[index].name, image)))
    }

    fn sandbox(&self, image: Arc<Image>) -> Result<Sandbox> {
        Sandbox::new(&self.large, image)
    }

    fn run(
        &self,
        sandbox: &mut Sandbox,
        scene: Scene,
        plan: &Plan,
        control: Control,
        part: Part,
    ) -> Result<(Finished, Scene)> {
        let streamed = control.stdin.is_some();
        let execution = Execution::begin(plan, control, scene, sandbox.slot.len(), Door::default())?;
        let run = Arc::clone(&execution.run);
        let file = {
            let run = &mut *lock(&run);
            let (job, file) = job::write(plan, &mut run.world, part, streamed)?;
            run.conversation.job = job.into();
            run.guest.profiler = plan.request.profile.then(|| Profiler::new(sandbox.slot.peek(), &file));
            file
        };

        let entry = word(sandbox.slot.bytes(), SYMBOLS.entry);
        let ending = self.drive(sandbox, &run, async |main| {
            main.call::<u32, u32>(&run, "fuelbox_enter", entry).await.map(drop)
        })?;

        let (mut finished, scene) = execution.finish(ending);
        let (door, memory) = (&mut lock(&run).guest, sandbox.slot.bytes());
        finished.at_rest &= door.scheduler.others() == 0;
        finished.profile = door.profiler.take().map(|profiler| profiler.finish(memory, finished.fuel));
        if !matches!(finished.ending, Ending::Returned) {
            finished.line = cpython::current_line(memory, &file);
        }
        sandbox.renew_after(finished.fuel, &self.large)?;
        Ok((finished, scene))
    }
}
