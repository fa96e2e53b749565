//! A sandbox that is kept from one turn to the next.

mod checkpoint;
mod file;
#[cfg(any(fuzzing, test))]
pub(crate) mod fuzzing;
mod kept;

use std::path::Path;
use std::sync::Arc;

use fuelbox_wasi::World;
use jiff::Timestamp;
pub(crate) use kept::Kept;
use serde::{Deserialize, Serialize};

use crate::error::Flaw;
use crate::plan::Plan;
use crate::runtime::{Part, Runtime};
use crate::sandbox::{Finished, Origin};
use crate::{Control, Engine, Error, Options, Outcome, Request, Result, verdict};

/// An interpreter whose variables, files, clock and random stream last from one turn to the next.
///
/// Time, fuel and output are limited for each turn, memory and disk for the whole session. A turn that ends in
/// anything but `SUCCESS` or `FAILURE`, or by `os._exit`, is undone, and the session goes on from the turn before.
/// What it wrote to a mount, and its calls to host functions, stay done.
///
/// ```no_run
/// use fuelbox::{Engine, Options, Request};
///
/// let mut session = Engine::new()?.session(Options::new());
/// session.run(&Request::new("x = 20"))?;
/// session.run(&Request::new("x = 0\nwhile True: pass"))?;
/// assert_eq!(session.run(&Request::new("print(x + 1)"))?.stdout, "21\n");
/// # Ok::<(), fuelbox::Error>(())
/// ```
pub struct Session {
    engine: Engine,
    options: Options,
    id: String,
    /// Nothing until the first turn, which chooses the image.
    state: Option<State>,
}

struct State {
    kept: Kept,
    /// The language of the guest, and of a turn that names none.
    runtime: Runtime,
    history: History,
}

#[derive(Clone, Serialize, Deserialize)]
struct History {
    origin: Origin,
    /// The turns that were not undone.
    turns: u32,
    seed: u64,
    start_time: Timestamp,
}

impl Engine {
    /// A new session, with what `options` grant it. Its first turn chooses its language and its image.
    pub fn session(&self, options: Options) -> Session {
        let id = uuid::Uuid::now_v7().to_string();
        Session { engine: self.clone(), options: options.ceiling(true), id, state: None }
    }
}

impl Session {
    /// The id that this session's turns have in the metrics. It is unique, but no secret.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Runs one turn, on this thread.
    pub fn run(&mut self, request: &Request) -> Result<Outcome> {
        self.run_with(request, Control::new())
    }

    /// Runs one turn, on this thread. A `seed` starts the session's randomness again from that seed.
    pub fn run_with(&mut self, request: &Request, control: Control) -> Result<Outcome> {
        let mut plan = Plan::new(request, &self.options)?;
        let state = match &mut self.state {
            Some(state) => state,
            empty => empty.insert(State::new(&self.engine, &plan)?),
        };
        if request.runtime.is_none() {
            request.check_keys_for(state.runtime)?;
            plan.runtime = state.runtime;
        } else if !Arc::ptr_eq(&self.engine.adapter(plan.runtime)?, &state.kept.adapter) {
            let (own, other) = (state.runtime.name(), plan.runtime.name());
            let why = format!("this session runs {own}; start another for {other}");
            return Err(Flaw::at("runtime", why).conflict());
        }
        if request.start_time.is_some_and(|time| time != state.history.start_time) {
            return Err(
                Flaw::at("start_time", "`start_time` can be set only in a session's first turn").conflict()
            );
        }
        (plan.seed, plan.start_time) = (request.seed.unwrap_or(state.history.seed), state.history.start_time);
        plan.session = Some(&self.id);
        let dir = self.engine.cache().dir()?;
        self.engine.execute(&plan, || Ok(verdict::outcome(&plan, state.turn(&plan, control, dir)?)))
    }

    /// Lets later turns call `function` by this name, in place of any other. See [`Options::function`].
    pub fn grant_function(
        &mut self,
        name: impl Into<String>,
        function: impl Fn(crate::FunctionCall) -> Result<serde_json::Value, crate::FunctionError>
        + Send
        + Sync
        + 'static,
    ) {
        self.options.functions.insert(name.into(), crate::functions::Function::blocking(function));
    }

    /// An independent branch that starts where this session is now, with the same options.
    pub fn fork(&self) -> Result<Self> {
        let state = self.state.as_ref().map(State::fork).transpose()?;
        Ok(Self { state, ..self.engine.session(self.options.clone()) })
    }

    /// What the session holds between turns, in MB: the growth of its memory over its image, and its files.
    pub fn memory_mb(&self) -> f64 {
        let bytes = |state: &State| {
            state.kept.checkpoint.len.saturating_sub(state.history.origin.baseline) as u64
                + state.kept.scene.world.disk_used()
        };
        self.state.as_ref().map_or(0, bytes) as f64 / crate::limits::MB
    }

    /// The content of a file in the session's in-memory `/workspace`.
    pub fn read_file(&self, name: &str) -> Result<Vec<u8>> {
        let empty = World::new(0, 0);
        self.state
            .as_ref()
            .map_or(&empty, |state| &state.kept.scene.world)
            .read_file(name)
            .map_err(Error::request)
    }
}

impl State {
    fn new(engine: &Engine, plan: &Plan) -> Result<Self> {
        let adapter = engine.adapter(plan.runtime)?;
        let (image, scene) = adapter.start(plan)?;
        let history =
            History { origin: scene.origin.clone(), turns: 0, seed: plan.seed, start_time: plan.start_time };
        let runtime = if plan.runtime == Runtime::Shell { Runtime::Python } else { plan.runtime };
        Ok(Self { kept: Kept::new(adapter, image, scene, false)?, runtime, history })
    }

    fn fork(&self) -> Result<Self> {
        Ok(Self { kept: self.kept.fork()?, runtime: self.runtime, history: self.history.clone() })
    }

    fn turn(&mut self, plan: &Plan, control: Control, dir: &Path) -> Result<Finished> {
        let mut scene = self.kept.scene.fork();
        if plan.request.seed.is_some() {
            scene.world.reseed(plan.seed);
        }
        let number = self.history.turns.saturating_add(1);
        let part = Part::Turn { number, reseed: number == 1 || plan.request.seed.is_some() };
        let finished = self.kept.run(scene, plan, control, part, dir)?;
        if finished.at_rest {
            (self.history.turns, self.history.seed) = (number, plan.seed);
        }
        Ok(finished)
    }
}
