//! Answers a guest's calls to host functions, within bounds.

use fuelbox_wasi::{Stop, Watch};
use serde::Deserialize;
use serde_json::json;

use crate::api::{FunctionCall, HostFunction, HostFunctions};
use crate::util::shorten;

/// The most calls in one run.
const MAX_CALLS: u32 = 10_000;
/// The most JSON in a call, and in a reply.
const MAX_BYTES: usize = 16 << 20;

/// The functions that one run may call, and how many calls it has made.
#[derive(Default)]
pub(crate) struct FunctionCalls {
    granted: HostFunctions,
    count: u32,
}

impl FunctionCalls {
    pub(crate) fn new(granted: HostFunctions) -> Self {
        Self { granted, count: 0 }
    }

    /// Answers a call from the guest with `{"value": …}` or `{"error": "…"}`.
    pub(super) fn answer(&mut self, message: &[u8], watch: &Watch) -> Result<String, Stop> {
        let answer = match self.parse(message) {
            Ok((function, call)) => function.call(call, watch)?,
            Err(refusal) => Err(refusal),
        };
        let error = match answer.map(|value| json!({ "value": value }).to_string()) {
            Ok(reply) if reply.len() <= MAX_BYTES => return Ok(reply),
            Ok(_) => "the host function's reply is larger than 16 MB".to_owned(),
            Err(error) => error,
        };
        Ok(json!({ "error": error }).to_string())
    }

    /// The function that a message calls, and its arguments; or why the call is refused.
    fn parse(&mut self, message: &[u8]) -> Result<(&HostFunction, FunctionCall), String> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        self.count = self.count.saturating_add(1);
        if self.count > MAX_CALLS {
            return Err(format!("a run may call host functions at most {MAX_CALLS} times"));
        }
        if message.len() > MAX_BYTES {
            return Err("the arguments of a host function may take at most 16 MB".to_owned());
        }
        // Parsed arguments take much memory, so the name is checked first.
        let malformed = |error| format!("a bad call: {error}");
        let Named { name } = serde_json::from_slice(message).map_err(malformed)?;
        let not_granted = || format!("the host has not granted a function named {}", shorten(&name));
        let function = self.granted.get(&name).ok_or_else(not_granted)?;
        Ok((function, serde_json::from_slice(message).map_err(malformed)?))
    }
}
