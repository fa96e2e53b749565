//! Text files as people save them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

const GZIP: &[u8] = b"\x1f\x8b";

pub(crate) const BOM: char = '\u{feff}';

/// The encoding that a text's first bytes show: by a byte order mark, or by the zero byte in a UTF-16 letter.
fn sniff(start: &[u8]) -> Option<&'static Encoding> {
    match (Encoding::for_bom(start), start) {
        (Some((encoding, _)), _) => Some(encoding),
        (None, [1..=127, 0, ..]) => Some(UTF_16LE),
        (None, [0, 1..=127, ..]) => Some(UTF_16BE),
        _ => None,
    }
}

fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String, String> {
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err("it is saved as UTF-32; save it as UTF-8".to_owned());
    }
    let (text, malformed) = encoding.decode_with_bom_removal(bytes);
    if malformed {
        let line =
            text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().matches('\n').count() + 1;
        return Err(format!("line {line} is not valid {}; save the file as UTF-8", encoding.name()));
    }
    Ok(text.into_owned())
}

/// The text of a small file of settings.
pub(crate) fn read_settings(path: &Path) -> Result<String, String> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > MAX_BYTES {
        return Err("it is longer than 1 MB, which no file of settings is".to_owned());
    }
    decode_unicode(&bytes)
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub(crate) fn decode_unicode(bytes: &[u8]) -> Result<String, String> {
    decode(bytes, sniff(bytes).unwrap_or(UTF_8))
}

/// The source in a Python file's bytes: UTF-8 or UTF-16 with or without a byte order mark, or the encoding that its
/// `coding:` line names. Line ends become `\n`, so a program has one hash and one fuel however it was saved.
pub fn decode_source(bytes: &[u8]) -> Result<String> {
    let text = match (sniff(bytes), coding_line(bytes)) {
        (None, Some(name)) => decode_declared(bytes, &name),
        (found, _) => decode(bytes, found.unwrap_or(UTF_8)),
    };
    Ok(text.map_err(Error::request)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The name in a comment such as `# -*- coding: latin-1 -*-` on one of the first two lines (PEP 263).
fn coding_line(bytes: &[u8]) -> Option<String> {
    let lines = bytes.split(|&byte| byte == b'\n').take(2).map(String::from_utf8_lossy);
    lines.take_while(|line| line.trim().is_empty() || line.trim().starts_with('#')).find_map(|line| {
        let rest = line.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?.trim_start();
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
        (!name.is_empty()).then(|| name.to_ascii_lowercase().replace('_', "-"))
    })
}

fn decode_declared(bytes: &[u8], name: &str) -> Result<String, String> {
    // Python's names, where the web's standard has others. There, "latin1" means Windows-1252.
    let label = match name.replace('-', "").as_str() {
        "latin1" | "latin" | "l1" | "iso88591" => {
            return Ok(encoding_rs::mem::decode_latin1(bytes).into_owned());
        }
        utf8 if utf8.starts_with("utf8") || utf8 == "ascii" => "utf-8",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin9" => "l9",
        "macroman" => "macintosh",
        _ => name,
    };
    let labels = [label.to_owned(), label.replace('-', "")];
    let encoding = labels.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    decode(
        bytes,
        encoding
            .ok_or_else(|| format!("its coding line names {name}, which is unknown; save it as UTF-8"))?,
    )
}

/// Reads a stream of UTF-8 or UTF-16, which may be gzipped, as UTF-8. Bytes that are not valid UTF-8 pass through.
pub(crate) fn utf8_reader<'a>(input: impl Read + Send + 'a) -> io::Result<Box<dyn BufRead + Send + 'a>> {
    let (mut start, mut input) = peek(input)?;
    if start == GZIP {
        (start, input) = peek(MultiGzDecoder::new(input))?;
    }
    if let Some(encoding) = sniff(&start) {
        input = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(input));
    }
    Ok(Box::new(BufReader::with_capacity(16 << 10, input)))
}

/// A stream's first two bytes, and the whole stream.
fn peek<'a>(mut input: impl Read + Send + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + Send + 'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(2).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}
