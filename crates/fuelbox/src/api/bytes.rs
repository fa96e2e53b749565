//! Binary data in requests and outcomes.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ::base64::Engine as _;
use ::base64::engine::general_purpose::STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// Bytes that are cheap to clone. In JSON they are read from text or from `{"base64": "…"}`, and written as the latter.
#[derive(Clone, Default)]
pub struct Bytes(Option<Arc<dyn AsRef<[u8]> + Send + Sync>>);

impl Bytes {
    /// Shares the bytes of `owner`, without copying them.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(owner)))
    }

    /// The bytes in standard base64.
    pub fn to_base64(&self) -> String {
        STANDARD.encode(&**self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_deref().map_or(&[], AsRef::as_ref)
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
enum Encoded {
    Base64(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, or an object {\"base64\": \"…\"}")]
enum Given {
    Text(String),
    Encoded(Encoded),
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Encoded::Base64(self.to_base64()).serialize(serializer)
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
    use super::{Bytes, Deserialize, Deserializer, Serializer, decode};

    pub(crate) fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&bytes.to_base64())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        decode(String::deserialize(deserializer)?)
    }
}

/// For `#[serde(with)]`: optional bytes as a bare string of base64.
pub(crate) mod maybe_base64 {
    use super::{Bytes, Deserialize, Deserializer, Serialize, Serializer, decode};

    pub(crate) fn serialize<S: Serializer>(bytes: &Option<Bytes>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(Bytes::to_base64).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Bytes>, D::Error> {
        Option::deserialize(deserializer)?.map(decode).transpose()
    }
}

impl JsonSchema for Bytes {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let base64 = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$";
        json_schema!({"oneOf": [
            {"type": "string"},
            {
                "type": "object",
                "properties": {"base64": {"type": "string", "pattern": base64}},
                "required": ["base64"],
                "additionalProperties": false
            }
        ]})
    }
}

/// Replaces each reference to a buffer with its base64. Only the first reference to a buffer gets its bytes; otherwise
/// a short result could expand to a million copies.
pub(crate) fn inline_buffers(value: &mut Value, buffers: &mut [Bytes]) {
    match value {
        Value::Object(keys) if keys.get("$fuelbox").is_some_and(|kind| kind == "bytes") => {
            if let Some(index) = keys.shift_remove("buffer") {
                let buffer =
                    index.as_u64().and_then(|index| buffers.get_mut(index as usize)).map(std::mem::take);
                keys.insert("base64".to_owned(), buffer.unwrap_or_default().to_base64().into());
            }
        }
        Value::Object(keys) => keys.values_mut().for_each(|item| inline_buffers(item, buffers)),
        Value::Array(items) => items.iter_mut().for_each(|item| inline_buffers(item, buffers)),
        _ => {}
    }
}
