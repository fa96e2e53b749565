//! The Python guest: CPython, with its runner from `guest-runtimes/python`.

mod added;
mod bytecode;
pub(crate) mod cpython;
mod driver;
mod guest;
pub(crate) mod hostcall;
mod images;
pub(super) mod job;
mod kernels;
mod language;
mod library;
mod line_table;
mod linking;
mod manifest;
mod profile;
mod scheduler;
mod select;
mod spec;

pub(super) use guest::PythonGuest;
pub(super) use hostcall::stopped_line;
pub(super) use language::Python;
pub(crate) use manifest::manifest;
pub(super) use manifest::runner_id;
pub(crate) use select::choose_image;
pub(super) use select::likely_image;
pub(crate) use spec::GuestSpec;
