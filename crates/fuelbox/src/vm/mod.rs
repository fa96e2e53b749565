//! Running a WebAssembly guest under limits. Nothing here knows which language it is.

mod building;
mod compiler;
mod door;
mod ending;
mod execution;
mod host;
mod limiter;
mod pool;
mod wasi;
mod worker;

pub(crate) use building::{Builder, cached_image, image_of};
pub(crate) use compiler::{Settings, compile, engine};
pub(crate) use door::{
    Conversation, Findings, Message, control, knock, link_door, operate, send, take_reply,
};
pub(crate) use ending::{Ending, Halt};
pub(crate) use execution::{Execution, Finished, Origin, Scene};
pub(crate) use host::{Guest, Host, Run, Shared, YIELD_INTERVAL, drive_alone, lock};
pub(crate) use limiter::{MemoryBudget, TABLE_ELEMENT};
pub(crate) use pool::Pool;
pub(crate) use worker::{Linked, Sandbox, Worker};

/// Raise this when the engine changes what a program is charged, or when it is interrupted.
const PRICES: u32 = 1;

/// A `runtime_id`: the digest of a guest's own parts and of the rules that all guests run under.
pub(crate) fn runtime_id<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let rules = format!("{} {PRICES}", fuelbox_wasi::BEHAVIOUR_VERSION);
    crate::install::digest([rules, crate::install::digest(parts)])[..16].to_owned()
}
