//! The checks on a request that are the same for every language.

use jiff::Timestamp;
use serde_json::Value;

use super::Request;
use crate::util::{FieldError, shorten};

const MAX_METADATA_BYTES: usize = 64 << 10;
const MAX_ID_BYTES: usize = 4 << 10;
const MAX_GLOBALS_DEPTH: usize = 100;
const MAX_METADATA_DEPTH: usize = 32;
/// The largest integer that every JSON reader holds exactly.
pub(crate) const MAX_SEED: u64 = (1 << 53) - 1;

impl Request {
    pub(crate) fn check(&self) -> Result<(), FieldError> {
        check_no_nul("args", self.args.iter())?;
        check_no_nul("env", self.env.keys().chain(self.env.values()))?;
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.contains('=')) {
            let message =
                format!("`env`: {:?} is not a name; one is not empty and has no `=`", shorten(name));
            return Err(FieldError::new("env", message));
        }
        check_depth("globals", self.globals.values(), MAX_GLOBALS_DEPTH)?;
        if let Some((name, _)) =
            self.globals.iter().find(|(_, value)| lacks_buffer(value, self.buffers.len()))
        {
            let message = format!(
                "`globals`: {:?} refers to a `buffer` that the request does not have; give the bytes as `base64`",
                shorten(name)
            );
            return Err(FieldError::new("globals", message));
        }
        check_depth("id", [&self.id], MAX_METADATA_DEPTH)?;
        check_length("id", self.id.to_string().len(), MAX_ID_BYTES)?;
        check_depth("metadata", self.metadata.values(), MAX_METADATA_DEPTH)?;
        let metadata_bytes =
            self.metadata.iter().map(|(key, value)| key.len() + value.to_string().len()).sum();
        check_length("metadata", metadata_bytes, MAX_METADATA_BYTES)?;
        check_start(self.seed, self.start_time)
    }
}

/// Checks a seed and a start time, wherever they come from.
pub(crate) fn check_start(seed: Option<u64>, time: Option<Timestamp>) -> Result<(), FieldError> {
    if seed.is_some_and(|seed| seed > MAX_SEED) {
        return Err(FieldError::new("seed", "`seed` must be below 2^53"));
    }
    // CPython keeps time as signed 64-bit nanoseconds, which end in 2262.
    if time.is_some_and(|time| !(0..9_000_000_000_000_000_000).contains(&time.as_nanosecond())) {
        return Err(FieldError::new("start_time", "`start_time` must be between 1970 and 2254"));
    }
    Ok(())
}

fn check_no_nul<'a>(key: &str, mut texts: impl Iterator<Item = &'a String>) -> Result<(), FieldError> {
    if texts.any(|text| text.contains('\0')) {
        let message = format!("`{key}` cannot hold a NUL character; pass binary data in `stdin`");
        return Err(FieldError::new(key, message));
    }
    Ok(())
}

fn check_depth<'a>(
    key: &str,
    values: impl IntoIterator<Item = &'a Value>,
    max: usize,
) -> Result<(), FieldError> {
    if !values.into_iter().all(|value| nests_within(value, max)) {
        return Err(FieldError::new(key, format!("`{key}` is nested more than {max} deep; flatten it")));
    }
    Ok(())
}

fn check_length(key: &str, bytes: usize, max: usize) -> Result<(), FieldError> {
    if bytes > max {
        return Err(FieldError::new(key, format!("`{key}` is longer than {} kB; shorten it", max >> 10)));
    }
    Ok(())
}

/// Whether a value refers to a buffer that is not among the first `buffers`.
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
