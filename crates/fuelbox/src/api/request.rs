//! What to run.

use std::collections::BTreeMap;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::Flaw;
use crate::runtime::Runtime;
use crate::strict::{self, shorten};
use crate::{Bytes, Error, Limits, Result, decode_source, wasm};

const MAX_CODE_BYTES: usize = 16 << 20;
const MAX_METADATA_BYTES: usize = 64 << 10;
const MAX_ID_BYTES: usize = 4 << 10;
const MAX_DEPTH: usize = 100;
const MAX_METADATA_DEPTH: usize = 32;
/// The largest integer that every JSON reader holds exactly.
pub(crate) const MAX_SEED: u64 = (1 << 53) - 1;

/// A program, and everything that it is given. `batch`, HTTP and the Python package take the same keys as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"code\": \"print(1)\"}")]
#[non_exhaustive]
pub struct Request {
    /// The caller's label, copied to the outcome.
    #[serde(default)]
    pub id: Value,
    /// The program's source, or for the runtime `wasm`, its module in base64.
    pub code: String,
    /// `python`, which is the default, `javascript`, `shell` or `wasm`.
    pub runtime: Option<String>,
    /// Standard input, which the program sees as a regular file.
    #[serde(default)]
    pub stdin: Bytes,
    /// The program's arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Environment variables. None is inherited from the host.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files to put in `/workspace`, the working directory.
    #[serde(default)]
    pub files: BTreeMap<String, Bytes>,
    /// Variables to bind before the program starts.
    #[serde(default)]
    pub globals: Map<String, Value>,
    /// Libraries to have imported already, where the source does not show them.
    #[serde(default)]
    pub preload: Vec<String>,
    /// The variable to return. `_` returns the value of the last expression, and `a|b` the first that is set.
    pub result: Option<String>,
    /// Whether to print the value of a last expression, as an interactive prompt does.
    #[serde(default)]
    pub echo: bool,
    /// Whether to report fuel and memory by line. So that the figures repeat, `seed` and `start_time` then default
    /// to fixed values.
    #[serde(default)]
    pub profile: bool,
    /// The name of a built-in policy.
    pub policy: Option<String>,
    /// Limits in place of the policy's, up to its `max_limits`.
    #[serde(default)]
    pub limits: Limits,
    /// The seed of all randomness. It is drawn afresh unless the request or the policy fixes it.
    #[schemars(range(max = MAX_SEED))]
    pub seed: Option<u64>,
    /// Where the program's clock starts. It is the present unless the request or the policy fixes it.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub start_time: Option<Timestamp>,
    /// Stored with the metrics. The program does not see it.
    #[serde(default)]
    pub metadata: Map<String, Value>,
    /// Raw data for `globals`, which refer to it as `{"$fuelbox": "bytes", "buffer": INDEX}` in place of base64.
    #[serde(skip)]
    pub buffers: Vec<Bytes>,
}

impl Request {
    /// A request to run this Python source under the default policy.
    pub fn new(code: impl Into<String>) -> Self {
        Self { code: code.into(), ..Self::default() }
    }

    /// A request to run the program in a file's bytes. A WebAssembly module is known by its first bytes, and
    /// JavaScript and shell by the extension of `name`; anything else is Python. Text is read as [`decode_source`] reads it.
    pub fn from_file(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let runtime = Runtime::of_file(name.as_ref());
        let (runtime, code) = if runtime == Some(Runtime::Wasm) || bytes.starts_with(b"\0asm") {
            wasm::check_size(bytes.len())?;
            (Runtime::Wasm, STANDARD.encode(bytes))
        } else {
            (runtime.unwrap_or_default(), decode_source(bytes)?)
        };
        Ok(Self {
            runtime: (runtime != Runtime::Python).then(|| runtime.name().to_owned()),
            ..Self::new(code)
        })
    }

    /// Reads a request from JSON. A key that is null counts as left out, and an unknown key is an error.
    pub fn from_json(value: Value) -> Result<Self> {
        let Value::Object(mut keys) = value else {
            return Err(Error::request("a request is a JSON object such as {\"code\": \"print(1)\"}"));
        };
        keys.retain(|_, value| !value.is_null());
        // serde would read a list as the five limits in order.
        if keys.get("limits").is_some_and(Value::is_array) {
            return Err(Flaw::at("limits", "`limits`: give an object such as {\"timeout_s\": 2}").into());
        }
        // JSON has one type of number, and some writers give 7 as 7.0.
        let whole = |seed: &f64| seed.fract() == 0.0 && (0.0..=MAX_SEED as f64).contains(seed);
        if let Some(seed) = keys.get("seed").and_then(Value::as_f64).filter(whole) {
            keys["seed"] = (seed as u64).into();
        }
        Ok(strict::from_value(keys.into())?)
    }

    pub(crate) fn runtime(&self) -> Result<Runtime, Flaw> {
        Runtime::named(self.runtime.as_deref())
    }

    /// The module in the `code` of a request for the runtime `wasm`.
    pub(crate) fn module(&self) -> Result<Vec<u8>> {
        let text = self.code.trim();
        wasm::check_size((text.len() / 4 * 3).saturating_sub(2))?;
        STANDARD
            .decode(text)
            .map_err(|_| Flaw::at("code", "`code`: the runtime `wasm` takes a module in base64").into())
    }

    /// Checks that every key that is set applies to this runtime.
    pub(crate) fn check_keys_for(&self, runtime: Runtime) -> Result<(), Flaw> {
        let named = self.result.as_ref().is_some_and(|name| name != "_");
        let foreign = match runtime {
            Runtime::Python => None,
            Runtime::Shell if !self.globals.is_empty() => Some("globals"),
            Runtime::Shell => named.then_some("result"),
            _ if self.profile => Some("profile"),
            _ if !self.preload.is_empty() => Some("preload"),
            _ => (runtime == Runtime::Wasm && named).then_some("result"),
        };
        let Some(key) = foreign else { return Ok(()) };
        Err(Flaw::at(
            key,
            format!("`{key}` does not apply to the runtime `{}`; leave it out", runtime.name()),
        ))
    }

    pub(crate) fn check(&self) -> Result<(), Flaw> {
        let runtime = self.runtime()?;
        self.check_keys_for(runtime)?;
        if self.code.len() > MAX_CODE_BYTES && runtime != Runtime::Wasm {
            return Err(Flaw::at("code", "`code` is longer than 16 MB; pass data in `files` or `stdin`"));
        }
        let (args, env) = (self.args.iter(), self.env.keys().chain(self.env.values()));
        let mut texts = args.map(|text| ("args", text)).chain(env.map(|text| ("env", text)));
        if let Some((key, _)) = texts.find(|(_, text)| text.contains('\0')) {
            return Err(Flaw::at(
                key,
                format!("`{key}` cannot hold a NUL character; pass binary data in `stdin`"),
            ));
        }
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.contains('=')) {
            let why = format!("`env`: {:?} is not a name; one is not empty and has no `=`", shorten(name));
            return Err(Flaw::at("env", why));
        }
        if !self.globals.values().all(|value| nests_within(value, MAX_DEPTH)) {
            return Err(Flaw::at(
                "globals",
                format!("`globals` is nested more than {MAX_DEPTH} deep; flatten it"),
            ));
        }
        if let Some((name, _)) =
            self.globals.iter().find(|(_, value)| lacks_buffer(value, self.buffers.len()))
        {
            let why = format!(
                "`globals`: {:?} refers to a `buffer` that the request does not have; give the bytes as `base64`",
                shorten(name)
            );
            return Err(Flaw::at("globals", why));
        }
        check_small("id", std::iter::once(("", &self.id)), MAX_ID_BYTES)?;
        check_small(
            "metadata",
            self.metadata.iter().map(|(key, value)| (key.as_str(), value)),
            MAX_METADATA_BYTES,
        )?;
        check_start(self.seed, self.start_time)
    }
}

pub(crate) fn check_start(seed: Option<u64>, time: Option<Timestamp>) -> Result<(), Flaw> {
    if seed.is_some_and(|seed| seed > MAX_SEED) {
        return Err(Flaw::at("seed", "`seed` must be below 2^53"));
    }
    // CPython keeps time as signed 64-bit nanoseconds, which end in 2262.
    if time.is_some_and(|time| !(0..9_000_000_000_000_000_000).contains(&time.as_nanosecond())) {
        return Err(Flaw::at("start_time", "`start_time` must be between 1970 and 2254"));
    }
    Ok(())
}

fn check_small<'a>(
    key: &str,
    entries: impl Iterator<Item = (&'a str, &'a Value)>,
    most: usize,
) -> Result<(), Flaw> {
    let mut bytes = 0;
    for (name, value) in entries {
        if !nests_within(value, MAX_METADATA_DEPTH) {
            return Err(Flaw::at(
                key,
                format!("`{key}` is nested more than {MAX_METADATA_DEPTH} deep; flatten it"),
            ));
        }
        bytes += name.len() + value.to_string().len();
    }
    if bytes > most {
        return Err(Flaw::at(key, format!("`{key}` is longer than {} kB; shorten it", most >> 10)));
    }
    Ok(())
}

fn lacks_buffer(value: &Value, buffers: usize) -> bool {
    match value {
        Value::Object(keys) if keys.get("$fuelbox").is_some_and(|kind| kind == "bytes") => {
            keys.get("buffer").is_some_and(|index| index.as_u64().is_none_or(|index| index >= buffers as u64))
        }
        Value::Object(keys) => keys.values().any(|item| lacks_buffer(item, buffers)),
        Value::Array(items) => items.iter().any(|item| lacks_buffer(item, buffers)),
        _ => false,
    }
}

fn nests_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| nests_within(item, depth - 1)),
        Value::Object(keys) => depth > 0 && keys.values().all(|item| nests_within(item, depth - 1)),
        _ => true,
    }
}
