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
//! Both protocols only translate. Between them and the engine stands one service, which decides when a request may
//! run, and keeps the sessions.

mod admission;
mod buffers;
mod config;
mod dashboard;
mod error;
mod http;
mod mcp;
mod meters;
mod refusal;
mod service;
mod sessions;
mod shutdown;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::Config;
pub use error::Error;
pub use http::Server;
pub use mcp::serve_stdio;
pub use shutdown::Shutdown;

/// Locks data that stays valid even if a thread panicked while holding it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
