//! Answers a guest's calls to host functions, within bounds.

use fuelbox_json::Meter;
use fuelbox_wasi::{Fuel, Stop, Watch};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::hostcall::FUEL_PER_NODE;
use crate::api::{FunctionCall, FunctionError, HostFunction, HostFunctions};
use crate::util::shorten;

/// The most calls in one run.
const MAX_CALLS: u32 = 10_000;
/// The most JSON in a call, and in a reply.
const MAX_BYTES: usize = 16 << 20;
/// The most failures that one run adds to the log.
const MAX_LOGGED_FAILURES: u32 = 100;
/// The price of handing a call to another thread and waiting for it.
const CALL_FUEL: u64 = 20_000;

/// The functions that one run may call, and how many calls it has made.
#[derive(Default)]
pub(crate) struct FunctionCalls {
    granted: HostFunctions,
    /// The most JSON nodes in a call.
    max_nodes: u64,
    count: u32,
    failures: u32,
}

/// What the guest gets: `{"value": …}` or `{"error": "…"}`.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Value(Value),
    Error(String),
}

impl Reply {
    fn into_json(self) -> String {
        serde_json::to_string(&self).expect("a value serializes to JSON")
    }
}

impl FunctionCalls {
    pub(crate) fn new(granted: HostFunctions, max_nodes: u64) -> Self {
        Self { granted, max_nodes, ..Self::default() }
    }

    /// Answers a call from the guest, with the JSON of a [`Reply`].
    pub(super) fn answer(&mut self, message: &[u8], fuel: &mut Fuel, watch: &Watch) -> Result<String, Stop> {
        let may_continue = || watch.check().is_ok();
        let mut meter = Meter::new(self.max_nodes, &may_continue);
        let parsed = self.find(message).and_then(|function| Ok((function, self.parse(message, &mut meter)?)));
        watch.check()?;
        fuel.charge(meter.nodes() * FUEL_PER_NODE)?;
        let reply = match parsed {
            Ok((function, call)) => {
                fuel.charge(CALL_FUEL)?;
                let name = call.name.clone();
                function.call(call, watch)?.map_or_else(|error| self.failed(&name, error), Reply::Value)
            }
            Err(refusal) => Reply::Error(refusal),
        };
        let too_large =
            || Reply::Error("the host function's reply is larger than 16 MB".to_owned()).into_json();
        Ok(Some(reply.into_json()).filter(|json| json.len() <= MAX_BYTES).unwrap_or_else(too_large))
    }

    /// The function that a message calls, or why the call is refused. This allocates nothing for the arguments.
    fn find(&mut self, message: &[u8]) -> Result<HostFunction, String> {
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
        let Named { name } = serde_json::from_slice(message).map_err(malformed)?;
        let not_granted = || format!("the host has not granted a function named {}", shorten(&name));
        self.granted.get(&name).cloned().ok_or_else(not_granted)
    }

    fn parse(&self, message: &[u8], meter: &mut Meter) -> Result<FunctionCall, String> {
        let mut call = fuelbox_json::parse(message, meter).map_err(|error| match error {
            fuelbox_json::Error::TooManyNodes => format!(
                "under these limits the arguments of a host function may hold at most {} values; pass them in \
                 parts, or as an array or a DataFrame",
                self.max_nodes
            ),
            other => malformed(other),
        })?;
        match ["name", "args", "kwargs"].map(|key| call.get_mut(key).map(Value::take)) {
            [Some(Value::String(name)), Some(Value::Array(args)), Some(Value::Object(kwargs))] => {
                Ok(FunctionCall { name, args, kwargs, abandoned: Default::default() })
            }
            _ => Err(malformed("it needs a list `args` and an object `kwargs`")),
        }
    }

    /// Tells the guest of a failure, and logs the part that the guest may not see.
    fn failed(&mut self, function: &str, FunctionError { message, shown }: FunctionError) -> Reply {
        if shown {
            return Reply::Error(message);
        }
        self.failures += 1;
        if self.failures <= MAX_LOGGED_FAILURES {
            tracing::warn!(function, "a host function failed: {message}");
        } else if self.failures == MAX_LOGGED_FAILURES + 1 {
            tracing::warn!("further failures of host functions in this run are not logged");
        }
        Reply::Error(format!("the host function {function} failed"))
    }
}

fn malformed(problem: impl ToString) -> String {
    format!("a bad call: {}", shorten(&problem.to_string()))
}
