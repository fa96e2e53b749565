//! The one place where bytes become text. `encoding_rs` does the decoding, byte order marks included.
//!
//! The manual promises three things beyond that, which are also here: gzip, UTF-16 without a byte order mark, and
//! the coding line of Python source.

#![forbid(unsafe_code)]

mod coding_line;
mod stream;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
pub use stream::{StreamDecoder, utf8_reader};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Why bytes are not text.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are not valid in their encoding.
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Malformed {
        /// The first line with a bad byte, from 1.
        line: usize,
        /// The name of the encoding.
        encoding: &'static str,
    },
    /// The bytes start with UTF-32's byte order mark, which a decoder would take for UTF-16's.
    #[error("it is saved as UTF-32; save it as UTF-8")]
    Utf32,
    /// A coding line names an encoding that is not known.
    #[error("its coding line names {0}, which is unknown; save it as UTF-8")]
    UnknownEncoding(String),
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    decode_as(bytes, unmarked_utf16(bytes).unwrap_or(UTF_8))
}

/// Decodes a program as [`decode`] does, and turns its line ends into `\n`. So a program has the same hash and the
/// same fuel however it was saved.
pub fn decode_source(bytes: &[u8]) -> Result<String, Error> {
    decode(bytes).map(|text| with_unix_line_ends(&text))
}

/// Decodes Python as [`decode_source`] does, or in the encoding that its coding line names.
pub fn decode_python_source(bytes: &[u8]) -> Result<String, Error> {
    match coding_line::find(bytes) {
        Some(name) => coding_line::decode(bytes, &name).map(|text| with_unix_line_ends(&text)),
        None => decode_source(bytes),
    }
}

/// Reads and decodes a file of settings, which may be at most `max_bytes` long.
pub fn read_settings(path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        let limit = match max_bytes >> 20 {
            0 => format!("{} KB", max_bytes >> 10),
            megabytes => format!("{megabytes} MB"),
        };
        return Err(io::Error::other(format!("it is larger than {limit}, which no file of settings is")));
    }
    decode(&bytes).map(Cow::into_owned).map_err(io::Error::other)
}

/// Text that someone else has decoded, without the byte order mark that they left at its start.
pub fn strip_bom(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// The same as [`strip_bom`], for UTF-8 that may have bad bytes in it.
pub fn strip_bom_bytes(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes)
}

/// Whether text that starts with these bytes is UTF-16.
pub fn is_utf16(start: &[u8]) -> bool {
    let marked = Encoding::for_bom(start).map(|(encoding, _)| encoding);
    marked.or_else(|| unmarked_utf16(start)).is_some_and(|encoding| encoding != UTF_8)
}

/// Recognises UTF-16 without a byte order mark by the zero byte in its first character, if that is ASCII.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=127, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Decodes in the encoding that a byte order mark names, or else in `default`.
fn decode_as<'a>(bytes: &'a [u8], default: &'static Encoding) -> Result<Cow<'a, str>, Error> {
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err(Error::Utf32);
    }
    let (text, encoding, malformed) = default.decode(bytes);
    if malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(Error::Malformed { line: valid.matches('\n').count() + 1, encoding: encoding.name() });
    }
    Ok(text)
}

fn with_unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_python_has_a_coding_line() {
        let script = b"#!/bin/sh\n# transcoding: mp3\n";
        assert_eq!(decode_source(script).unwrap().as_bytes(), script);
        assert!(matches!(decode_python_source(script), Err(Error::UnknownEncoding(name)) if name == "mp3"));
    }

    #[test]
    fn utf_16_is_known_with_and_without_its_mark() {
        for start in [&b"\xff\xfe{\0"[..], b"\xfe\xff\0{", b"{\0", b"\0{"] {
            assert!(is_utf16(start), "{start:?}");
            assert_eq!(decode(start).unwrap(), "{");
        }
        assert!(!is_utf16(b"\xef\xbb\xbf{") && !is_utf16(b"{}"));
    }
}
