//! The Model Context Protocol (MCP), which offers a Python session to a language model as a set of tools.
//!
//! The stdio transport is here. The HTTP transport is a route of the HTTP server.

mod buffering;
mod calls;
mod files;
mod handler;
mod pictures;
mod results;
mod stdio;
mod tools;
mod warmup;

pub(crate) use handler::{McpHandler, McpServer};
pub use stdio::serve_stdio;
