//! Prepares the runtime in the background. The first time on a machine, that takes longer than clients wait for a call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuelbox::{Engine, Options, Request};
use tokio::sync::watch;

use crate::api_error::{ApiError, ErrorType};
use crate::sync::lock;

/// How far one attempt to prepare the runtime has got.
#[derive(Clone)]
enum Stage {
    Started,
    /// The standard library is ready, and the libraries for data are still being installed.
    StandardLibrary,
    Ended(fuelbox::Result<()>),
}

pub(super) struct Warmup {
    engine: Engine,
    options: Arc<Options>,
    attempt: Mutex<Option<watch::Receiver<Stage>>>,
}

/// A session keeps the image of its first turn, so every turn names the libraries that later ones are likely to need.
fn with_libraries(request: Request) -> Request {
    request.preload("pandas").preload("matplotlib")
}

fn with_standard_library(request: Request) -> Request {
    request.preload("datetime")
}

impl Warmup {
    pub(super) fn new(engine: Engine, options: Arc<Options>) -> Self {
        Self { engine, options, attempt: Mutex::default() }
    }

    /// Starts an attempt, unless one is under way or has succeeded.
    pub(super) fn start(&self) {
        self.attempt();
    }

    fn attempt(&self) -> watch::Receiver<Stage> {
        let mut slot = lock(&self.attempt);
        // A failed attempt is forgotten, so that it is tried again.
        slot.take_if(|attempt| matches!(*attempt.borrow(), Stage::Ended(Err(_))));
        slot.get_or_insert_with(|| self.spawn_attempt()).clone()
    }

    fn spawn_attempt(&self) -> watch::Receiver<Stage> {
        let (sender, attempt) = watch::channel(Stage::Started);
        let engine = self.engine.clone();
        let options = Arc::clone(&self.options);
        tokio::task::spawn_blocking(move || {
            let prepare = || {
                let whole = with_libraries(Request::default());
                if !engine.is_installed(&whole, &options) {
                    engine.prepare(&with_standard_library(Request::default()), &options)?;
                    sender.send_replace(Stage::StandardLibrary);
                }
                engine.prepare(&whole, &options)
            };
            sender.send_replace(Stage::Ended(prepare()));
        });
        attempt
    }

    pub(super) fn is_in_progress(&self) -> bool {
        lock(&self.attempt).as_ref().is_some_and(|attempt| !matches!(*attempt.borrow(), Stage::Ended(_)))
    }

    /// Waits up to `timeout` until a turn can run, and returns it with the libraries to preload. It starts an attempt
    /// if one is needed.
    ///
    /// During the first install, code that needs none of the libraries does not wait for them. A turn that only brings
    /// a file does, since the next one will probably analyse it.
    pub(super) async fn prepare(&self, turn: Request, timeout: Duration) -> Result<Request, ApiError> {
        let can_run = |stage: &Stage| match stage {
            Stage::Started => false,
            Stage::StandardLibrary => turn.files.is_empty() && self.engine.is_ready(&turn),
            Stage::Ended(_) => true,
        };
        let mut attempt = self.attempt();
        let reached = tokio::time::timeout(timeout, attempt.wait_for(can_run)).await;
        match reached.map(|stage| stage.map(|stage| stage.clone())) {
            Ok(Ok(Stage::Ended(result))) => Ok(result.map(|()| with_libraries(turn))?),
            Ok(Ok(_)) => Ok(with_standard_library(turn)),
            Ok(Err(_)) => {
                Err(ApiError::new(ErrorType::HostFault, "the install panicked; see the server's log"))
            }
            Err(_) => Err(ApiError::new(
                ErrorType::Unavailable,
                "The sandbox is still being installed, which takes about a minute and happens only once. Nothing was \
                 run: make the same call again.",
            )),
        }
    }
}
