//! Deserializes a JSON value, with errors that name the key at fault and, for an unknown key, the nearest known one.
//!
//! serde_json's own error is only text. This module has a deserializer whose error keeps serde's cases apart.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_json::Value;

use super::{FieldError, shorten, suggest};

pub(crate) fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(ValueDeserializer(value)).map_err(|error| {
        let at_top = error.path().iter().next().is_none();
        let path = shorten(&error.path().to_string()).into_owned();
        let (key, message) = match error.into_inner() {
            Problem::UnknownKey { advice } => (Some(path.clone()), format!("unknown key `{path}`; {advice}")),
            missing @ Problem::MissingKey(key) if at_top => (Some(key.to_owned()), missing.to_string()),
            other if at_top => (None, other.to_string()),
            other => (Some(path.clone()), format!("`{path}`: {other}")),
        };
        FieldError { key, message: shorten(&message).into_owned() }
    })
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("unknown key; {advice}")]
    UnknownKey { advice: String },
    #[error("missing key `{0}`")]
    MissingKey(&'static str),
    #[error("{0}")]
    Other(String),
}

impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownKey { advice: suggest(key, known.iter().copied()) }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        // serde_json uses JSON's words, such as "null".
        Self::custom(serde_json::Error::invalid_type(found, expected))
    }
}

struct ValueDeserializer(Value);

impl IntoDeserializer<'_, Problem> for ValueDeserializer {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'de>(
    object: serde_json::Map<String, Value>,
) -> MapDeserializer<'de, impl Iterator<Item = (String, ValueDeserializer)>, Problem> {
    MapDeserializer::new(object.into_iter().map(|(key, value)| (key, ValueDeserializer(value))))
}

impl<'de> Deserializer<'de> for ValueDeserializer {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor),
            Value::Object(object) => entries(object).deserialize_any(visitor),
            scalar => scalar.deserialize_any(visitor).map_err(de::Error::custom),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// Refuses a list, which serde would read as the struct's fields in order.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        if self.0.is_array() {
            return Err(de::Error::invalid_type(Unexpected::Seq, &visitor));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0 {
            Value::String(variant) => visitor.visit_enum(variant.into_deserializer()),
            Value::Object(object) => visitor.visit_enum(MapAccessDeserializer::new(entries(object))),
            other => Self(other).deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}
