//! Conversations over streamable HTTP, at `/mcp`.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::conversation::{Conversation, Host};
use crate::http::read_body;
use crate::refusal::Refusal;
use crate::service::Service;

/// The route. `stop` ends every conversation.
pub(crate) fn routes(service: &Arc<Service>, stop: CancellationToken) -> Router {
    // Later versions have no session over HTTP, so nothing would tell one client's variables from another's.
    let host = Host::new(service, ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE));
    let mut manager = LocalSessionManager::default();
    manager.session_config.keep_alive = Some(service.config.session_idle);
    let manager = Arc::new(manager);
    // The server's guard has checked `Host` and `Origin`, as for every route.
    let settings = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_max_request_body_bytes(service.config.max_body_bytes)
        .with_cancellation_token(stop);
    let begin = move || Ok(Conversation::new(Arc::clone(&host)));
    let (protocol, service) =
        (StreamableHttpService::new(begin, Arc::clone(&manager), settings), Arc::clone(service));

    let answer = async move |request: Request| -> Result<Response, Refusal> {
        let begins = request.method() == Method::POST && !request.headers().contains_key("mcp-session-id");
        if begins && manager.sessions.read().await.len() >= service.config.max_sessions {
            return Err(service.sessions.full());
        }
        let (parts, body) = request.into_parts();
        let (bytes, _charge) = read_body(&service, body).await?;
        Ok(protocol.handle(Request::from_parts(parts, Body::from(bytes))).await.into_response())
    };
    Router::new().route("/mcp", any(answer))
}
