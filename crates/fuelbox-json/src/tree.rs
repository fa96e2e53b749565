//! Parses JSON into a tree that has no spare capacity.
//!
//! serde_json's own reader leaves room to grow in every list and object, which takes up to four times the memory.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::meter::{Error, Meter, read_whole};

/// About the most that [`parse`] allocates for a node, apart from the text of its strings.
pub const BYTES_PER_NODE: usize = 80;

/// Parses a document.
pub fn parse(json: &[u8], meter: &mut Meter) -> Result<Value, Error> {
    read_whole(json, TreeReader(meter)).map_err(|error| meter.explain(error))
}

struct TreeReader<'m, 'a>(&'m mut Meter<'a>);

impl<'de> DeserializeSeed<'de> for TreeReader<'_, '_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E: de::Error>(self, scalar: $kind) -> Result<Value, E> {
            self.0.count(1).map(|()| scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for TreeReader<'_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.0.count(1).map(|()| Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        self.0.enter()?;
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(TreeReader(self.0))? {
            push(&mut items, item);
        }
        self.0.leave();
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        self.0.enter()?;
        let mut entries = Vec::new();
        while let Some(key) = input.next_key::<String>()? {
            self.0.count(1)?;
            push(&mut entries, (key, input.next_value_seed(TreeReader(self.0))?));
        }
        self.0.leave();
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
