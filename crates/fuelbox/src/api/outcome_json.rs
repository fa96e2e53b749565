//! Writes an outcome as JSON, piece by piece, so that writing needs no copy of its streams, result or files.

use std::fmt;

use serde::ser::{Error, Serialize, SerializeStruct, Serializer};
use serde_json::value::RawValue;

use super::bytes::Base64;
use super::{Bytes, Outcome};

/// The keys that every outcome has.
const FIXED_KEYS: usize = 24;

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let optional = [self.raw_stdout.is_some(), self.raw_stderr.is_some(), self.profile.is_some()];
        let count = FIXED_KEYS + optional.into_iter().filter(|&present| present).count();
        let mut object = serializer.serialize_struct("Outcome", count)?;
        macro_rules! fields {
            ($($name:ident),*) => { $(object.serialize_field(stringify!($name), &self.$name)?;)* };
        }

        fields!(id, execution_id, status, success, exit_code);
        for (key, text, raw) in
            [("stdout", &self.stdout, &self.raw_stdout), ("stderr", &self.stderr, &self.raw_stderr)]
        {
            match raw {
                Some(raw) if text.is_empty() => object.serialize_field(key, &Lossy(raw))?,
                _ => object.serialize_field(key, text)?,
            }
        }
        for (key, raw) in [("stdout_base64", &self.raw_stdout), ("stderr_base64", &self.raw_stderr)] {
            if let Some(raw) = raw {
                object.serialize_field(key, &Base64(raw))?;
            }
        }
        match &self.result_json {
            Some(json) => {
                let json: &RawValue = serde_json::from_str(json).map_err(S::Error::custom)?;
                object.serialize_field("result", json)?;
            }
            None => object.serialize_field("result", &self.result)?,
        }
        fields!(error, files, deleted, displays, calls, metrics);
        if self.profile.is_some() {
            fields!(profile);
        }
        fields!(cached, undone, policy, limits, seed, start_time, runtime, image, code_hash, runtime_id);
        object.end()
    }
}

/// Serializes as text, with U+FFFD for bytes that are not UTF-8.
struct Lossy<'a>(&'a Bytes);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            f.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                f.write_str("\u{fffd}")?;
            }
        }
        Ok(())
    }
}

impl Serialize for Lossy<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
