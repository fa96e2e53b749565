//! A Windows console deals in text, where a Unix terminal takes any bytes. These make it behave like one.

use std::io::{self, BufRead, IsTerminal, Read, Write};

/// A stream that never fails for what is written to it. Files and pipes get the bytes as they are.
pub(crate) fn for_any_bytes(stream: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
    if cfg!(windows) && stream.is_terminal() {
        Box::new(Text { console: stream, pending: Vec::new() })
    } else {
        Box::new(stream)
    }
}

/// What is typed. Only the standard library's own reader decodes it on Windows.
pub(crate) fn keyboard() -> Box<dyn Read + Send> {
    if cfg!(windows) { Box::new(Lines(io::Cursor::default())) } else { Box::new(io::stdin()) }
}

/// Passes on whole characters, with U+FFFD for bytes that are not UTF-8.
struct Text<W> {
    console: W,
    /// The start of a character whose end has not been written yet.
    pending: Vec<u8>,
}

impl<W: Write> Write for Text<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        let last = self.pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let whole = self.pending.len() - if unfinished { last.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.pending[..whole]).into_owned();
        self.pending.drain(..whole);
        self.console.write_all(text.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.console.flush()
    }
}

/// The console's lines, ending in `\n` and not in `\r\n`.
struct Lines(io::Cursor<Vec<u8>>);

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.fill_buf()?.is_empty() {
            let mut line = String::new();
            io::stdin().read_line(&mut line)?;
            self.0 = io::Cursor::new(line.replace("\r\n", "\n").into_bytes());
        }
        self.0.read(buffer)
    }
}
