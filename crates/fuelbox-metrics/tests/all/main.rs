//! The crate's integration tests.

mod records;
mod support;
