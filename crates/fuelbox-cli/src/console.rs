//! Adapters that make a Windows console, which handles only text, behave like a Unix terminal, which takes any bytes.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use fuelbox_text::StreamDecoder;

/// Wraps a stream so that writing invalid UTF-8 to it never fails. Files and pipes get the bytes unchanged.
pub(crate) fn lossy_writer(stream: impl Write + IsTerminal + Send + 'static) -> Box<dyn Write + Send> {
    if cfg!(windows) && stream.is_terminal() {
        Box::new(ConsoleWriter { console: stream, decoder: StreamDecoder::default() })
    } else {
        Box::new(stream)
    }
}

/// Returns a reader of what the user types. On Windows it must go through `io::stdin`, which alone converts the
/// console's input to UTF-8.
pub(crate) fn stdin_reader() -> Box<dyn Read + Send> {
    if cfg!(windows) { Box::new(ConsoleReader::default()) } else { Box::new(io::stdin()) }
}

/// Writes only whole characters to the console, and replaces bytes that are not UTF-8 with U+FFFD.
struct ConsoleWriter<W> {
    console: W,
    decoder: StreamDecoder,
}

impl<W: Write> Write for ConsoleWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.console.write_all(self.decoder.push(bytes).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.console.flush()
    }
}

/// Reads the console line by line, and turns each `\r\n` into `\n`.
#[derive(Default)]
struct ConsoleReader {
    line: io::Cursor<Vec<u8>>,
}

impl Read for ConsoleReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut line = String::new();
            io::stdin().read_line(&mut line)?;
            self.line = io::Cursor::new(line.replace("\r\n", "\n").into_bytes());
        }
        self.line.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_console_gets_only_whole_characters() {
        let mut writer = ConsoleWriter { console: Vec::new(), decoder: StreamDecoder::default() };
        writer.write_all(b"a\xe2\x82").unwrap();
        assert_eq!(writer.console, b"a");
        writer.write_all(b"\xac\xff").unwrap();
        assert_eq!(writer.console, "a€\u{fffd}".as_bytes());
    }
}
