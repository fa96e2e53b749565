//! The service that HTTP and MCP share: the engine behind admission control, and the sessions.

use std::sync::Arc;
use std::time::Duration;

use fuelbox::{Cancel, Control, Engine, Limits, Options, Outcome, Request, SessionDefaults};

use crate::admission::{Admission, QueuePermit};
use crate::api_error::{ApiError, ErrorType};
use crate::buffer_budget::BufferBudget;
use crate::config::Config;
use crate::error::Error;
use crate::prometheus::PrometheusMetrics;
use crate::sessions::{SessionHandle, SessionRegistry, SessionState};
use crate::shutdown::Shutdown;

/// The size of the buffer budget, unless four bodies of the largest size need more.
const MIN_BUFFER_BUDGET_BYTES: usize = 512 << 20;
/// How long a shutdown waits for cancelled work to end. Work that is installing the runtime cannot be cancelled.
pub(crate) const CANCEL_GRACE_PERIOD: Duration = Duration::from_secs(3);

pub(crate) struct Service {
    pub(crate) engine: Engine,
    pub(crate) config: Config,
    /// Options for HTTP requests. Their policy caps what a request may ask for.
    pub(crate) options: Arc<Options>,
    pub(crate) admission: Admission,
    pub(crate) sessions: SessionRegistry,
    pub(crate) buffer_budget: BufferBudget,
    pub(crate) prometheus: PrometheusMetrics,
    /// Cancels all work. The flag of every request and every session descends from this one.
    cancel: Cancel,
}

/// A request that is valid and holds a permit to join the queue.
pub(crate) struct AdmittedRequest {
    request: Request,
    session: Option<Arc<SessionHandle>>,
    memory_mb: u64,
    permit: QueuePermit,
}

impl Service {
    pub(crate) fn start(engine: Engine, config: Config) -> Result<Arc<Self>, Error> {
        for mount in config.options.mounts().chain(config.mcp_options.mounts()) {
            let missing = |error| Error::Invalid(format!("cannot mount {}: {error}", mount.host.display()));
            mount.host.metadata().map_err(missing)?;
        }
        let admission = Admission::start(config.jobs.max(1), config.queue, config.total_memory_mb());
        let buffer_bytes = MIN_BUFFER_BUDGET_BYTES.max(config.max_body_bytes.saturating_mul(4));
        Ok(Arc::new(Self {
            engine,
            options: Arc::new(config.options.clone().ceiling(true)),
            admission: admission.map_err(Error::Threads)?,
            sessions: SessionRegistry::new(config.max_sessions),
            buffer_budget: BufferBudget::new(buffer_bytes),
            prometheus: PrometheusMetrics::new(),
            cancel: Cancel::new(),
            config,
        }))
    }

    /// Returns the memory to reserve for a request with these limits: its memory limit plus its disk limit, because its
    /// files are kept in memory too. Fails if the request could never run on this server.
    pub(crate) fn required_memory_mb(&self, limits: Limits) -> Result<u64, ApiError> {
        let needed =
            (limits.memory_mb.unwrap_or_default() + limits.disk_mb.unwrap_or_default()).ceil() as u64;
        let total = self.config.total_memory_mb();
        if needed > total {
            let problem = format!(
                "with `disk_mb` it is {needed} MB, and the server has {total} MB in all; ask for less, or raise its \
                 --total-memory"
            );
            return Err(ApiError::invalid_field("limits.memory_mb", problem));
        }
        Ok(needed)
    }

    /// Validates a request and takes a queue permit for it. It will run as a turn of `session`, or else in a fresh
    /// sandbox.
    pub(crate) fn admit(
        &self,
        request: Request,
        session: Option<Arc<SessionHandle>>,
    ) -> Result<AdmittedRequest, ApiError> {
        let memory_mb = match &session {
            None => self.required_memory_mb(self.options.limits_for(&request)?)?,
            Some(handle) => {
                let under = |defaults: &SessionDefaults| {
                    self.required_memory_mb(defaults.limits_for(&request, &handle.options)?)
                };
                under(&handle.defaults).map_err(|mut error| {
                    // A turn that is invalid only with the session's defaults conflicts with the session.
                    if under(&SessionDefaults::default()).is_ok() {
                        error.engine_error.kind = ErrorType::Conflict;
                    }
                    error
                })?
            }
        };
        Ok(AdmittedRequest { request, session, memory_mb, permit: self.admission.try_acquire()? })
    }

    /// Queues a request and runs it. `render` then turns the outcome into a response on the same worker thread.
    /// Dropping the future cancels the request.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        admitted: AdmittedRequest,
        control: Control,
        render: impl FnOnce(&Self, Outcome) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let AdmittedRequest { request, session, memory_mb, permit } = admitted;
        let cancel = session.as_ref().map_or(&self.cancel, |handle| &handle.cancel).child();
        let state = match &session {
            Some(handle) => Some(Arc::clone(&handle.state).lock_owned().await),
            None => None,
        };
        // The memory that a session holds is reserved already, so its turn reserves only the rest.
        let reserved_mb = state.as_ref().map_or(0, |state| state.reservation.memory_mb());
        let memory_mb = memory_mb.saturating_sub(reserved_mb);
        let service = Arc::clone(self);
        let control = control.cancel(&cancel);
        let work = move || {
            service.buffer_budget.check()?;
            let outcome = match state {
                None => service.engine.run_with(&request, &service.options, control)?,
                Some(mut state) => {
                    let result = state.session.run_with(&request, control);
                    state.mark_used();
                    result?
                }
            };
            service.prometheus.record_execution(&outcome);
            Ok(render(&service, outcome))
        };
        self.admission.run(permit, memory_mb, cancel, work).await
    }

    pub(crate) fn open_session(
        &self,
        options: &Arc<Options>,
        defaults: SessionDefaults,
    ) -> Result<Arc<SessionHandle>, ApiError> {
        // Defaults under which no turn could run are refused now.
        self.required_memory_mb(defaults.limits_for(&Request::default(), options)?)?;
        let session = self.engine.session_with(Options::clone(options), defaults.clone());
        let state =
            SessionState::new(session, self.admission.session_reservation(), self.sessions.try_acquire()?);
        Ok(SessionHandle::new(state, Arc::clone(options), defaults, self.cancel.child()))
    }

    /// Forks a session, once the turns that it has already been sent have run.
    pub(crate) async fn fork(&self, parent: &SessionHandle) -> Result<Arc<SessionHandle>, ApiError> {
        let session_permit = self.sessions.try_acquire()?;
        let queue_permit = self.admission.try_acquire()?;
        let reservation = self.admission.session_reservation();
        let mut parent_state = Arc::clone(&parent.state).lock_owned().await;
        let memory_mb = parent_state.reservation.memory_mb();
        let fork = move || {
            parent_state.mark_used();
            Ok(SessionState::new(parent_state.session.fork()?, reservation, session_permit))
        };
        let state = self.admission.run(queue_permit, memory_mb, Cancel::new(), fork).await?;
        Ok(SessionHandle::new(
            state,
            Arc::clone(&parent.options),
            parent.defaults.clone(),
            self.cancel.child(),
        ))
    }

    /// Stops admitting requests, and waits up to `timeout` for those in flight. Then cancels the rest, and flushes the
    /// metrics.
    pub(crate) async fn drain(&self, timeout: Duration, shutdown: &Shutdown) {
        self.admission.close();
        let until_idle = async || {
            while self.admission.in_flight() > 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = tokio::time::timeout(timeout, shutdown.cancelling.run_until_cancelled(until_idle())).await;
        self.cancel.cancel();
        let _ = tokio::time::timeout(CANCEL_GRACE_PERIOD, until_idle()).await;
        let engine = self.engine.clone();
        let _ = tokio::task::spawn_blocking(move || engine.flush()).await;
    }
}

/// Runs `work` on tokio's pool for blocking tasks. A panic in it becomes a `HostFault`.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ApiError::new(ErrorType::HostFault, error))?
}
