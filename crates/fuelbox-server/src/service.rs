//! What HTTP and MCP share: the engine, behind admission.

use std::sync::Arc;
use std::time::Duration;

use fuelbox::{Cancel, Control, Engine, Options, Outcome, Request};

use crate::admission::{Admission, Ticket};
use crate::buffers::Buffers;
use crate::meters::Meters;
use crate::refusal::{Kind, Refusal};
use crate::sessions::{Kept, Live, Sessions};
use crate::{Config, Error, Shutdown};

const MAX_BUFFERED_BYTES: usize = 512 << 20;
/// How long cancelled work gets to end, which it cannot while it installs the runtime.
pub(crate) const GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Service {
    pub(crate) engine: Engine,
    pub(crate) config: Config,
    /// Those of the HTTP routes, as a ceiling.
    pub(crate) options: Arc<Options>,
    pub(crate) admission: Admission,
    pub(crate) sessions: Sessions,
    pub(crate) buffers: Buffers,
    pub(crate) meters: Meters,
    /// Stops everything.
    cancel: Cancel,
}

/// A request that is valid and has its place in the queue.
pub(crate) struct Accepted {
    request: Request,
    session: Option<Arc<Kept>>,
    memory_mb: u64,
    ticket: Ticket,
}

impl Service {
    pub(crate) fn start(engine: Engine, config: Config) -> Result<Arc<Self>, Error> {
        for mount in config.options.mounts().chain(config.mcp_options.mounts()) {
            let missing = |error| Error::Invalid(format!("cannot mount {}: {error}", mount.host.display()));
            mount.host.metadata().map_err(missing)?;
        }
        let admission = Admission::start(config.jobs.max(1), config.queue, config.total_memory_mb());
        Ok(Arc::new(Self {
            engine,
            options: Arc::new(config.options.clone().ceiling(true)),
            admission: admission.map_err(Error::Threads)?,
            sessions: Sessions::new(config.max_sessions),
            buffers: Buffers::new(MAX_BUFFERED_BYTES.max(config.max_body_bytes.saturating_mul(4))),
            meters: Meters::new(),
            cancel: Cancel::new(),
            config,
        }))
    }

    /// The memory to reserve for a request, if it can ever run here. Its files are in memory too.
    pub(crate) fn memory_for(&self, request: &Request, options: &Options) -> Result<u64, Refusal> {
        let limits = options.limits_for(request)?;
        let needed =
            (limits.memory_mb.unwrap_or_default() + limits.disk_mb.unwrap_or_default()).ceil() as u64;
        match self.config.total_memory_mb() {
            total if needed > total => Err(Refusal::invalid(
                "limits.memory_mb",
                format!(
                    "with `disk_mb` it is {needed} MB, and the server has {total} MB in all; ask for less, or \
                     raise its --total-memory"
                ),
            )),
            _ => Ok(needed),
        }
    }

    /// Takes a request for a fresh sandbox, or for a turn of `session`.
    pub(crate) fn accept(
        &self,
        mut request: Request,
        session: Option<Arc<Kept>>,
    ) -> Result<Accepted, Refusal> {
        let mut memory_mb =
            self.memory_for(&request, session.as_ref().map_or(&self.options, |kept| &kept.options));
        if let Some(kept) = &session {
            kept.complete(&mut request);
            let valid_alone = memory_mb.is_ok();
            memory_mb = self.memory_for(&request, &kept.options).map_err(|mut refusal| {
                if valid_alone {
                    refusal.engine_error.kind = Kind::Conflict;
                }
                refusal
            });
        }
        Ok(Accepted { request, session, memory_mb: memory_mb?, ticket: self.admission.ticket()? })
    }

    /// Runs a request when its turn comes, and `answer` on the same thread. Dropping the future cancels it.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        accepted: Accepted,
        control: Control,
        answer: impl FnOnce(&Self, Outcome) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let Accepted { request, session, memory_mb, ticket } = accepted;
        let cancel = session.as_ref().map_or(&self.cancel, |kept| &kept.cancel).child();
        let live = match &session {
            Some(kept) => Some(Arc::clone(&kept.live).lock_owned().await),
            None => None,
        };
        let memory_mb = memory_mb.saturating_sub(live.as_ref().map_or(0, |live| live.memory.memory_mb()));
        let (service, control) = (Arc::clone(self), control.cancel(&cancel));
        let work = move || {
            service.buffers.check()?;
            let outcome = match live {
                None => service.engine.run_with(&request, &service.options, control),
                Some(mut live) => {
                    let outcome = live.session.run_with(&request, control);
                    live.used();
                    outcome
                }
            }?;
            service.meters.executed(&outcome);
            Ok(answer(&service, outcome))
        };
        self.admission.run(ticket, memory_mb, cancel, work).await
    }

    pub(crate) fn open_session(
        &self,
        options: &Arc<Options>,
        defaults: Request,
    ) -> Result<Arc<Kept>, Refusal> {
        self.memory_for(&defaults, options)?;
        let session = self.engine.session(Options::clone(options));
        let live = Live::new(session, self.admission.reservation(), self.sessions.place()?);
        Ok(Kept::new(live, Arc::clone(options), defaults, self.cancel.child()))
    }

    /// Forks a session, after the turns that it has been given so far.
    pub(crate) async fn fork(&self, kept: &Kept) -> Result<Arc<Kept>, Refusal> {
        let (place, ticket, memory) =
            (self.sessions.place()?, self.admission.ticket()?, self.admission.reservation());
        let mut original = Arc::clone(&kept.live).lock_owned().await;
        let memory_mb = original.memory.memory_mb();
        let fork = move || {
            original.used();
            Ok(Live::new(original.session.fork()?, memory, place))
        };
        let live = self.admission.run(ticket, memory_mb, Cancel::new(), fork).await?;
        Ok(Kept::new(live, Arc::clone(&kept.options), kept.defaults.clone(), self.cancel.child()))
    }

    /// Takes no more work, gives what there is `patience` to end, cancels the rest, and stores the metrics.
    pub(crate) async fn drain(&self, patience: Duration, shutdown: &Shutdown) {
        self.admission.close();
        let idle = async || {
            while self.admission.accepted() > 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = tokio::time::timeout(patience, shutdown.cancelling.run_until_cancelled(idle())).await;
        self.cancel.cancel();
        let _ = tokio::time::timeout(GRACE, idle()).await;
        let engine = self.engine.clone();
        let _ = tokio::task::spawn_blocking(move || engine.flush()).await;
    }
}

/// Does `work` where it may block.
pub(crate) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Kind::HostFault.because(error))?
}
