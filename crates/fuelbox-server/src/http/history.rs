//! The handlers that query the metrics store.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use fuelbox::Engine;
use fuelbox_metrics::{Alert, Error, Record, Stats, Store};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::extract::{FilterQuery, PathParam};
use crate::api_error::{ApiError, ErrorType};
use crate::service::run_blocking;

const MAX_ALERTS: usize = 100;

/// The server's one connection for reading the metrics store.
#[derive(Clone)]
pub(super) struct StoreClient {
    engine: Engine,
    /// The store is opened on first use. The lock lets one query run at a time, so queries cannot starve programs.
    store: Arc<Mutex<Option<Store>>>,
}

impl StoreClient {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine, store: Arc::default() }
    }

    /// Runs a query. Pending records are flushed first, so it sees every execution whose response has been sent.
    pub(super) async fn query<T: Send + 'static>(
        self,
        query: impl FnOnce(&Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ApiError> {
        let mut slot = self.store.lock_owned().await;
        run_blocking(move || {
            self.engine.flush();
            let location =
                self.engine.database().map_err(|error| ApiError::new(ErrorType::Unavailable, error))?;
            let store = match slot.take() {
                Some(store) => store,
                None => Store::open(&location).map_err(to_api_error)?,
            };
            let result = query(&store).map_err(to_api_error)?;
            // The connection is put back only on success, so the query after an error reconnects.
            *slot = Some(store);
            Ok(result)
        })
        .await
    }
}

fn to_api_error(error: Error) -> ApiError {
    match error {
        Error::Invalid(_) => ApiError::new(ErrorType::InvalidRequest, error),
        Error::AmbiguousId(_) => ApiError::new(ErrorType::Conflict, error).with_field("id"),
        _ => ApiError::new(ErrorType::Unavailable, error),
    }
}

/// The record of one execution.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Detail")]
pub(super) struct ExecutionDetail {
    #[serde(flatten)]
    record: Record,
    /// The program's source, if its policy audits. The rest of an audit may hold secrets, and is not served.
    code: Option<String>,
}

pub(super) async fn list(
    State(client): State<StoreClient>,
    FilterQuery(filter): FilterQuery,
) -> Result<Json<Vec<Record>>, ApiError> {
    client.query(move |store| store.history(&filter)).await.map(Json)
}

pub(super) async fn get(
    State(client): State<StoreClient>,
    PathParam(id): PathParam,
) -> Result<Json<ExecutionDetail>, ApiError> {
    let detail = |mut record: Record| {
        let audit = record.audit.take().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        ExecutionDetail {
            record,
            code: audit.and_then(|audit| Some(audit["request"]["code"].as_str()?.to_owned())),
        }
    };
    let found = client.query(move |store| Ok(store.get(&id)?.map(detail))).await?;
    found
        .map(Json)
        .ok_or_else(|| ApiError::new(ErrorType::NotFound, "no execution has that id; see GET /v1/executions"))
}

pub(super) async fn stats(
    State(client): State<StoreClient>,
    FilterQuery(filter): FilterQuery,
) -> Result<Json<Stats>, ApiError> {
    client.query(move |store| store.stats(&filter)).await.map(Json)
}

pub(super) async fn alerts(State(client): State<StoreClient>) -> Result<Json<Vec<Alert>>, ApiError> {
    let engine = client.engine.clone();
    let stored = client.query(|store| store.alerts(MAX_ALERTS)).await;
    match stored {
        Ok(alerts) => Ok(Json(alerts)),
        // An outage of the store is itself an alert, and the most important one.
        Err(error) => match engine.database().ok().and_then(|location| location.outage()) {
            Some(outage) => Ok(Json(vec![outage])),
            None => Err(error),
        },
    }
}
