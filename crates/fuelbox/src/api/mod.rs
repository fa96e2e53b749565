//! The values that callers pass in and get back. Nothing here runs anything.

mod bytes;
mod control;
mod fuel;
mod functions;
mod limits;
mod mount;
mod options;
mod outcome;
mod outcome_json;
mod package;
mod policy;
mod request;
mod request_checks;
mod runtime;
mod session_defaults;

pub use bytes::Bytes;
pub use control::Control;
pub(crate) use control::OutputCallback;
pub use fuel::Fuel;
pub(crate) use fuel::UNLIMITED_FUEL;
pub use functions::{FunctionCall, FunctionError};
pub(crate) use functions::{HostFunction, HostFunctions};
pub use limits::Limits;
pub(crate) use limits::ResolvedLimits;
pub use mount::Mount;
pub use options::Options;
pub use outcome::{Figure, LineProfile, Metrics, Outcome, ProgramError};
pub use package::Package;
pub(crate) use package::{NATIVE_MARK, ResolvedWheel, recorded_paths};
pub use policy::Policy;
pub(crate) use policy::{PolicyData, Rules, ShellRules};
pub use request::Request;
pub(crate) use request_checks::{MAX_SEED, check_start};
pub use runtime::Runtime;
pub use session_defaults::SessionDefaults;
