//! Makes modules that are linked when they are first needed, over one memory and one table.
//!
//! The **core** is the part of a guest that every run needs. It defines the memory and the table. A **side module**
//! imports them, and its start function puts its own functions into the table. It is either another part of the guest,
//! or an extension module from a wheel.
//!
//! Modules are numbered, with the core as 0. An import's module name is the number of the module that exports it, and
//! a function is exported under the index that it has in the guest as shipped.

mod encode;
mod extension;
mod layout;
mod legacy_exceptions;
mod outline;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use extension::Placement;
pub(crate) use layout::{Api, Layout};
pub(crate) use split::Split;
