//! The HTTP server.

mod body;
mod connection;
mod events;
mod executions;
mod guard;
mod health;
pub(crate) mod history;
mod openapi;
pub(crate) mod query;
mod routes;
mod sessions;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use fuelbox::{Engine, Request};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) use self::body::read_body;
use self::guard::Guard;
use self::routes::Routes;
use crate::service::{GRACE, Service};
use crate::{Config, Error, Shutdown};

/// Further clients wait in the system's backlog.
const MAX_CONNECTIONS: u32 = 1000;

/// A server that has its address, and answers once it [runs](Self::run).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
    service: Arc<Service>,
}

impl Server {
    /// Checks the settings and binds the address.
    pub async fn bind(engine: Engine, config: Config) -> Result<Self, Error> {
        let (guard, listen) = (Guard::new(&config)?, config.listen);
        let service = Service::start(engine, config)?;
        let unusable = |refusal: crate::refusal::Refusal| Error::Invalid(refusal.engine_error.message);
        service.memory_for(&Request::default(), &service.options).map_err(unusable)?;
        let listener = TcpListener::bind(listen).await.map_err(|error| Error::Listen(listen, error))?;
        let address = listener.local_addr().map_err(|error| Error::Listen(listen, error))?;
        Ok(Self { listener, address, guard, service })
    }

    /// The address, with the port that the system chose if the settings had 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests until `shutdown` says to stop. It returns when the work has ended and its metrics are stored.
    pub async fn run(self, shutdown: Shutdown) {
        let Self { listener, address, guard, service } = self;
        let (config, conversations) = (&service.config, CancellationToken::new());
        let routes = Arc::new(Routes::new(&service, guard, conversations.clone()));
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
        let policy = config.options.effective_policy();
        tracing::info!(
            url = format!("http://{address}"),
            policy = policy.name(),
            jobs = config.jobs,
            "listening"
        );
        warm_up(Arc::clone(&service));

        tokio::select! {
            () = accept(listener, routes, &connections, &shutdown) => {}
            () = expire_sessions(&service) => {}
            () = shutdown.draining.cancelled() => {}
        }
        tracing::info!(requests = service.admission.accepted(), "draining");
        service.drain(config.drain, &shutdown).await;

        // The last answers are on their way. An MCP client's listening stream would stay open for ever.
        let closed = || connections.acquire_many(MAX_CONNECTIONS);
        let _ = tokio::time::timeout(Duration::from_millis(500), closed()).await;
        conversations.cancel();
        let _ = tokio::time::timeout(GRACE, closed()).await;
        tracing::info!("stopped");
    }
}

fn warm_up(service: Arc<Service>) {
    tokio::task::spawn_blocking(move || {
        match service.engine.prepare(&Request::default(), &service.options) {
            Ok(()) => tracing::info!("ready"),
            Err(error) => tracing::error!("cannot run programs: {error}"),
        }
    });
}

async fn accept(
    listener: TcpListener,
    routes: Arc<Routes>,
    connections: &Arc<Semaphore>,
    shutdown: &Shutdown,
) {
    while let Ok(place) = Arc::clone(connections).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let serving = connection::serve(stream, Arc::clone(&routes), shutdown.draining.child_token());
                tokio::spawn(async move {
                    serving.await;
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

async fn expire_sessions(service: &Service) {
    let idle = service.config.session_idle;
    loop {
        tokio::time::sleep((idle / 4).clamp(Duration::from_millis(10), Duration::from_secs(5))).await;
        service.sessions.expire(idle);
    }
}
