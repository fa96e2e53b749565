//! The handler that takes a client's answer to a call of one of its tools.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use fuelbox::FunctionError;
use serde_json::Value;

use super::body::read_json;
use super::extract::PathParam;
use crate::api_error::{ApiError, ErrorType};
use crate::service::Service;

pub(super) async fn answer(
    State(service): State<Arc<Service>>,
    PathParam(id): PathParam,
    body: Body,
) -> Result<StatusCode, ApiError> {
    let (answer, charge) = read_json(&service, body, parse_answer).await?;
    service.pending_calls.answer(&id, answer, charge).map(|()| StatusCode::NO_CONTENT)
}

fn parse_answer(json: Value) -> Result<Result<Value, FunctionError>, ApiError> {
    let only_entry = match json {
        Value::Object(keys) if keys.len() == 1 => keys.into_iter().next(),
        _ => None,
    };
    match only_entry {
        Some((key, value)) if key == "value" => Ok(Ok(value)),
        Some((key, Value::String(message))) if key == "error" => Ok(Err(FunctionError::shown(message))),
        _ => Err(ApiError::new(
            ErrorType::InvalidRequest,
            r#"an answer is either {"value": …} or {"error": "TEXT"}; the call is still waiting"#,
        )),
    }
}
