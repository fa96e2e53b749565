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
use crate::api_error::{ApiError, ErrorType, truncate};
use crate::client_tools::ToolDefinition;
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
    let ((request, tools), charge) = read_json(&service, http.into_body(), parse_request).await?;
    let id = request.id.clone();
    if !streamed && !tools.is_empty() {
        let message =
            "calls to `tools` reach the client as events, so send the header `Accept: text/event-stream`";
        return Err(ApiError::new(ErrorType::Conflict, message).with_field("tools").with_id(id));
    }
    let admitted = service.admit(request, session).map_err(|error| error.with_id(id.clone()))?;
    if streamed {
        return sse::stream(service, admitted, tools, id.clone(), charge).map_err(|error| error.with_id(id));
    }
    let render = |service: &Service, outcome: Outcome| {
        ResponseBody::write(service, |writer| Ok(serde_json::to_writer(writer, &outcome)?))
    };
    let body = service.run(admitted, Control::new(), render).await.map_err(|error| error.with_id(id))?;
    Ok(body.into_json_response())
}

/// Only a request over HTTP has the key `tools`, so it is taken out first.
fn parse_request(mut json: Value) -> Result<(Request, Vec<ToolDefinition>), ApiError> {
    let id = json.get("id").cloned().unwrap_or_default();
    let tools = json.as_object_mut().and_then(|keys| keys.shift_remove("tools")).unwrap_or_default();
    let tools: Option<_> = serde_path_to_error::deserialize(tools).map_err(|error| {
        let place = error.path().to_string();
        let field = format!("tools{}", truncate(place.trim_start_matches('.')));
        ApiError::invalid_field(&field, truncate(&error.inner().to_string())).with_id(id.clone())
    })?;
    let request = Request::from_json(json).map_err(|error| ApiError::from(error).with_id(id))?;
    Ok((request, tools.unwrap_or_default()))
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
