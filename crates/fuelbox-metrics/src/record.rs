//! One execution, as it is stored.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Status;

const MAX_MESSAGE_BYTES: usize = 16 * 1024;
const MAX_LABEL_BYTES: usize = 4 * 1024;
/// The limit on names and ids. It is well under the maximum size of an entry in a PostgreSQL index.
const MAX_NAME_BYTES: usize = 512;
const MAX_METADATA_BYTES: usize = 1024 * 1024;
/// The limit on nesting in metadata. It is well under the depth that `serde_json` can read back.
const MAX_METADATA_DEPTH: usize = 64;
/// The limit on times and sizes. Statistics count them in millionths, which must fit in 64 bits.
const MAX_MEASURE: f64 = 1e12;
const TRUNCATION_MARK: &str = "… [cut]";

/// One execution: a row of `sandbox_metrics`.
///
/// A record comes back as it was given, except where a database could not hold it: NUL becomes U+FFFD, an
/// error message is cut at 16 KB and metadata at 1 MB, and `timestamp` keeps whole microseconds.
#[non_exhaustive]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Record {
    /// The unique id of the execution, a UUIDv7.
    pub execution_id: String,
    /// When it started.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub timestamp: Timestamp,
    /// SHA-256 of the source, in hex.
    pub code_hash: String,
    /// The length of the source.
    pub code_length: u64,
    /// How it ended.
    pub status: Status,
    /// Wall time.
    pub execution_time_ms: f64,
    /// Peak growth of memory: what the limit counts.
    pub memory_used_mb: f64,
    /// Peak memory, with the interpreter.
    pub memory_peak_mb: f64,
    /// The size of its files.
    pub disk_used_mb: f64,
    /// The limit on wall time. The column `timeout_limit_s` is this, rounded up.
    pub timeout_s: f64,
    /// The limit on memory. The column `memory_limit_mb` is this, rounded up.
    pub memory_mb: f64,
    /// The fuel that it burned.
    pub fuel: u64,
    /// The limit on fuel, if there was one.
    pub fuel_limit: Option<u64>,
    /// The limit on output.
    pub output_limit_kb: f64,
    /// The limit on files.
    pub disk_limit_mb: f64,
    /// The exit code, unless the program was stopped.
    pub exit_code: Option<i32>,
    /// The exception's class, or the name of the limit's error.
    pub error_type: Option<String>,
    /// The error's message.
    pub error_message: Option<String>,
    /// The line of the program at which it failed or was stopped.
    pub error_line: Option<u32>,
    /// The caller's own metadata.
    pub metadata: Map<String, Value>,
    /// The caller's id for the request.
    pub label: Option<String>,
    /// The name of the policy.
    pub policy: String,
    /// The seed of the guest's randomness.
    pub seed: u64,
    /// Where the guest's clock started.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start_time: Timestamp,
    /// The language.
    pub runtime: String,
    /// The warm image that it started from.
    pub image: String,
    /// A hash of the guest and the fuel prices. Fuel is comparable between equal ids.
    pub runtime_id: String,
    /// The session that this was a turn of.
    pub session_id: Option<String>,
    /// Whether the outcome came from the result cache.
    pub cached: bool,
    /// What a replay needs, secrets included. It is kept byte for byte, and loaded only for one execution.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<String>,
}

impl Record {
    /// Adjusts the record so that both databases and the spool can hold it. This is idempotent.
    pub(crate) fn make_storable(&mut self) {
        let names = [
            &mut self.execution_id,
            &mut self.code_hash,
            &mut self.policy,
            &mut self.runtime,
            &mut self.image,
            &mut self.runtime_id,
        ];
        for name in names.into_iter().chain(&mut self.error_type).chain(&mut self.session_id) {
            fit_text(name, MAX_NAME_BYTES);
        }
        if let Some(label) = &mut self.label {
            fit_text(label, MAX_LABEL_BYTES);
        }
        if let Some(message) = &mut self.error_message {
            fit_text(message, MAX_MESSAGE_BYTES);
        }
        for number in [
            &mut self.execution_time_ms,
            &mut self.memory_used_mb,
            &mut self.memory_peak_mb,
            &mut self.disk_used_mb,
            &mut self.timeout_s,
            &mut self.memory_mb,
            &mut self.output_limit_kb,
            &mut self.disk_limit_mb,
        ] {
            *number = if number.is_nan() { 0.0 } else { number.clamp(0.0, MAX_MEASURE) };
        }
        self.timestamp = storable_time(self.timestamp);
        let mut budget = MAX_METADATA_BYTES;
        fit_object(&mut self.metadata, MAX_METADATA_DEPTH, &mut budget);
    }

    /// Estimates the memory that the record takes, in bytes.
    pub(crate) fn memory_size(&self) -> usize {
        let texts = [&self.error_message, &self.label, &self.audit];
        size_of::<Self>()
            + 256
            + texts.into_iter().flatten().map(String::capacity).sum::<usize>()
            + object_memory_size(&self.metadata)
    }
}

/// Rounds a time down to whole microseconds, and moves a time before 1970 up to 1970.
pub(crate) fn storable_time(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond().max(0)).unwrap_or(time)
}

/// Replaces each NUL with U+FFFD, because PostgreSQL cannot store NUL in text.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Replaces each NUL, and truncates the text to `max` bytes. Truncated text ends with [`TRUNCATION_MARK`].
pub(crate) fn fit_text(text: &mut String, max: usize) {
    // Drop most of the excess first, so that a huge text is not scanned or copied.
    text.truncate(text.ceil_char_boundary(max + 1));
    if text.contains('\0') {
        *text = without_nul(text);
    }
    if text.len() > max {
        text.truncate(text.floor_char_boundary(max - TRUNCATION_MARK.len()));
        text.push_str(TRUNCATION_MARK);
        text.shrink_to_fit();
    }
}

/// Shrinks an object to fit in `budget` bytes and `depth` levels, and subtracts its size from `budget`.
///
/// A value that does not fit is replaced by [`TRUNCATION_MARK`]. If even that does not fit, the entry is
/// removed.
fn fit_object(object: &mut Map<String, Value>, depth: usize, budget: &mut usize) {
    if object.keys().any(|key| key.contains('\0')) {
        *object = std::mem::take(object).into_iter().map(|(key, value)| (without_nul(&key), value)).collect();
    }
    object.retain(|key, value| {
        let mut left = *budget;
        if !(try_spend(&mut left, key.len()) && fit_value(value, depth, &mut left)) {
            *value = TRUNCATION_MARK.into();
            left = *budget;
            if !try_spend(&mut left, key.len() + TRUNCATION_MARK.len()) {
                return false;
            }
        }
        *budget = left;
        true
    });
}

/// Subtracts a value's size from `budget`. Returns false if the value does not fit.
fn fit_value(value: &mut Value, depth: usize, budget: &mut usize) -> bool {
    match value {
        Value::String(text) => {
            if text.contains('\0') {
                *text = without_nul(text);
            }
            try_spend(budget, text.len())
        }
        Value::Array(_) | Value::Object(_) if depth == 0 => false,
        Value::Array(items) => {
            try_spend(budget, 0) && items.iter_mut().all(|v| fit_value(v, depth - 1, budget))
        }
        Value::Object(object) => {
            fit_object(object, depth - 1, budget);
            try_spend(budget, 0)
        }
        _ => try_spend(budget, 4),
    }
}

/// Subtracts `bytes`, and a few more for JSON punctuation, from the budget. Returns false, and subtracts
/// nothing, if the budget is too small.
fn try_spend(budget: &mut usize, bytes: usize) -> bool {
    let Some(left) = budget.checked_sub(bytes + 3) else { return false };
    *budget = left;
    true
}

fn object_memory_size(object: &Map<String, Value>) -> usize {
    object.iter().map(|(key, value)| size_of::<String>() + key.len() + value_memory_size(value)).sum()
}

fn value_memory_size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(value_memory_size).sum(),
            Value::Object(object) => object_memory_size(object),
            _ => 0,
        }
}
