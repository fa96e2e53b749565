//! Fuelbox over HTTP and the Model Context Protocol, with a dashboard.
//!
//! ```no_run
//! use fuelbox::Engine;
//! use fuelbox_server::{Config, Server, Shutdown};
//!
//! # async fn serve() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::bind(Engine::new()?, Config::default()).await?;
//! println!("listening on {}", server.address());
//! server.run(Shutdown::new()).await;
//! # Ok(()) }
//! ```
//!
//! Both protocols only translate requests. They share one service in front of the engine, which decides when a
//! request may run and keeps the sessions.

mod admission;
mod api_error;
mod buffer_budget;
mod client_tools;
mod config;
mod connect;
mod error;
mod http;
mod mcp;
mod mcp_clients;
mod memory_monitor;
mod prometheus;
mod queue_share;
mod service;
mod sessions;
mod shutdown;
mod sync;

pub use config::Config;
pub use error::Error;
pub use http::Server;
pub use mcp::serve_stdio;
pub use shutdown::Shutdown;
