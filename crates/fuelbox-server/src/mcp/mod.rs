//! The Model Context Protocol: a Python session as tools for a language model.

mod calls;
mod conversation;
mod http;
mod results;
mod stdio;
mod tools;
mod warmup;

pub(crate) use http::routes;
pub use stdio::serve_stdio;
