//! Code that is loaded once and then called.

mod call;
mod load;
mod manifest;

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

pub use call::PluginCall;
use fuelbox_wasi::World;
use serde_json::Value;

use crate::memory::Image;
use crate::plan::Plan;
use crate::runtime::{Adapter, Part, Runtime};
use crate::sandbox::{Finished, Pool, Scene, lock};
use crate::session::Kept;
use crate::{Control, Engine, Error, Options, Outcome, Result, verdict};

/// A folder of Python, JavaScript or WebAssembly whose top-level code has run, and whose functions can be called.
///
/// Every call starts from the state that loading left, so any number of threads may call at once, and a call that
/// fails or passes a limit leaves nothing behind.
///
/// ```no_run
/// use fuelbox::{Engine, Options, Policy};
///
/// let plugin = Engine::new()?.plugin("plugins/slug", Options::new().policy(Policy::named("plugin")?))?;
/// assert_eq!(plugin.call("slug", ["Hello, World".into()])?.result, "hello-world");
/// # Ok::<(), fuelbox::Error>(())
/// ```
pub struct Plugin {
    engine: Engine,
    /// With only the grants that the manifest asks for.
    options: Options,
    name: String,
    entry: String,
    /// Of all of its files.
    digest: Arc<str>,
    runtime: Runtime,
    adapter: Arc<dyn Adapter>,
    image: Arc<Image>,
    scene: Mutex<Scene>,
    /// If there are mounts, the world in saved form. A fork of it would share their count against the disk limit.
    saved_world: Option<Vec<u8>>,
    loading: Outcome,
    pool: Pool,
    kept: Option<Mutex<Kept>>,
}

impl Plugin {
    /// The manifest's `name`, or else the folder's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The outcome of its top-level code.
    pub fn loading(&self) -> &Outcome {
        &self.loading
    }

    /// Makes each call start where the one before ended. Calls then take turns, and one that ends in anything but
    /// `SUCCESS` or `FAILURE` is undone, as in a [`Session`](crate::Session).
    pub fn keep_state(mut self) -> Result<Self> {
        if self.kept.is_none() {
            let kept = Kept::new(
                Arc::clone(&self.adapter),
                Arc::clone(&self.image),
                lock(&self.scene).fork(),
                false,
            )?;
            self.kept = Some(Mutex::new(kept));
        }
        Ok(self)
    }

    /// Calls a function with positional arguments, on this thread. Its value is the outcome's `result`.
    pub fn call(&self, function: &str, args: impl IntoIterator<Item = Value>) -> Result<Outcome> {
        self.call_with(PluginCall::new(function, args), Control::new())
    }

    /// Calls a function, on this thread.
    pub fn call_with(&self, mut call: PluginCall, control: Control) -> Result<Outcome> {
        let mut options = Cow::Borrowed(&self.options);
        for (name, function) in std::mem::take(&mut call.functions) {
            options.to_mut().functions.entry(name).and_modify(|granted| *granted = function);
        }
        let (function, request) = call.into_request(&self.name, &self.digest);
        let plan = Plan { runtime: self.runtime, ..Plan::new(&request, &options)? };
        self.engine.execute(&plan, || Ok(verdict::outcome(&plan, self.run(&plan, &function, control)?)))
    }

    fn run(&self, plan: &Plan, function: &str, control: Control) -> Result<Finished> {
        let reseed = self.kept.is_none() || plan.request.seed.is_some();
        let part = Part::Call { file: &self.entry, function, reseed };
        let set = |mut scene: Scene| {
            scene.world.set_time(plan.start_time.as_nanosecond() as u64);
            if reseed {
                scene.world.reseed(plan.seed);
            }
            scene
        };
        match self.kept.as_ref().map(lock) {
            Some(mut kept) => {
                let scene = set(kept.scene.fork());
                kept.run(scene, plan, control, part, self.engine.cache().dir()?)
            }
            None => {
                let start = (Arc::clone(&self.image), set(self.fresh_scene(plan)?));
                self.pool.run(&*self.adapter, start, plan, control, part)
            }
        }
    }

    fn fresh_scene(&self, plan: &Plan) -> Result<Scene> {
        let mut scene = lock(&self.scene).fork();
        if let Some(saved) = &self.saved_world {
            scene.world = World::load(&mut &saved[..], u64::MAX).map_err(Error::host)?;
            self.adapter.furnish(&mut scene.world)?;
            plan.grant(&mut scene.world)?;
        }
        Ok(scene)
    }
}
