//! The crate's integration tests.

mod alerts;
mod location;
#[cfg(unix)]
mod postgres;
mod processes;
mod records;
mod sqlite;
mod stats;
mod support;
#[cfg(unix)]
mod tls;
