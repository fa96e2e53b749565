//! Runs untrusted Python, JavaScript and WASI programs in WebAssembly, under limits that give the same verdict on every machine.
//!
//! ```no_run
//! use fuelbox::{Engine, Request, Status};
//!
//! let engine = Engine::new()?;
//! let outcome = engine.run(&Request::new("print(2 + 2)"))?;
//! assert_eq!((outcome.status, outcome.stdout.as_str()), (Status::Success, "4\n"));
//!
//! let mut endless = Request::new("while True: pass");
//! endless.limits.fuel = Some("100M".parse()?);
//! assert_eq!(engine.run(&endless)?.status, Status::CpuLimit);
//! # Ok::<(), fuelbox::Error>(())
//! ```
//!
//! A [`Request`] says what to run, [`Options`] what the host grants it, and [`Control`] how the caller follows it.
//! Whatever the program does is an [`Outcome`]; an [`Error`] is a bad request or a fault of the host.

mod audit;
mod batch;
mod bytes;
mod control;
mod engine;
mod error;
mod eval;
mod functions;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod guest_json;
mod home;
mod install;
mod javascript;
mod judge;
mod limits;
mod memory;
mod mount;
mod options;
mod outcome;
mod package;
mod plan;
mod plugin;
mod policy;
mod preview;
mod python;
mod record;
mod replace;
mod request;
mod results;
mod running;
mod runtime;
mod sandbox;
mod session;
mod setup;
mod strict;
mod text;
mod tool;
mod verdict;
mod wasm;

pub use audit::Replay;
pub use batch::{Batch, BatchSummary};
pub use bytes::Bytes;
pub use control::Control;
pub use engine::{Engine, EngineBuilder};
pub use error::{Error, ErrorKind, Result};
pub use eval::{Evaluation, Problems, Scores};
pub use fuelbox_metrics::Status;
pub use fuelbox_wasi::{Cancel, Stream};
pub use functions::{FunctionCall, FunctionError};
pub use install::Progress;
pub use judge::{Case, Comparison, Difference, Judgement, Verdict};
pub use limits::{Fuel, Limits};
pub use mount::Mount;
pub use options::Options;
pub use outcome::{Figure, LineProfile, Metrics, Outcome, ProgramError};
pub use package::Package;
pub use plugin::{Plugin, PluginCall};
pub use policy::{Finding, Policy, SafetyReport};
pub use request::Request;
pub use running::Running;
pub use session::Session;
pub use text::decode_source;
pub use tool::ExecuteCode;
