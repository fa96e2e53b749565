//! The log of `serve`: a JSON object a line on stderr, or `key=value` text where that is a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fuelbox::Progress;
use tracing_subscriber::EnvFilter;

/// Lines wait here, so that a reader that has stopped cannot stop the server. Beyond this they are dropped.
const MAX_WAITING_BYTES: usize = 8 << 20;
const INTERVAL: Duration = Duration::from_millis(50);

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { bytes: Vec::new(), dropped: 0 });

struct Backlog {
    bytes: Vec<u8>,
    dropped: u64,
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes a whole line with each write.
struct Lines;

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut backlog = backlog();
        if backlog.bytes.len() < MAX_WAITING_BYTES {
            backlog.bytes.extend_from_slice(line);
        } else {
            backlog.dropped += 1;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Dropping it writes the lines that wait, unless that takes over two seconds.
pub(crate) struct Logs {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Drop for Logs {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.stopped.recv_timeout(Duration::from_secs(2));
    }
}

pub(crate) fn start() -> Logs {
    // The MCP library's own lines quote session ids, which are secrets.
    let filter = EnvFilter::try_from_env("FUELBOX_LOG").unwrap_or_else(|_| EnvFilter::new("info,rmcp=off"));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| Lines).with_target(false);
    let _ = match io::stderr().is_terminal() {
        true => logger.with_ansi(false).try_init(),
        false => logger.json().flatten_event(true).with_span_list(false).try_init(),
    };
    let ((stop, stopping), (done, stopped)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        while stopping.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            write_backlog();
        }
        write_backlog();
        done.send(())
    });
    Logs { stop, stopped }
}

fn write_backlog() {
    let waiting = std::mem::replace(&mut *backlog(), Backlog { bytes: Vec::new(), dropped: 0 });
    if waiting.dropped > 0 {
        tracing::warn!(lines = waiting.dropped, "log lines were dropped, because stderr was not being read");
    }
    if !waiting.bytes.is_empty() {
        let _ = io::stderr().write_all(&waiting.bytes);
    }
}

pub(crate) fn progress(progress: &Progress) {
    if let Progress::Started { step, estimate, .. } = progress {
        tracing::info!(step, estimate_s = estimate.map(|time| time.as_secs()), "installing");
    }
}
