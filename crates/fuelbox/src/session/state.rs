//! What a session has once its first turn has chosen a language and an image.

use std::sync::Arc;

use jiff::Timestamp;

use super::Session;
use crate::api::{Control, Options, Outcome, Request, Runtime, SessionDefaults};
use crate::cache::Cache;
use crate::engine::{Engine, InstanceState, Plan, SessionScope, TransactionalSandbox, now, outcome};
use crate::guests::{JobKind, Language, Runner};
use crate::util::{FieldError, Result};

pub(super) struct State {
    pub(super) sandbox: TransactionalSandbox,
    /// The language of the guest, under the ABI that the session started with.
    pub(super) language: Arc<dyn Language>,
    /// The runner in its memory, if that came from a file and so may not be this build's.
    pub(super) saved_runner: Option<Arc<Runner>>,
    /// How many turns were not undone.
    pub(super) turns: u32,
    pub(super) clock: SessionClock,
    /// The session's defaults, with the seed and the start time that it has by now.
    defaults: SessionDefaults,
}

/// How a session's clock moves between turns.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SessionClock {
    /// It stands still, since the session was given a start time.
    Fixed,
    /// It has just been set to the present, for the first turn.
    Starting,
    /// Each turn starts at the present.
    Live,
}

impl State {
    /// The state before the turn with this plan, which is the first.
    pub(super) fn new(
        engine: &Engine,
        cache: &Cache,
        plan: &Plan,
        defaults: &SessionDefaults,
    ) -> Result<Self> {
        let (template, state) = InstanceState::for_plan(cache, plan)?;
        let sandbox = TransactionalSandbox::new(&template.into_snapshot()?, state, false)?;
        let language = engine.languages().get(plan.language.traits().session_runtime);
        let clock = if plan.has_fixed_time { SessionClock::Fixed } else { SessionClock::Starting };
        Ok(Self { clock, ..Self::from_parts(sandbox, language, defaults, plan.seed, plan.start_time) })
    }

    pub(super) fn from_parts(
        sandbox: TransactionalSandbox,
        language: &Arc<dyn Language>,
        defaults: &SessionDefaults,
        seed: u64,
        start_time: Timestamp,
    ) -> Self {
        let defaults = SessionDefaults { seed: Some(seed), start_time: Some(start_time), ..defaults.clone() };
        let language = Arc::clone(language);
        Self { sandbox, language, saved_runner: None, turns: 0, clock: SessionClock::Fixed, defaults }
    }

    pub(super) fn fork(&self) -> Result<Self> {
        Ok(Self {
            sandbox: self.sandbox.fork()?,
            language: Arc::clone(&self.language),
            saved_runner: self.saved_runner.clone(),
            turns: self.turns,
            clock: self.clock,
            defaults: self.defaults.clone(),
        })
    }

    /// The seed that its randomness last started from.
    pub(super) fn seed(&self) -> u64 {
        self.defaults.seed.unwrap_or_default()
    }

    pub(super) fn start_time(&self) -> Timestamp {
        self.defaults.start_time.unwrap_or_default()
    }

    /// When the last turn ended. Later than the first, that is rounded up to a time which every caller can write.
    fn stopped_at(&self) -> Timestamp {
        let exact = self.sandbox.state().world.time();
        let nanoseconds =
            if self.turns == 0 { exact } else { exact.div_ceil(1_000_000).saturating_mul(1_000_000) };
        Timestamp::from_nanosecond(nanoseconds.into()).unwrap_or(Timestamp::MAX)
    }

    pub(super) fn run_turn(
        &mut self,
        session: &Session,
        request: &Request,
        options: &Options,
        control: Control,
    ) -> Result<Outcome> {
        let own = self.language.traits().runtime;
        let runtime = request.named_runtime()?.or(self.defaults.runtime).unwrap_or(own);
        let language = self.language_for(runtime);
        let number = self.turns.saturating_add(1);
        let kind = JobKind::Turn { number, reseed: number == 1 || request.seed.is_some() };
        let stopped_at = self.stopped_at();
        if self.clock == SessionClock::Live {
            self.defaults.start_time = Some(now().max(stopped_at));
        }
        let scope = SessionScope {
            id: &session.id,
            defaults: &self.defaults,
            saved_runner: self.saved_runner.as_deref(),
        };
        // A turn in another language is planned all the same, so that a request which is wrong in itself is told so.
        let planned = language.as_ref().unwrap_or(session.engine.languages().get(runtime));
        let plan = Plan::new(planned, kind, request, options, Some(scope))?;
        if language.is_none() {
            let message = format!("this session runs {own}; start another for {runtime}");
            return Err(FieldError::new("runtime", message).into_conflict());
        }
        // A fixed session's turns all report the time that it was given, and may repeat that.
        let goes_on = self.clock == SessionClock::Fixed && plan.start_time == self.start_time();
        if plan.start_time < stopped_at && !goes_on {
            let message = format!(
                "`start_time` is before {stopped_at}, where the session's clock is; it cannot go back"
            );
            return Err(FieldError::new("start_time", message).into_conflict());
        }

        let mut state = self.sandbox.state().fork();
        state.world.wait_until(plan.start_time_ns());
        if request.seed.is_some() {
            state.world.reseed(plan.seed);
        }
        let sandbox = &mut self.sandbox;
        let outcome = session
            .engine
            .execute(&plan, control, |context| Ok(outcome(&plan, sandbox.run(&plan, context, state)?)))?;
        if self.clock == SessionClock::Starting {
            self.clock = SessionClock::Live;
        }
        if !outcome.undone {
            self.defaults.start_time = Some(outcome.start_time);
            self.turns = number;
            self.defaults.seed = Some(outcome.seed);
        }
        Ok(outcome)
    }

    /// The language for a turn in this runtime, if the session's guest can run it.
    fn language_for(&self, runtime: Runtime) -> Option<Arc<dyn Language>> {
        if runtime == self.language.traits().runtime {
            Some(Arc::clone(&self.language))
        } else {
            self.language.sibling(runtime)
        }
    }
}
