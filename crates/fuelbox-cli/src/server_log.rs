//! The log of `fuelbox serve`, on stderr. Each line is a JSON object, or `key=value` text if stderr is a terminal.
//!
//! Lines go into a buffer that a background thread writes out, so a stalled reader of stderr cannot block the server.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fuelbox::Progress;
use tracing_subscriber::EnvFilter;

/// New lines are dropped while the buffer holds this many bytes.
const MAX_BUFFERED_BYTES: usize = 8 << 20;
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
const FINAL_FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

static BUFFER: Mutex<LogBuffer> = Mutex::new(LogBuffer::EMPTY);

struct LogBuffer {
    bytes: Vec<u8>,
    dropped_lines: u64,
}

impl LogBuffer {
    const EMPTY: Self = Self { bytes: Vec::new(), dropped_lines: 0 };
}

fn lock_buffer() -> MutexGuard<'static, LogBuffer> {
    BUFFER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Appends to the buffer. The subscriber passes one whole line to each `write`.
struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut buffer = lock_buffer();
        if buffer.bytes.len() < MAX_BUFFERED_BYTES {
            buffer.bytes.extend_from_slice(line);
        } else {
            buffer.dropped_lines += 1;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Dropping this guard writes out the buffered lines. It waits at most [`FINAL_FLUSH_TIMEOUT`] for that.
pub(crate) struct FlushGuard {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Drop for FlushGuard {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.stopped.recv_timeout(FINAL_FLUSH_TIMEOUT);
    }
}

/// Installs the `tracing` subscriber, and starts the thread that writes the log.
pub(crate) fn start() -> FlushGuard {
    // The MCP library is silenced by default, because its log lines quote session ids, which are secrets.
    let filter = EnvFilter::try_from_env("FUELBOX_LOG").unwrap_or_else(|_| EnvFilter::new("info,rmcp=off"));
    let logger =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| LogWriter).with_target(false);
    let _ = if io::stderr().is_terminal() {
        logger.with_ansi(false).try_init()
    } else {
        logger.json().flatten_event(true).with_span_list(false).try_init()
    };
    let (stop, stop_receiver) = mpsc::channel();
    let (stopped_sender, stopped) = mpsc::channel();
    std::thread::spawn(move || {
        while stop_receiver.recv_timeout(FLUSH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            flush_buffer();
        }
        flush_buffer();
        stopped_sender.send(())
    });
    FlushGuard { stop, stopped }
}

fn flush_buffer() {
    let LogBuffer { bytes, dropped_lines } = std::mem::replace(&mut *lock_buffer(), LogBuffer::EMPTY);
    if dropped_lines > 0 {
        tracing::warn!(lines = dropped_lines, "log lines were dropped, because stderr was not being read");
    }
    if !bytes.is_empty() {
        let _ = io::stderr().write_all(&bytes);
    }
}

/// Logs the start of each step of an install.
pub(crate) fn log_progress(progress: &Progress) {
    if let Progress::Started { step, estimate, .. } = progress {
        tracing::info!(step, estimate_s = estimate.map(|time| time.as_secs()), "installing");
    }
}
