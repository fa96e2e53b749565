//! Prepares the runtime in the background. The first time on a machine, that takes longer than clients wait for a call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuelbox::{Engine, Options, Request, SessionDefaults};
use tokio::sync::watch;

use crate::api_error::{ApiError, ErrorType};
use crate::sync::lock;

/// Watches one attempt to prepare the runtime. The value is `None` until the attempt has ended.
type Attempt = watch::Receiver<Option<fuelbox::Result<()>>>;

pub(super) struct Warmup {
    engine: Engine,
    options: Arc<Options>,
    attempt: Mutex<Option<Attempt>>,
}

/// The defaults of every MCP session. They preload the libraries, because a session keeps the image of its first turn.
pub(super) fn session_defaults() -> SessionDefaults {
    let mut defaults = SessionDefaults::default();
    defaults.preload = first_turn().preload;
    defaults
}

/// A request that needs the same image as an MCP session.
fn first_turn() -> Request {
    Request::default().preload("pandas").preload("matplotlib")
}

impl Warmup {
    pub(super) fn new(engine: Engine, options: Arc<Options>) -> Self {
        Self { engine, options, attempt: Mutex::default() }
    }

    /// Starts an attempt, unless one is under way or has succeeded.
    pub(super) fn start(&self) -> Attempt {
        let mut slot = lock(&self.attempt);
        // A failed attempt is forgotten, so that it is tried again.
        slot.take_if(|attempt| matches!(*attempt.borrow(), Some(Err(_))));
        slot.get_or_insert_with(|| self.spawn_attempt()).clone()
    }

    fn spawn_attempt(&self) -> Attempt {
        let (sender, attempt) = watch::channel(None);
        let engine = self.engine.clone();
        let options = Arc::clone(&self.options);
        tokio::task::spawn_blocking(move || sender.send(Some(engine.prepare(&first_turn(), &options))));
        attempt
    }

    pub(super) fn is_in_progress(&self) -> bool {
        lock(&self.attempt).as_ref().is_some_and(|attempt| attempt.borrow().is_none())
    }

    /// Waits up to `timeout` for the runtime to be ready, and starts an attempt if one is needed.
    pub(super) async fn wait(&self, timeout: Duration) -> Result<(), ApiError> {
        let mut attempt = self.start();
        match tokio::time::timeout(timeout, attempt.wait_for(Option::is_some)).await {
            Ok(Ok(ended)) => ended.clone().unwrap_or(Ok(())).map_err(ApiError::from),
            Ok(Err(_)) => {
                Err(ApiError::new(ErrorType::HostFault, "the install panicked; see the server's log"))
            }
            Err(_) => Err(ApiError::new(
                ErrorType::Unavailable,
                "The sandbox is still being installed, which takes a few minutes and happens only once. Nothing was \
                 run: make the same call again.",
            )),
        }
    }
}
