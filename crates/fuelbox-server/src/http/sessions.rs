//! Creating, forking and deleting sessions.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use fuelbox::Request;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::body::read_json;
use super::query::Id;
use crate::refusal::{Kind, Refusal, shorten};
use crate::service::Service;

/// The keys of a request that a session takes for all of its turns.
pub(super) const SETTINGS: [&str; 3] = ["policy", "limits", "preload"];
const MAX_PRELOAD_BYTES: usize = 4096;

/// A session that has been created.
#[derive(Serialize, JsonSchema)]
pub(super) struct NewSession {
    /// Its id. Whoever knows it can use the session.
    id: String,
}

type Created = Result<(StatusCode, Json<NewSession>), Refusal>;

pub(super) async fn create(State(service): State<Arc<Service>>, body: Body) -> Created {
    let (defaults, _) = read_json(&service, body, settings).await?;
    let id = service.sessions.insert(service.open_session(&service.options, defaults)?)?;
    Ok((StatusCode::CREATED, Json(NewSession { id })))
}

pub(super) async fn fork(State(service): State<Arc<Service>>, Id(id): Id) -> Created {
    let original = service.sessions.get(&id)?;
    let id = service.sessions.insert(service.fork(&original).await?)?;
    Ok((StatusCode::CREATED, Json(NewSession { id })))
}

pub(super) async fn delete(State(service): State<Arc<Service>>, Id(id): Id) -> Result<StatusCode, Refusal> {
    service.sessions.delete(&id).map(|()| StatusCode::NO_CONTENT)
}

fn settings(json: Value) -> Result<Request, Refusal> {
    let known = SETTINGS.join(", ");
    let Value::Object(mut keys) = json else {
        return Err(
            Kind::InvalidRequest.because(format!("the body is empty, or an object with any of {known}"))
        );
    };
    if let Some(key) = keys.keys().find(|key| !SETTINGS.contains(&key.as_str())) {
        return Err(Refusal::invalid(shorten(key), format!("unknown key; a session takes {known}")));
    }
    keys.insert("code".to_owned(), "".into());
    let defaults = Request::from_json(keys.into())?;
    if defaults.preload.iter().map(|name| name.len() + 1).sum::<usize>() > MAX_PRELOAD_BYTES {
        return Err(Refusal::invalid("preload", "it is over 4 kB; name only the libraries"));
    }
    Ok(defaults)
}
