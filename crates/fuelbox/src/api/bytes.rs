//! Binary data in requests and outcomes.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use ::base64::Engine as _;
use ::base64::engine::general_purpose::STANDARD;
use fuelbox_wasi::FileContent;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Base64 is written in pieces of about this many bytes of input.
const BASE64_PIECE: usize = 48 << 10;

/// Bytes that are cheap to clone. In JSON they are read from text or from `{"base64": "…"}`, and written as the latter.
#[derive(Clone, Default)]
pub struct Bytes(Storage);

#[derive(Clone, Default)]
enum Storage {
    #[default]
    Empty,
    Owner(Arc<dyn AsRef<[u8]> + Send + Sync>),
    /// A guest's file. Its pages are joined only when a caller asks for one slice.
    File(Arc<(FileContent, OnceLock<Vec<u8>>)>),
}

impl Bytes {
    /// Shares the bytes of `owner`, without copying them.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Storage::Owner(Arc::new(owner)))
    }

    pub(crate) fn from_file(content: FileContent) -> Self {
        Self(Storage::File(Arc::new((content, OnceLock::new()))))
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::File(file) => file.0.len() as usize,
            _ => self.deref().len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes in consecutive pieces. A file that a program wrote is read this way without being copied.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        let (file, whole) = match &self.0 {
            Storage::File(file) => (Some(file.0.pieces()), None),
            _ => (None, Some(self.deref())),
        };
        file.into_iter().flatten().chain(whole)
    }

    /// The bytes in standard base64.
    pub fn to_base64(&self) -> String {
        Base64(self).to_string()
    }

    /// Appends the base64 of one of `buffers` to `text`, and empties that buffer. If every reference to a buffer got
    /// its bytes, a short value could expand to a million copies.
    pub(crate) fn inline_once(buffers: &mut [Self], index: u64, text: &mut Vec<u8>) {
        if let Some(buffer) = usize::try_from(index).ok().and_then(|index| buffers.get_mut(index)) {
            write!(text, "{}", Base64(&std::mem::take(buffer))).expect("a vector takes any text");
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Empty => &[],
            Storage::Owner(owner) => (**owner).as_ref(),
            Storage::File(file) => file.1.get_or_init(|| file.0.to_vec()),
        }
    }
}

/// Displays and serializes as base64, which is never all in memory at once.
pub(super) struct Base64<'a>(pub(super) &'a Bytes);

impl fmt::Display for Base64<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut pending = Vec::new();
        for piece in self.0.pieces().flat_map(|piece| piece.chunks(BASE64_PIECE)) {
            pending.extend_from_slice(piece);
            // Base64 encodes three bytes at a time, so up to two wait for the next piece.
            let whole = pending.len() / 3 * 3;
            f.write_str(&STANDARD.encode(&pending[..whole]))?;
            pending.drain(..whole);
        }
        f.write_str(&STANDARD.encode(pending))
    }
}

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::from_owner(bytes)
    }
}

impl From<String> for Bytes {
    fn from(text: String) -> Self {
        Self::from_owner(text)
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = if self.len() > 200 { "…" } else { "" };
        write!(f, "b\"{}\"{more}", self[..self.len().min(200)].escape_ascii())
    }
}

/// `{"base64": "…"}`. This is an enum because serde would accept a list for a struct.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoded<T> {
    Base64(T),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, or an object {\"base64\": \"…\"}")]
enum Given {
    Text(String),
    Encoded(Encoded<String>),
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Encoded::Base64(Base64(self)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Given::deserialize(deserializer)? {
            Given::Text(text) => Ok(text.into()),
            Given::Encoded(Encoded::Base64(text)) => decode(text),
        }
    }
}

fn decode<E: serde::de::Error>(mut base64: String) -> Result<Bytes, E> {
    // The `base64` command wraps its lines.
    base64.retain(|c| !c.is_ascii_whitespace());
    STANDARD
        .decode(base64)
        .map(Bytes::from)
        .map_err(|error| E::custom(format!("not standard base64: {error}")))
}

/// For `#[serde(with)]`: bytes as a bare string of base64.
pub(crate) mod base64 {
    use super::{Base64, Bytes, Deserialize, Deserializer, Serializer, decode};

    pub(crate) fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64(bytes))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        decode(String::deserialize(deserializer)?)
    }
}

/// For `#[serde(deserialize_with)]`: optional bytes from a bare string of base64.
pub(super) fn maybe_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Bytes>, D::Error> {
    Option::deserialize(deserializer)?.map(decode).transpose()
}

impl JsonSchema for Bytes {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    /// Text is taken for bytes, but bytes are always written as base64.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let base64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$";
        let encoded = json_schema!({
            "type": "object",
            "properties": {"base64": {"type": "string", "pattern": base64}},
            "required": ["base64"],
            "additionalProperties": false
        });
        if generator.contract().is_serialize() {
            encoded
        } else {
            json_schema!({"oneOf": [{"type": "string"}, encoded]})
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_in_pieces_equals_base64_of_the_whole() {
        for length in [0, 1, 2, 3, BASE64_PIECE - 1, BASE64_PIECE + 1, 3 * BASE64_PIECE + 2] {
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            assert_eq!(Bytes::from(&bytes[..]).to_base64(), STANDARD.encode(&bytes));
        }
    }
}
