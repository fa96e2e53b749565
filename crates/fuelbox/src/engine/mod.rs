//! The entry point: one engine for a process, shared by all of its threads.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fuelbox_metrics::{Location, Recorder};
use fuelbox_wasi::Cancel;

use crate::install::{Cache, Reporter};
use crate::javascript::JavaScript;
use crate::plan::Plan;
use crate::python::Python;
use crate::results::Place;
use crate::running::Board;
use crate::runtime::{Adapter, Part, Runtime, get_or_make};
use crate::sandbox::{Finished, Pool};
use crate::wasm::Commands;
use crate::{Control, Error, Options, Outcome, Progress, Request, Result, Running, home, record, verdict};

/// Runs programs. Clones share everything, and any number of threads may use one at once.
///
/// The first run on a machine installs the guest, which takes minutes; [`Engine::setup`] does so ahead of time.
/// Dropping the last clone writes the metrics that are still waiting.
#[derive(Clone)]
pub struct Engine(Arc<Inner>);

struct Inner {
    cache: Cache,
    database: Result<Location>,
    recorder: OnceLock<Option<Recorder>>,
    guests: Guests,
    board: Board,
}

/// Each is loaded when it is first needed.
#[derive(Default)]
struct Guests {
    python: OnceLock<Arc<Python>>,
    javascript: OnceLock<Arc<JavaScript>>,
    commands: Commands,
    pool: Pool,
}

/// Settings for an [`Engine`], in place of those from the environment.
#[derive(Default)]
pub struct EngineBuilder {
    cache_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    database_url: Option<String>,
    reporter: Reporter,
}

impl EngineBuilder {
    /// The folder for guests, compiled code and images, which only this user may be able to write.
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(dir.into());
        self
    }

    /// The folder for the default metrics database, and for rows that wait for another.
    pub fn data_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(dir.into());
        self
    }

    /// Where metrics go, in place of `FUELBOX_DATABASE_URL`.
    pub fn database_url(mut self, url: impl Into<String>) -> Self {
        self.database_url = Some(url.into());
        self
    }

    /// Calls `callback` around each slow step of installing, on the thread that does it.
    pub fn on_progress(mut self, callback: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.reporter = Reporter(Some(Arc::new(callback)));
        self
    }

    /// Makes the engine. Nothing is loaded or opened until it is needed.
    pub fn build(self) -> Result<Engine> {
        let cache = Cache::new(&self.cache_dir.map_or_else(home::cache_dir, Ok)?, self.reporter);
        let database = self.data_dir.map_or_else(home::data_dir, Ok).and_then(|dir| {
            let url = self.database_url.as_deref();
            url.map_or_else(|| Location::from_env(&dir), |url| Location::parse(url, &dir))
                .map_err(Error::host)
        });
        let (recorder, guests, board) = Default::default();
        Ok(Engine(Arc::new(Inner { cache, database, recorder, guests, board })))
    }
}

/// Cancels a run whose future is dropped.
pub(crate) struct CancelOnDrop(Cancel);

impl CancelOnDrop {
    pub(crate) fn new(control: &mut Control) -> Self {
        control.cancel = control.cancel.child();
        Self(control.cancel.clone())
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Does `work` on one of tokio's blocking threads, in the caller's span.
pub(crate) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(Error::host)?
}

impl Engine {
    /// An engine that keeps its state under `FUELBOX_HOME`, or else in the platform's cache and data folders.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// For an engine with settings of its own.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Runs a program in a fresh sandbox, on this thread.
    pub fn run(&self, request: &Request) -> Result<Outcome> {
        self.run_with(request, &Options::new(), Control::new())
    }

    /// Runs a program in a fresh sandbox, on this thread, with what `options` grant it.
    pub fn run_with(&self, request: &Request, options: &Options, mut control: Control) -> Result<Outcome> {
        let plan = Plan::new(request, options)?;
        self.execute(&plan, || {
            let place = Place::of(&plan, &control, &self.0.cache);
            if let Some(cached) = place.as_ref().and_then(|place| place.take(&plan, &mut control)) {
                return Ok(cached);
            }
            let outcome = verdict::outcome(&plan, self.run_fresh(&plan, control)?);
            place.inspect(|place| place.keep(&plan, &outcome));
            Ok(outcome)
        })
    }

    fn run_fresh(&self, plan: &Plan, control: Control) -> Result<Finished> {
        if plan.runtime == Runtime::Wasm {
            return self.commands().run(&self.0.cache, plan, control);
        }
        let adapter = self.adapter(plan.runtime)?;
        self.0.guests.pool.run(&*adapter, adapter.start(plan)?, plan, control, Part::Script)
    }

    /// Runs a program on one of tokio's blocking threads. Dropping the future cancels it.
    pub async fn run_async(
        &self,
        request: Request,
        options: Options,
        mut control: Control,
    ) -> Result<Outcome> {
        let (engine, _guard) = (self.clone(), CancelOnDrop::new(&mut control));
        unblock(move || engine.run_with(&request, &options, control)).await
    }

    /// Every execution and every turn passes through here, so none goes unrecorded.
    pub(crate) fn execute(&self, plan: &Plan, run: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        let _span =
            tracing::info_span!("execution", policy = plan.policy.name(), session = plan.session).entered();
        // Started first, so that it opens its store while the program runs.
        let recorder = if plan.options.unrecorded { None } else { self.recorder() };
        let outcome = {
            let _listed = self.0.board.list(plan);
            run()?
        };
        let metrics = &outcome.metrics;
        tracing::info!(
            execution_id = outcome.execution_id,
            status = outcome.status.as_str(),
            image = outcome.image,
            fuel = metrics.fuel,
            wall_ms = metrics.wall_ms,
            memory_used_mb = metrics.memory_used_mb,
            "executed"
        );
        recorder.inspect(|recorder| recorder.record(record::record(plan, &outcome)));
        Ok(outcome)
    }

    pub(crate) fn python(&self) -> Result<&Arc<Python>> {
        get_or_make(&self.0.guests.python, || Python::load(self.0.cache.clone()).map(Arc::new))
    }

    /// The adapter of a runtime whose guest is ours.
    pub(crate) fn adapter(&self, runtime: Runtime) -> Result<Arc<dyn Adapter>> {
        let javascript = || JavaScript::load(&self.0.cache).map(Arc::new);
        Ok(match runtime {
            Runtime::Python | Runtime::Shell => self.python()?.clone(),
            Runtime::JavaScript => get_or_make(&self.0.guests.javascript, javascript)?.clone(),
            Runtime::Wasm => return Err(Error::request("a WASI command runs only in a fresh sandbox")),
        })
    }

    pub(crate) fn commands(&self) -> &Commands {
        &self.0.guests.commands
    }

    fn recorder(&self) -> Option<&Recorder> {
        let start =
            || self.database().inspect_err(|error| tracing::warn!("metrics are not being recorded: {error}"));
        self.0.recorder.get_or_init(|| start().ok().map(Recorder::new)).as_ref()
    }

    /// Where this engine's metrics go, for opening with `fuelbox_metrics::Store`.
    pub fn database(&self) -> Result<Location> {
        self.0.database.clone()
    }

    /// Waits until the metrics of the executions so far are stored. Call it before the process exits, unless the
    /// engine is dropped by then.
    pub fn flush(&self) {
        self.0.recorder.get().into_iter().flatten().for_each(Recorder::flush);
    }

    /// The `runtime_id` of this build's Python.
    pub fn runtime_id(&self) -> String {
        Runtime::Python.id().to_owned()
    }

    /// Whether this request is likely to start at once. If not, it may first have to install the guest or build an
    /// image, which cancelling does not cut short. Files, mounts, packages and the policy are not considered.
    pub fn is_ready(&self, request: &Request) -> bool {
        let guests = &self.0.guests;
        match request.runtime() {
            Ok(Runtime::JavaScript) => guests.javascript.get().is_some(),
            Ok(Runtime::Wasm) => false,
            _ => guests.python.get().is_some_and(|python| python.has_image_for(request)),
        }
    }

    /// The executions that are under way, the oldest first.
    pub fn running(&self) -> Vec<Running> {
        self.0.board.running()
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }
}
