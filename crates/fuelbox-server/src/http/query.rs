//! What a URL says: an id in its path, and a filter in its query.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use fuelbox_metrics::{Filter, parse_time};

use crate::refusal::{Kind, Refusal, shorten};

pub(super) const MAX_ROWS: usize = 1000;
pub(super) const MAX_METADATA_PAIRS: usize = 20;
const KNOWN: &str = "since, until, status, meta, code_hash, before, limit";

/// The `{id}` of a route.
pub(crate) struct Id(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        match Path::<String>::from_request_parts(parts, state).await {
            Ok(Path(id)) if !id.contains('\0') => Ok(Self(id)),
            _ => Err(Kind::NotFound.because("nothing has that id")),
        }
    }
}

/// The executions that a query is about.
pub(crate) struct Chosen(pub(crate) Filter);

impl<S: Send + Sync> FromRequestParts<S> for Chosen {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(&parts.uri)
            .map_err(|error| Kind::InvalidRequest.because(error.body_text()))?;
        let mut filter = Filter::default();
        for (name, value) in &pairs {
            add(&mut filter, name, value).map_err(|problem| Refusal::invalid(shorten(name), problem))?;
        }
        Ok(Self(filter))
    }
}

fn add(filter: &mut Filter, name: &str, value: &str) -> Result<(), String> {
    let time = || parse_time(shorten(value)).map_err(|error| error.to_string());
    let id = |what: &str| match value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
        true if (1..=64).contains(&value.len()) => Ok(value.to_owned()),
        _ => Err(format!("give {what}")),
    };
    match name {
        "since" => once(&mut filter.since, time()?),
        "until" => once(&mut filter.until, time()?),
        "code_hash" => once(&mut filter.code_hash, id("a SHA-256 in hex, or its start")?),
        "before" => once(&mut filter.before, id("an execution_id")?),
        "limit" => {
            let rows = value.parse().ok().filter(|rows| (1..=MAX_ROWS).contains(rows));
            once(&mut filter.limit, rows.ok_or(format!("give a number from 1 to {MAX_ROWS}"))?)
        }
        "status" => {
            let status = shorten(value).parse().map_err(|error: fuelbox_metrics::Error| error.to_string())?;
            filter.statuses.push(status);
            Ok(())
        }
        "meta" if filter.metadata.len() == MAX_METADATA_PAIRS => {
            Err(format!("give at most {MAX_METADATA_PAIRS}"))
        }
        "meta" => {
            let (key, value) = value.split_once('=').ok_or("write KEY=VALUE")?;
            filter.metadata.insert(key.to_owned(), value.to_owned());
            Ok(())
        }
        _ => Err(format!("unknown parameter. Known: {KNOWN}")),
    }
}

fn once<T>(slot: &mut Option<T>, value: T) -> Result<(), String> {
    slot.replace(value).map_or(Ok(()), |_| Err("give it only once".to_owned()))
}
