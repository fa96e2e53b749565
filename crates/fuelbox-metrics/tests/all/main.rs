//! The crate's integration tests.

mod alerts;
mod features;
mod location;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
mod processes;
mod records;
mod sqlite;
mod stats;
mod support;
#[cfg(all(unix, feature = "postgres", feature = "tls"))]
mod tls;
