//! The handlers that create, fork and delete sessions.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use fuelbox::{Request, SessionDefaults};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::body::read_json;
use super::extract::PathParam;
use crate::api_error::{ApiError, ErrorType, truncate};
use crate::service::Service;

/// The keys of a request that may be given when a session is created, as defaults for all of its turns.
pub(super) const SESSION_KEYS: [&str; 4] = ["policy", "limits", "preload", "notebook"];
const MAX_PRELOAD_BYTES: usize = 4096;

/// A session that has been created.
#[derive(Serialize, JsonSchema)]
pub(super) struct NewSession {
    /// The session's id. Anyone who knows it can use the session.
    id: String,
}

type Created = Result<(StatusCode, Json<NewSession>), ApiError>;

pub(super) async fn create(State(service): State<Arc<Service>>, body: Body) -> Created {
    let (defaults, _) = read_json(&service, body, parse_defaults).await?;
    let id = service.sessions.insert(service.open_session(&service.options, defaults).await?)?;
    Ok((StatusCode::CREATED, Json(NewSession { id })))
}

pub(super) async fn fork(State(service): State<Arc<Service>>, PathParam(id): PathParam) -> Created {
    let original = service.sessions.get(&id)?;
    let id = service.sessions.insert(service.fork(&original).await?)?;
    Ok((StatusCode::CREATED, Json(NewSession { id })))
}

pub(super) async fn delete(
    State(service): State<Arc<Service>>,
    PathParam(id): PathParam,
) -> Result<StatusCode, ApiError> {
    service.sessions.delete(&id).map(|()| StatusCode::NO_CONTENT)
}

fn parse_defaults(json: Value) -> Result<SessionDefaults, ApiError> {
    let known = SESSION_KEYS.join(", ");
    let Value::Object(mut keys) = json else {
        return Err(ApiError::new(
            ErrorType::InvalidRequest,
            format!("the body is empty, or an object with any of {known}"),
        ));
    };
    if let Some(key) = keys.keys().find(|key| !SESSION_KEYS.contains(&key.as_str())) {
        return Err(ApiError::invalid_field(truncate(key), format!("unknown key; a session takes {known}")));
    }
    keys.insert("code".to_owned(), "".into());
    let defaults = Request::from_json(keys.into())?;
    if defaults.preload.iter().map(|name| name.len() + 1).sum::<usize>() > MAX_PRELOAD_BYTES {
        return Err(ApiError::invalid_field("preload", "it is over 4 kB; name only the libraries"));
    }
    Ok(SessionDefaults::from_request(defaults)?)
}
