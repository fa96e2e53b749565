//! Captures what the crate logs, from any thread.

use std::io::{self, Write};
use std::sync::{Mutex, Once};

static TEXT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        TEXT.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Log(());

impl Log {
    pub(crate) fn capture() -> Self {
        static START: Once = Once::new();
        START.call_once(|| {
            tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(|| LogWriter).init();
        });
        Self(())
    }

    /// Returns the warnings that contain `mark`. All tests share the log, so `mark` must be unique to the
    /// caller.
    pub(crate) fn warnings(&self, mark: &str) -> Vec<String> {
        self.text()
            .lines()
            .filter(|line| line.contains("WARN") && line.contains(mark))
            .map(Into::into)
            .collect()
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&TEXT.lock().unwrap()).into_owned()
    }
}
