//! Runs a WASI command: a new instance each time, whose memories and tables all count against the limit.

use std::sync::{Arc, Mutex};

use super::inspect::{has_entry, inspect};
use super::{load, refusal};
use crate::install::Cache;
use crate::memory::fork::lock_unless_orphaned;
use crate::plan::Plan;
use crate::sandbox::{Ending, Execution, Finished, Guest, Linked, Origin, Scene, drive_alone, lock};
use crate::{Control, Result};

/// How many modules stay loaded.
const LOADED: usize = 16;

struct Command;

impl Guest for Command {
    const PREPARED: bool = false;
}

/// The commands that this process has loaded, by hash. The one that was loaded last is at the end.
#[derive(Default)]
pub(crate) struct Commands(Mutex<Vec<(String, Arc<Linked<Command>>)>>);

impl Commands {
    fn linked(&self, cache: &Cache, plan: &Plan) -> Result<Arc<Linked<Command>>> {
        let find = |loaded: &[(String, _)]| {
            loaded.iter().find(|(hash, _)| *hash == plan.code_hash).map(|(_, linked)| Arc::clone(linked))
        };
        if let Some(linked) = lock_unless_orphaned(&self.0).and_then(|loaded| find(&loaded)) {
            return Ok(linked);
        }
        let linked = Arc::new(load(cache, &plan.code_hash, || {
            if !has_entry(&inspect(&plan.module)?, "_start") {
                return Err(refusal(
                    "it exports no function `_start`, so it is not a WASI command; load a library as a plugin",
                ));
            }
            Ok(plan.module.clone())
        })?);
        if let Some(mut loaded) = lock_unless_orphaned(&self.0) {
            let surplus = (loaded.len() + 1).saturating_sub(LOADED);
            loaded.drain(..surplus);
            loaded.push((plan.code_hash.clone(), Arc::clone(&linked)));
        }
        Ok(linked)
    }

    pub(crate) fn prepare(&self, cache: &Cache, plan: &Plan) -> Result<()> {
        self.linked(cache, plan).map(drop)
    }

    pub(crate) fn run(&self, cache: &Cache, plan: &Plan, control: Control) -> Result<Finished> {
        let (linked, mut world) = (self.linked(cache, plan)?, plan.new_world());
        plan.grant(&mut world)?;
        world.preopen_workspace();
        let origin =
            Origin { runtime_id: plan.runtime.id().to_owned(), image: "none".to_owned(), baseline: 0 };
        let execution = Execution::begin(plan, control, Scene::new(world, origin), 0, Command)?;
        let run = &execution.run;
        lock(run).conversation.job = super::plugin::arguments(plan)?;
        let ending = drive_alone(run, linked.run_once(run, "_start"))?;
        if matches!(ending, Ending::Returned) {
            lock(run).conversation.findings.exit_code = Some(0);
        }
        Ok(execution.finish(ending).0)
    }
}
