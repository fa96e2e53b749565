//! Checks JSON as it streams past and writes it out again, without building a tree.

use std::fmt;

use serde::Serialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::meter::{Error, Meter, read_whole};

/// Appends the base64 of the buffer with this index.
pub type Buffers<'a> = &'a mut dyn FnMut(u64, &mut Vec<u8>);

/// Returns a document on one line, as serde_json would write it.
///
/// With `buffers`, each `{"$fuelbox": "bytes", "buffer": INDEX}` gets a `base64` in place of its `buffer`.
pub fn compact(json: &[u8], meter: &mut Meter, buffers: Option<Buffers>) -> Result<String, Error> {
    let mut writer = TextWriter { text: Vec::with_capacity(json.len()), meter, buffers };
    read_whole(json, &mut writer).map_err(|error| writer.meter.explain(error))?;
    String::from_utf8(writer.text).map_err(|error| Error::Malformed(de::Error::custom(error)))
}

struct TextWriter<'m, 'a, 'b> {
    text: Vec<u8>,
    meter: &'m mut Meter<'a>,
    buffers: Option<Buffers<'b>>,
}

impl TextWriter<'_, '_, '_> {
    fn scalar<E: de::Error>(&mut self, scalar: impl Serialize) -> Result<(), E> {
        self.meter.count(1)?;
        serde_json::to_writer(&mut self.text, &scalar).map_err(E::custom)
    }

    fn open<E: de::Error>(&mut self, bracket: u8) -> Result<(), E> {
        self.text.push(bracket);
        self.meter.enter()
    }

    /// Every item is followed by a comma, so the bracket takes the place of the last one.
    fn close(&mut self, bracket: u8) {
        self.meter.leave();
        self.text.pop_if(|last| *last == b',');
        self.text.push(bracket);
    }

    /// If the entry that was written from `start` on is `"buffer":INDEX`, replaces it with that buffer's data.
    fn inline_buffer(&mut self, start: usize) {
        let Some(buffers) = &mut self.buffers else { return };
        let Some(index) = self.text[start..].strip_prefix(br#""buffer":"#) else { return };
        let index = serde_json::from_slice(index).unwrap_or(u64::MAX);
        self.text.truncate(start);
        self.text.extend_from_slice(br#""base64":""#);
        buffers(index, &mut self.text);
        self.text.push(b'"');
    }
}

impl<'de> DeserializeSeed<'de> for &mut TextWriter<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E: de::Error>(self, scalar: $kind) -> Result<(), E> {
            self.scalar(scalar)
        })*
    };
}

impl<'de> Visitor<'de> for &mut TextWriter<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        self.open(b'[')?;
        while input.next_element_seed(&mut *self)?.is_some() {
            self.text.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        self.open(b'{')?;
        let mut is_bytes = false;
        let mut start = self.text.len();
        while input.next_key_seed(&mut *self)?.is_some() {
            self.text.push(b':');
            input.next_value_seed(&mut *self)?;
            is_bytes |= self.text[start..] == *br#""$fuelbox":"bytes""#;
            if is_bytes {
                self.inline_buffer(start);
            }
            self.text.push(b',');
            start = self.text.len();
        }
        self.close(b'}');
        Ok(())
    }
}
