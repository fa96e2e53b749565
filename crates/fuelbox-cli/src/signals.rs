//! Runs a server until Ctrl-C or SIGTERM.

use std::io;

use anyhow::{Context, Result};
use fuelbox_server::Shutdown;

/// Runs `server` until it returns. The first signal asks it to drain, and the second to cancel what still runs.
pub(crate) fn serve<F: Future<Output = Result<()>>>(server: impl FnOnce(Shutdown) -> F) -> Result<i32> {
    // Programs run on threads of their own. Tokio's workers only do I/O, so one for every four cores is enough.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.context("cannot start the server's threads")?;
    let result = runtime.block_on(async {
        let shutdown = Shutdown::new();
        let signals = Signals::new().context("cannot handle signals")?;
        tokio::spawn(forward_signals(signals, shutdown.clone()));
        server(shutdown).await
    });
    // Do not wait for blocking tasks: one may be reading stdin or installing, and neither can be interrupted.
    runtime.shutdown_background();
    result.map(|()| 0)
}

async fn forward_signals(mut signals: Signals, shutdown: Shutdown) {
    signals.next().await;
    shutdown.drain();
    signals.next().await;
    shutdown.cancel();
}

#[cfg(unix)]
struct Signals(tokio::signal::unix::Signal, tokio::signal::unix::Signal);
#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak);

impl Signals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
