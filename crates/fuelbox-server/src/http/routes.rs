//! Which handler answers a request.

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use tower_service::Service as _;

use super::guard::Guard;
use super::history::{self, History};
use super::{executions, health, openapi, sessions};
use crate::refusal::Kind;
use crate::service::Service;
use crate::{dashboard, mcp};

/// Whether a path needs no token, since it says nothing about any execution.
fn is_public(path: &str) -> bool {
    path == "/healthz" || dashboard::is_asset(path)
}

pub(super) struct Routes {
    router: Router,
    guard: Guard,
    service: Arc<Service>,
}

impl Routes {
    /// `conversations` ends those of MCP.
    pub(super) fn new(service: &Arc<Service>, guard: Guard, conversations: CancellationToken) -> Self {
        let history = History::new(service.engine.clone());
        let stored = Router::new()
            .route("/v1/executions", get(history::list))
            .route("/v1/executions/{id}", get(history::one))
            .route("/v1/stats", get(history::stats))
            .route("/v1/alerts", get(history::alerts))
            .merge(dashboard::routes())
            .with_state(history);
        let router = Router::new()
            .route("/v1/executions", post(executions::fresh))
            .route("/v1/sessions", post(sessions::create))
            .route("/v1/sessions/{id}", delete(sessions::delete))
            .route("/v1/sessions/{id}/executions", post(executions::turn))
            .route("/v1/sessions/{id}/fork", post(sessions::fork))
            .route("/v1/status", get(health::status))
            .route("/metrics", get(health::metrics))
            .route("/healthz", get(health::healthz))
            .route("/openapi.json", get(openapi::serve))
            .with_state(Arc::clone(service))
            .merge(stored)
            .merge(mcp::routes(service, conversations))
            .fallback(async || Kind::NotFound.because("there is no such route; /openapi.json lists them"))
            .method_not_allowed_fallback(async || {
                Kind::MethodNotAllowed.because("this route does not take that method; see the header `Allow`")
            });
        Self { router, guard, service: Arc::clone(service) }
    }

    pub(super) async fn answer(&self, request: Request<Incoming>) -> Response {
        let (headers, public) = (request.headers(), is_public(request.uri().path()));
        let allowed = self.guard.check_site(headers);
        let mut response =
            match allowed.and_then(|()| if public { Ok(()) } else { self.guard.check_token(headers) }) {
                Ok(()) => self.router.clone().call(request).await.into_response(),
                Err(refusal) => refusal.into_response(),
            };
        self.service.meters.responded(response.status().as_u16());
        let headers = response.headers_mut();
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }
}
