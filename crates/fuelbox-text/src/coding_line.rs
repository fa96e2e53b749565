//! The comment in which Python source names its encoding, such as `# -*- coding: latin-1 -*-` (PEP 263).

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::{Error, decode_as};

/// The name in the coding line, in lower case. It counts only on the first two lines, and before any code.
pub(crate) fn find(source: &[u8]) -> Option<String> {
    let first_lines = source.split(|&byte| byte == b'\n').take(2).map(String::from_utf8_lossy);
    let mut comments = first_lines.take_while(|line| line.trim().is_empty() || line.trim().starts_with('#'));
    comments.find_map(|comment| {
        let after_key = comment.split("coding").skip(1).find_map(|rest| rest.strip_prefix([':', '=']))?;
        let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c);
        let name = after_key.trim_start().split(ends_name).next()?;
        (!name.is_empty()).then(|| name.to_ascii_lowercase().replace('_', "-"))
    })
}

/// Decodes `source` in the encoding that Python knows by this name.
pub(crate) fn decode<'a>(source: &'a [u8], name: &str) -> Result<Cow<'a, str>, Error> {
    // encoding_rs has the web's labels, which differ from Python's names for these.
    let label = match name.replace('-', "").as_str() {
        // On the web, this label means Windows-1252.
        "latin1" | "latin" | "l1" | "iso88591" => return Ok(encoding_rs::mem::decode_latin1(source)),
        utf8 if utf8.starts_with("utf8") || utf8 == "ascii" => "utf-8",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin9" => "l9",
        "macroman" => "macintosh",
        _ => name,
    };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes())
        .or_else(|| Encoding::for_label_no_replacement(label.replace('-', "").as_bytes()))
        .ok_or_else(|| Error::UnknownEncoding(name.to_owned()))?;
    decode_as(source, encoding)
}
