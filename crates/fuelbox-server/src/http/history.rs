//! Questions to the metrics store.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use fuelbox::Engine;
use fuelbox_metrics::{Alert, Error, Record, Stats, Store};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::query::{Chosen, Id};
use crate::refusal::{Kind, Refusal};
use crate::service::unblock;

const MAX_ALERTS: usize = 100;

#[derive(Clone)]
pub(crate) struct History {
    engine: Engine,
    /// Opened on first need. One question runs at a time, so that questions cannot crowd out programs.
    store: Arc<Mutex<Option<Store>>>,
}

impl History {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine, store: Arc::default() }
    }

    /// Asks the store, once it has every execution that has been answered.
    pub(crate) async fn ask<T: Send + 'static>(
        self,
        question: impl FnOnce(&Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Refusal> {
        let mut slot = self.store.lock_owned().await;
        unblock(move || {
            self.engine.flush();
            let location = self.engine.database().map_err(|error| Kind::Unavailable.because(error))?;
            let store = slot.take().map_or_else(|| Store::open(&location), Ok).map_err(refusal)?;
            let answer = question(&store).map_err(refusal)?;
            // After an error the next question connects anew.
            *slot = Some(store);
            Ok(answer)
        })
        .await
    }
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::Invalid(_) => Kind::InvalidRequest.because(error),
        Error::AmbiguousId(_) => Kind::Conflict.because(error).field("id"),
        _ => Kind::Unavailable.because(error),
    }
}

/// The record of one execution.
#[derive(Serialize, JsonSchema)]
pub(super) struct Detail {
    #[serde(flatten)]
    record: Record,
    /// The program's source, if its policy audits. The rest of an audit may hold secrets, and is not served.
    code: Option<String>,
}

pub(super) async fn list(
    State(history): State<History>,
    Chosen(filter): Chosen,
) -> Result<Json<Vec<Record>>, Refusal> {
    history.ask(move |store| store.history(&filter)).await.map(Json)
}

pub(super) async fn one(State(history): State<History>, Id(id): Id) -> Result<Json<Detail>, Refusal> {
    let detail = |mut record: Record| {
        let audit = record.audit.take().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        Detail { record, code: audit.and_then(|audit| Some(audit["request"]["code"].as_str()?.to_owned())) }
    };
    let found = history.ask(move |store| Ok(store.get(&id)?.map(detail))).await?;
    found.map(Json).ok_or_else(|| Kind::NotFound.because("no execution has that id; see GET /v1/executions"))
}

pub(super) async fn stats(
    State(history): State<History>,
    Chosen(filter): Chosen,
) -> Result<Json<Stats>, Refusal> {
    history.ask(move |store| store.stats(&filter)).await.map(Json)
}

pub(super) async fn alerts(State(history): State<History>) -> Result<Json<Vec<Alert>>, Refusal> {
    let engine = history.engine.clone();
    let stored = history.ask(|store| store.alerts(MAX_ALERTS)).await;
    // That the store is down is the alert that matters most.
    let outage = || Some(vec![engine.database().ok()?.outage()?]);
    stored.or_else(|refusal| outage().ok_or(refusal)).map(Json)
}
