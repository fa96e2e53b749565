//! A sandbox that is kept from one turn to the next.

pub(crate) mod file;
mod state;
mod workspace;

use std::sync::{Arc, Mutex};

use serde_json::Value;
use state::State;
pub use workspace::FileEntry;
use workspace::Staging;

use crate::api::{
    Control, FunctionCall, FunctionError, HostFunction, Options, Outcome, Request, SessionDefaults,
};
use crate::cache::Cancelled;
use crate::engine::{Engine, Plan, RunReport, SessionScope, outcome, spawn_run};
use crate::guests::JobKind;
use crate::util::{MB, Result, lock};

/// An interpreter whose variables, files, clock and random stream last from one turn to the next.
///
/// Time, fuel and output are limited for each turn, memory and disk for the whole session. A turn that ends in
/// anything but `SUCCESS` or `FAILURE`, or by `os._exit`, is [undone](Outcome::undone), and the session goes on from
/// the turn before. What it wrote to a mount, and its [calls](Outcome::calls), stay done.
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
    options: Arc<Options>,
    defaults: Arc<SessionDefaults>,
    id: Arc<str>,
    /// It is empty until the first turn, which chooses the language and the image. An async turn holds it on another
    /// thread.
    state: Arc<Mutex<Option<State>>>,
    /// The files that it is given before its first turn. It is locked after `state`.
    staging: Arc<Mutex<Option<Staging>>>,
}

impl Engine {
    /// A new session, with what `options` grant it. Its first turn chooses its language and its image.
    pub fn session(&self, options: Options) -> Session {
        self.session_with(options, SessionDefaults::default())
    }

    /// A new session whose turns take from `defaults` what they leave out.
    pub fn session_with(&self, options: Options, defaults: SessionDefaults) -> Session {
        Session {
            engine: self.clone(),
            options: Arc::new(options.ceiling(true)),
            defaults: Arc::new(defaults),
            id: new_id(),
            state: Arc::default(),
            staging: Arc::default(),
        }
    }
}

fn new_id() -> Arc<str> {
    fuelbox_fork::guarded(uuid::Uuid::now_v7).to_string().into()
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
        let options = control.apply_to(&self.options);
        let mut state = lock(&self.state);
        if let Some(state) = &mut *state {
            return state.run_turn(self, request, &options, control);
        }
        let runtime = request.named_runtime()?.or(self.defaults.runtime).unwrap_or_default();
        let language = self.engine.languages().get(runtime);
        let kind = JobKind::Turn { number: 1, reseed: true };
        let plan = Plan::new(language, kind, request, &options, Some(self.scope()))?;
        let cache = self.engine.cache().cancelled_by(&control.cancel);
        let mut first = match State::new(&self.engine, &cache, &plan, &self.defaults) {
            Err(error) if error.is_caused_by::<Cancelled>() => {
                let report = RunReport::cancelled_before_start(true);
                return self.engine.execute(&plan, control, |_| Ok(outcome(&plan, report)));
            }
            first => first?,
        };
        // A first turn that is refused leaves the session empty, so that it has chosen nothing.
        self.copy_staged_files(first.sandbox.world_mut())?;
        let outcome = first.run_turn(self, request, &options, control)?;
        *state = Some(first);
        *lock(&self.staging) = None;
        Ok(outcome)
    }

    /// Runs one turn on one of tokio's blocking threads. Dropping the future cancels the turn, which is then undone.
    pub async fn run_async(&mut self, request: Request, control: Control) -> Result<Outcome> {
        let mut same = self.handle();
        spawn_run(control, move |control| same.run_with(&request, control)).await
    }

    /// Lets later turns call `function` by this name, in place of any other. See [`Options::function`].
    pub fn grant_function(
        &mut self,
        name: impl Into<String>,
        function: impl Fn(FunctionCall) -> Result<Value, FunctionError> + Send + Sync + 'static,
    ) {
        Arc::make_mut(&mut self.options).functions.insert(name.into(), HostFunction::on_thread(function));
    }

    /// An independent branch that starts where this session is now, with the same options and defaults.
    pub fn fork(&self) -> Result<Self> {
        let state = lock(&self.state).as_ref().map(State::fork).transpose()?;
        let staging = Arc::new(Mutex::new(lock(&self.staging).as_ref().map(Staging::fork)));
        Ok(Self { id: new_id(), state: Arc::new(Mutex::new(state)), staging, ..self.handle() })
    }

    /// What the session holds between turns, in MB: the growth of its memory over its image, and its files.
    pub fn memory_mb(&self) -> f64 {
        let bytes = |State { sandbox, .. }: &State| {
            sandbox.memory_growth() as u64 + sandbox.state().world.disk_used()
        };
        lock(&self.state).as_ref().map_or_else(|| self.staged_bytes(), bytes) as f64 / MB
    }

    /// How much of the host's own memory the session holds between turns, in MB: its files, and the pages that it has
    /// changed lately. The rest of its memory is in a temporary file.
    pub fn resident_mb(&self) -> f64 {
        lock(&self.state).as_ref().map_or_else(|| self.staged_bytes(), |state| state.sandbox.resident_bytes())
            as f64
            / MB
    }

    /// Another handle to this same session.
    fn handle(&self) -> Self {
        Self {
            engine: self.engine.clone(),
            options: Arc::clone(&self.options),
            defaults: Arc::clone(&self.defaults),
            id: Arc::clone(&self.id),
            state: Arc::clone(&self.state),
            staging: Arc::clone(&self.staging),
        }
    }

    /// The scope of a plan that is made before there is any state.
    fn scope(&self) -> SessionScope<'_> {
        SessionScope { id: &self.id, defaults: &self.defaults, saved_runner: None }
    }
}
