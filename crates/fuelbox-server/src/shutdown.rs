//! The handle that tells a server to stop.

use tokio_util::sync::CancellationToken;

/// Stops a server, gracefully or at once. All clones of a handle control the same server.
#[derive(Debug, Clone)]
pub struct Shutdown {
    pub(crate) draining: CancellationToken,
    pub(crate) cancelling: CancellationToken,
}

impl Shutdown {
    /// Creates a handle on which no stop has been requested.
    pub fn new() -> Self {
        let cancelling = CancellationToken::new();
        Self { draining: cancelling.child_token(), cancelling }
    }

    /// Makes the server refuse new requests. Those in flight get [`Config::drain`](crate::Config::drain) to finish.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// Makes the server refuse new requests, and ends those in flight with the status `CANCELLED`.
    pub fn cancel(&self) {
        self.cancelling.cancel();
    }
}

impl Default for Shutdown {
    fn default() -> Self {
        Self::new()
    }
}
