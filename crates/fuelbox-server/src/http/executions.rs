//! The handlers that run a program, in a fresh sandbox or as a session's turn.

use std::sync::Arc;

use axum::extract::{Request as HttpRequest, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use fuelbox::{Control, Outcome, Request};
use serde_json::Value;

use super::body::read_json;
use super::extract::PathParam;
use super::response_body::ResponseBody;
use super::sse;
use crate::api_error::ApiError;
use crate::service::Service;
use crate::sessions::SessionHandle;

pub(super) async fn run(
    State(service): State<Arc<Service>>,
    http: HttpRequest,
) -> Result<Response, ApiError> {
    execute(service, None, http).await
}

pub(super) async fn run_turn(
    State(service): State<Arc<Service>>,
    PathParam(id): PathParam,
    http: HttpRequest,
) -> Result<Response, ApiError> {
    let session = service.sessions.get(&id)?;
    execute(service, Some(session), http).await
}

async fn execute(
    service: Arc<Service>,
    session: Option<Arc<SessionHandle>>,
    http: HttpRequest,
) -> Result<Response, ApiError> {
    let streamed = wants_events(http.headers());
    let (request, charge) = read_json(&service, http.into_body(), parse_request).await?;
    let id = request.id.clone();
    let admitted = service.admit(request, session).map_err(|error| error.with_id(id.clone()))?;
    if streamed {
        return Ok(sse::stream(service, admitted, id, charge));
    }
    let render = |service: &Service, outcome: Outcome| {
        ResponseBody::write(service, |writer| Ok(serde_json::to_writer(writer, &outcome)?))
    };
    let body = service.run(admitted, Control::new(), render).await.map_err(|error| error.with_id(id))?;
    Ok(body.into_json_response())
}

fn parse_request(json: Value) -> Result<Request, ApiError> {
    let id = json.get("id").cloned().unwrap_or_default();
    Request::from_json(json).map_err(|error| ApiError::from(error).with_id(id))
}

/// Whether `Accept` prefers server-sent events to JSON. If the two have the same weight, the one listed first wins.
fn wants_events(headers: &HeaderMap) -> bool {
    let entries =
        headers.get_all(header::ACCEPT).iter().flat_map(|value| value.to_str().unwrap_or("").split(','));
    let mut prefers_events = false;
    let mut highest_weight = 0.0;
    for entry in entries {
        let mut parts = entry.split(';').map(str::trim);
        let media_type = parts.next().unwrap_or_default();
        let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0);
        let is_events = media_type.eq_ignore_ascii_case(sse::MEDIA_TYPE);
        if weight > highest_weight && (is_events || media_type.eq_ignore_ascii_case("application/json")) {
            prefers_events = is_events;
            highest_weight = weight;
        }
    }
    prefers_events
}
