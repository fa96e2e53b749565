//! The route `/mcp`, which serves the Model Context Protocol over its streamable HTTP transport.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::model::ProtocolVersion;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;

use super::body::read_body;
use crate::api_error::ApiError;
use crate::buffer_budget::SharedCharge;
use crate::mcp::{McpHandler, McpServer};
use crate::service::Service;

/// The arguments of the tools are a few strings, and the transport parses a message several times over.
const MAX_VALUES: usize = 10_000;
/// How many more copies of a body the transport makes than the other routes do.
const EXTRA_COPIES: usize = 2;

/// Builds the route. Cancelling `stop` disconnects every MCP client.
pub(super) fn routes(service: &Arc<Service>, stop: CancellationToken) -> Router {
    // Later versions of the protocol have no sessions over HTTP, so the server could not keep each client's
    // variables apart.
    let versions = ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE);
    let server = McpServer::new(service, versions);
    // `AccessControl` has already checked `Host` and `Origin`, as it does for every route.
    let settings = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(service.config.max_body_bytes)
        .with_cancellation_token(stop);
    let new_handler = move || Ok(McpHandler::new(Arc::clone(&server)));
    let transport =
        StreamableHttpService::new(new_handler, Arc::clone(&service.mcp_clients.manager), settings);
    let service = Arc::clone(service);

    let handle = async move |request: Request| -> Result<Response, ApiError> {
        let clients = &service.mcp_clients;
        let id = session_id(request.headers());
        let is_new_client = request.method() == Method::POST && id.is_none();
        let mut presence = id.and_then(|id| clients.presence(id));
        if is_new_client
            && clients.count().await >= service.config.max_sessions
            && !clients.evict_idle().await
        {
            return Err(service.sessions.full_error());
        }
        let (mut parts, body) = request.into_parts();
        let (bytes, mut charge) = read_body(&service, body, Some(MAX_VALUES)).await?;
        charge.add(EXTRA_COPIES * bytes.len());
        // The call runs after the transport has returned, so the call and the response's body both hold the charge.
        let charge: SharedCharge = Arc::new(Mutex::new(charge));
        parts.extensions.insert(Arc::clone(&charge));
        let response = transport.handle(Request::from_parts(parts, Body::from(bytes))).await.into_response();
        if let Some(id) = session_id(response.headers()).filter(|_| is_new_client) {
            presence = Some(clients.register(id).await);
        }
        Ok(response.map(|body| hold_until_sent(body, (charge, presence))))
    };
    Router::new().route("/mcp", any(handle))
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get("mcp-session-id").map(|id| id.to_str().unwrap_or_default())
}

fn hold_until_sent(body: Body, held: impl Send + 'static) -> Body {
    // Only a stream of events can have a result in it, and any other body keeps its known length.
    if body.size_hint().exact().is_some() {
        return body;
    }
    Body::from_stream(body.into_data_stream().map(move |chunk| {
        let _held = &held;
        chunk
    }))
}
