//! A sandbox that is kept from one turn to the next.

mod checkpoint;
mod file;

use std::sync::Arc;

use checkpoint::Checkpoint;
use fuelbox_wasi::World;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;
use crate::python::{Finished, Origin, Part, Python, Sandbox};
use crate::sandbox::Ending;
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
    sandbox: Sandbox,
    checkpoint: Checkpoint,
    world: World,
    history: History,
    /// Whether the sandbox holds something other than the checkpoint.
    stale: bool,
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
    /// A new session, with what `options` grant it. Its first turn's source and `preload` choose its image.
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
        let python = self.engine.python()?;
        let state = match &mut self.state {
            Some(state) => state,
            empty => empty.insert(State::new(python, &plan)?),
        };
        if request.start_time.is_some_and(|time| time != state.history.start_time) {
            return Err(Error::request("`start_time` can be set only in a session's first turn"));
        }
        (plan.seed, plan.start_time) = (request.seed.unwrap_or(state.history.seed), state.history.start_time);
        plan.session = Some(&self.id);
        self.engine.execute(&plan, || Ok(verdict::outcome(&plan, state.turn(python, &plan, control)?)))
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
        let state = self.state.as_ref().map(|state| state.fork(self.engine.python()?)).transpose()?;
        Ok(Self { state, ..self.engine.session(self.options.clone()) })
    }

    /// What the session holds between turns, in MB: the growth of its memory over its image, and its files.
    pub fn memory_mb(&self) -> f64 {
        let bytes = |state: &State| {
            state.checkpoint.len.saturating_sub(state.history.origin.baseline) as u64
                + state.world.disk_used()
        };
        self.state.as_ref().map_or(0, bytes) as f64 / crate::limits::MB
    }

    /// The content of a file in the session's in-memory `/workspace`.
    pub fn read_file(&self, name: &str) -> Result<Vec<u8>> {
        let empty = World::new(0, 0);
        self.state.as_ref().map_or(&empty, |state| &state.world).read_file(name).map_err(Error::request)
    }
}

impl State {
    fn new(python: &Python, plan: &Plan) -> Result<Self> {
        let (mut sandbox, world, origin) = python.start(plan)?;
        // One from the pool has private pages, which the checkpoint would take for changes.
        sandbox.slot.remap().map_err(Error::no_memory)?;
        let history = History { origin, turns: 0, seed: plan.seed, start_time: plan.start_time };
        Ok(Self { checkpoint: Checkpoint::new(&sandbox.slot, false), sandbox, world, history, stale: false })
    }

    fn fork(&self, python: &Python) -> Result<Self> {
        let sandbox = python.sandbox(Arc::clone(self.sandbox.slot.image()))?;
        let (checkpoint, history) = (self.checkpoint.clone(), self.history.clone());
        Ok(Self { sandbox, checkpoint, world: self.world.fork(), history, stale: true })
    }

    fn refresh(&mut self) -> Result<()> {
        if self.stale {
            self.checkpoint.restore(&mut self.sandbox.slot).map_err(Error::no_memory)?;
            self.stale = false;
        }
        Ok(())
    }

    fn turn(&mut self, python: &Python, plan: &Plan, control: Control) -> Result<Finished> {
        self.refresh()?;
        let (mut world, dir) = (self.world.fork(), python.cache.dir()?);
        if plan.request.seed.is_some() {
            world.reseed(plan.seed);
        }
        let number = self.history.turns.saturating_add(1);
        let part = Part::Turn { number, reseed: number == 1 || plan.request.seed.is_some() };
        self.stale = true;
        let origin = self.history.origin.clone();
        let (mut finished, world) = python.run(&mut self.sandbox, world, origin, plan, control, part)?;
        if finished.at_rest {
            self.checkpoint.commit(&mut self.sandbox.slot, dir).map_err(Error::no_memory)?;
            (self.world, self.stale) = (world, false);
            (self.history.turns, self.history.seed) = (number, plan.seed);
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
