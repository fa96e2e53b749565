//! Parses the JSON values that a guest sends, into trees that take at most 40 times the size of the text.
//!
//! serde_json's own reader leaves room to grow in every list, so that `[[[…]]]` takes 150 times its size.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The runners never nest values this deep, and serde_json can still read an outcome that holds such a value.
const MAX_DEPTH: u8 = 120;

/// A JSON value from a guest.
#[derive(serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct GuestValue(#[serde(deserialize_with = "value")] pub(crate) Value);

fn value<'de, D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
    Reader { depth: 0 }.deserialize(input)
}

/// For `#[serde(deserialize_with)]`.
pub(crate) fn list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Value>, D::Error> {
    match value(input)? {
        Value::Array(items) => Ok(items),
        _ => Err(Error::custom("expected a list")),
    }
}

/// For `#[serde(deserialize_with)]`.
pub(crate) fn object<'de, D: Deserializer<'de>>(input: D) -> Result<Map<String, Value>, D::Error> {
    match value(input)? {
        Value::Object(keys) => Ok(keys),
        _ => Err(Error::custom("expected an object")),
    }
}

#[derive(Clone, Copy)]
struct Reader {
    depth: u8,
}

impl Reader {
    fn inner<E: Error>(self) -> Result<Self, E> {
        let inner = Self { depth: self.depth + 1 };
        if inner.depth <= MAX_DEPTH { Ok(inner) } else { Err(E::custom("it is nested too deep")) }
    }
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, scalar: $kind) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let (inner, mut items) = (self.inner()?, Vec::new());
        while let Some(item) = input.next_element_seed(inner)? {
            push(&mut items, item);
        }
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let (inner, mut entries) = (self.inner()?, Vec::new());
        while let Some(key) = input.next_key::<String>()? {
            push(&mut entries, (key, input.next_value_seed(inner)?));
        }
        let mut keys = Map::with_capacity(entries.len());
        keys.extend(entries);
        Ok(Value::Object(keys))
    }
}

/// Grows a short list one item at a time. Shrinking it later would free a block too small for the allocator to reuse.
fn push<T>(items: &mut Vec<T>, item: T) {
    if items.len() < 4 {
        items.reserve_exact(1);
    }
    items.push(item);
}
