//! The HTTP server.

mod access;
mod body;
mod calls;
mod connection;
mod dashboard;
mod executions;
mod extract;
mod files;
mod health;
mod history;
mod mcp;
mod openapi;
mod response_body;
mod routes;
mod run_code;
mod sessions;
mod sse;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use fuelbox::{Engine, Request, Runtime, SessionDefaults};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::access::AccessControl;
use self::routes::Routes;
use crate::api_error::ApiError;
use crate::config::Config;
use crate::error::Error;
use crate::service::{CANCEL_GRACE_PERIOD, Service};
use crate::shutdown::Shutdown;

/// Any further clients wait in the operating system's listen backlog.
const MAX_CONNECTIONS: u32 = 1000;

/// An HTTP server that is bound to its address. It answers requests once [`run`](Self::run) is called.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: AccessControl,
    service: Arc<Service>,
}

impl Server {
    /// Checks the settings and binds the address.
    pub async fn bind(engine: Engine, config: Config) -> Result<Self, Error> {
        let access = AccessControl::new(&config)?;
        let listen = config.listen;
        let service = Service::start(engine, config).await?;
        // The settings are unusable if even a request with the default limits could not run.
        let default_limits =
            SessionDefaults::default().limits_under(&service.options).map_err(ApiError::from);
        default_limits
            .and_then(|limits| service.required_memory_mb(limits))
            .map_err(|error| Error::Invalid(error.engine_error.message))?;
        let listener = TcpListener::bind(listen).await.map_err(|error| Error::Listen(listen, error))?;
        let address = listener.local_addr().map_err(|error| Error::Listen(listen, error))?;
        Ok(Self { listener, address, access, service })
    }

    /// Returns the bound address. If the settings asked for port 0, it has the port that the system chose.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers requests until `shutdown` says to stop. It returns when the work has ended and its metrics are stored.
    pub async fn run(self, shutdown: Shutdown) {
        let Self { listener, address, access, service } = self;
        let config = &service.config;
        let stop_mcp = CancellationToken::new();
        let routes = Arc::new(Routes::new(&service, access, stop_mcp.clone()));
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
        tracing::info!(requests = service.admission.in_flight(), "draining");
        service.drain(config.drain, &shutdown).await;

        // The last responses get a moment to be written. Then MCP clients are disconnected, because the stream on
        // which they listen never closes by itself.
        let all_closed = || connections.acquire_many(MAX_CONNECTIONS);
        let _ = tokio::time::timeout(Duration::from_millis(500), all_closed()).await;
        stop_mcp.cancel();
        let _ = tokio::time::timeout(CANCEL_GRACE_PERIOD, all_closed()).await;
        tracing::info!("stopped");
    }
}

/// Prepares Python, or else the first runtime that the policy allows.
fn warm_up(service: Arc<Service>) {
    tokio::task::spawn_blocking(move || {
        let policy = service.options.effective_policy();
        let prepared = match Runtime::all().find(|&runtime| policy.allows(runtime)).unwrap_or_default() {
            // Each request brings its own module, so there is nothing to install.
            Runtime::Wasm => Ok(()),
            runtime => service.engine.prepare(&Request::default().runtime(runtime), &service.options),
        };
        match prepared {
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
    while let Ok(permit) = Arc::clone(connections).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let serving = connection::serve(stream, Arc::clone(&routes), shutdown.draining.child_token());
                tokio::spawn(async move {
                    serving.await;
                    drop(permit);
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
