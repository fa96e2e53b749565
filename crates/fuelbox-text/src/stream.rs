//! Text that arrives in pieces.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::unmarked_utf16;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Reads UTF-8 or UTF-16, which may be gzipped, as UTF-8 without a byte order mark. Bytes that are not valid UTF-8
/// pass through, so that the caller can say on which line they are.
pub fn utf8_reader<'a>(input: impl Read + Send + 'a) -> io::Result<Box<dyn BufRead + Send + 'a>> {
    let (mut start, mut input) = peek(input)?;
    if start == GZIP_MAGIC {
        (start, input) = peek(MultiGzDecoder::new(input))?;
    }
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(unmarked_utf16(&start))
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    Ok(Box::new(BufReader::with_capacity(16 << 10, decoded)))
}

/// Returns a stream's first two bytes, and a reader of the whole stream.
fn peek<'a>(mut input: impl Read + Send + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + Send + 'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(2).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// Decodes a program's output as it is written. A piece may end inside a character, and bytes that are not UTF-8
/// become U+FFFD.
pub struct StreamDecoder(Decoder);

impl Default for StreamDecoder {
    fn default() -> Self {
        Self(UTF_8.new_decoder_without_bom_handling())
    }
}

impl StreamDecoder {
    /// The characters that this piece completes.
    pub fn push(&mut self, piece: &[u8]) -> String {
        self.decode(piece, false)
    }

    /// Ends the stream, and returns U+FFFD if it ended inside a character. The decoder then starts afresh.
    pub fn finish(&mut self) -> String {
        std::mem::take(self).decode(&[], true)
    }

    fn decode(&mut self, piece: &[u8], last: bool) -> String {
        // With room for the worst case, the decoder takes the whole piece.
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(piece.len()).unwrap_or_default());
        let _ = self.0.decode_to_string(piece, &mut text, last);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_give_the_same_text() {
        let bytes = b"\xef\xbb\xbfa\xe2\x82\xac\xff\xf0\x9f\x98\x80\xe2\x82";
        for size in 1..=bytes.len() {
            let mut decoder = StreamDecoder::default();
            let text: String = bytes.chunks(size).map(|piece| decoder.push(piece)).collect();
            assert_eq!(text + &decoder.finish(), String::from_utf8_lossy(bytes));
        }
    }

    #[test]
    fn a_reader_drops_the_mark_and_keeps_bad_bytes() {
        for (saved, wanted) in [
            (&b"\xef\xbb\xbfa\xff"[..], &b"a\xff"[..]),
            (b"\xff\xfea\0b\0", b"ab"),
            (b"\xfe\xff\0a\0b", b"ab"),
            (b"a\0b\0", b"ab"),
            (b"1", b"1"),
            (b"", b""),
        ] {
            let mut read = Vec::new();
            utf8_reader(saved).unwrap().read_to_end(&mut read).unwrap();
            assert_eq!(read, wanted);
        }
    }
}
