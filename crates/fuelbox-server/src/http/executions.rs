//! Running a program, in a fresh sandbox or as a session's turn.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request as HttpRequest, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use fuelbox::{Control, Outcome, Request};
use serde_json::Value;

use super::body::read_json;
use super::events;
use super::query::Id;
use crate::refusal::Refusal;
use crate::service::Service;
use crate::sessions::Kept;

pub(super) async fn fresh(
    State(service): State<Arc<Service>>,
    http: HttpRequest,
) -> Result<Response, Refusal> {
    execute(service, None, http).await
}

pub(super) async fn turn(
    State(service): State<Arc<Service>>,
    Id(id): Id,
    http: HttpRequest,
) -> Result<Response, Refusal> {
    let session = service.sessions.get(&id)?;
    execute(service, Some(session), http).await
}

async fn execute(
    service: Arc<Service>,
    session: Option<Arc<Kept>>,
    http: HttpRequest,
) -> Result<Response, Refusal> {
    let streamed = wants_events(http.headers());
    let (request, charge) = read_json(&service, http.into_body(), request).await?;
    let id = request.id.clone();
    let accepted = service.accept(request, session).map_err(|refusal| refusal.id(id.clone()))?;
    if streamed {
        return Ok(events::stream(service, accepted, id, charge));
    }
    let answer = |service: &Service, outcome: Outcome| {
        service.buffers.hold(serde_json::to_vec(&outcome).expect("an outcome is JSON"))
    };
    let json = service.run(accepted, Control::new(), answer).await.map_err(|refusal| refusal.id(id))?;
    let mut response = Response::new(Body::from(json));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(response)
}

fn request(json: Value) -> Result<Request, Refusal> {
    let id = json.get("id").cloned().unwrap_or_default();
    Request::from_json(json).map_err(|error| Refusal::from(error).id(id))
}

/// Whether `Accept` prefers events to JSON. Of two with the same weight, the first wins.
fn wants_events(headers: &HeaderMap) -> bool {
    let entries =
        headers.get_all(header::ACCEPT).iter().flat_map(|value| value.to_str().unwrap_or("").split(','));
    let (mut events, mut highest) = (false, 0.0);
    for entry in entries {
        let mut parts = entry.split(';').map(str::trim);
        let media_type = parts.next().unwrap_or_default();
        let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0);
        let is_events = media_type.eq_ignore_ascii_case(events::MEDIA_TYPE);
        if weight > highest && (is_events || media_type.eq_ignore_ascii_case("application/json")) {
            (events, highest) = (is_events, weight);
        }
    }
    events
}
