//! One conversation, on stdin and stdout.

use std::time::Duration;

use fuelbox::Engine;
use rmcp::ServiceExt;
use rmcp::model::ProtocolVersion;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;

use super::conversation::{Conversation, Host};
use crate::service::Service;
use crate::{Config, Error, Shutdown};

/// Serves one MCP client on stdin and stdout, under [`Config::mcp_options`], until it leaves or `shutdown` says to
/// stop. What is running then is cancelled.
pub async fn serve_stdio(engine: Engine, mut config: Config, shutdown: Shutdown) -> Result<(), Error> {
    // One session runs one turn at a time, under its policy's limits alone.
    (config.jobs, config.memory_mb) = (1, Some(u64::MAX));
    let service = Service::start(engine, config)?;
    let host = Host::new(&service, ProtocolVersion::KNOWN_VERSIONS);
    let limits = host.options.limits_for(&Default::default());
    limits.map_err(|error| Error::Invalid(error.to_string()))?;
    host.warmup.start();

    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(service.config.max_body_bytes.max(1));
    let converse = async {
        match Conversation::new(host).serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(Error::Handshake(error.to_string())),
        }
        Ok(())
    };
    let result = shutdown.draining.run_until_cancelled(converse).await;
    service.drain(Duration::ZERO, &shutdown).await;
    result.unwrap_or(Ok(()))
}
