//! Serves one MCP client on stdin and stdout.

use std::time::Duration;

use fuelbox::Engine;
use rmcp::ServiceExt;
use rmcp::model::ProtocolVersion;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;

use super::handler::{McpHandler, McpServer};
use crate::config::Config;
use crate::error::Error;
use crate::service::Service;
use crate::shutdown::Shutdown;

/// Serves one MCP client on stdin and stdout, under [`Config::mcp_options`], until the client disconnects or
/// `shutdown` says to stop. A call that is still running then is cancelled.
pub async fn serve_stdio(engine: Engine, mut config: Config, shutdown: Shutdown) -> Result<(), Error> {
    // There is one session, which runs one turn at a time. So one worker is enough, and only the policy limits memory.
    config.jobs = 1;
    config.memory_mb = Some(u64::MAX);
    let service = Service::start(engine, config).await?;
    let server = McpServer::new(&service, ProtocolVersion::KNOWN_VERSIONS);
    // The settings are unusable if the policy does not allow their limits.
    server.options.limits_for(&Default::default()).map_err(|error| Error::Invalid(error.to_string()))?;
    server.warmup.start();

    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(service.config.max_body_bytes.max(1));
    let serve_client = async {
        match McpHandler::new(server).serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(Error::Handshake(error.to_string())),
        }
        Ok(())
    };
    let result = shutdown.draining.run_until_cancelled(serve_client).await;
    service.drain(Duration::ZERO, &shutdown).await;
    result.unwrap_or(Ok(()))
}
