//! Telling a server to stop.

use tokio_util::sync::CancellationToken;

/// Stops a server, gently or at once. Clones share it.
#[derive(Debug, Clone)]
pub struct Shutdown {
    pub(crate) draining: CancellationToken,
    pub(crate) cancelling: CancellationToken,
}

impl Shutdown {
    /// One that has not been asked to stop.
    pub fn new() -> Self {
        let cancelling = CancellationToken::new();
        Self { draining: cancelling.child_token(), cancelling }
    }

    /// Takes no new work, and gives what has been accepted [`Config::drain`](crate::Config::drain) to finish.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// Takes no new work, and ends what has been accepted as `CANCELLED`.
    pub fn cancel(&self) {
        self.cancelling.cancel();
    }
}

impl Default for Shutdown {
    fn default() -> Self {
        Self::new()
    }
}
