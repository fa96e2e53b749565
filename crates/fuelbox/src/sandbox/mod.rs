//! Running a WebAssembly guest under limits. Nothing here knows which language it is.

mod compiler;
mod ending;
mod host;
mod wasi;

pub(crate) use compiler::{compile, engine};
pub(crate) use ending::{Ending, Halt};
pub(crate) use host::{Guest, Host, MemoryBudget, Run, Shared, YIELD_INTERVAL, block_on, lock};
pub(crate) use wasi::link_wasi;
