//! The adapter for the Python guest. Its other half is in `guest-runtimes/python`.

mod cpython;
mod door;
mod driver;
mod execute;
#[cfg(any(fuzzing, test))]
pub(crate) mod fuzzing;
mod images;
mod job;
mod kernels;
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
