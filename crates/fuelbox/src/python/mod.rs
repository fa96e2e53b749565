//! The adapter for the Python guest. Its other half is in `guest-runtimes/python`.

mod cpython;
mod door;
mod driver;
mod execute;
mod images;
mod job;
mod library;
mod manifest;
mod profile;
#[cfg(test)]
mod reuse_tests;
mod runtime;
mod select;
mod threads;

pub(crate) use manifest::{ABI, manifest};
pub(crate) use runtime::Python;
