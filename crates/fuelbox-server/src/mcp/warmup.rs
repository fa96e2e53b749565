//! Gets the runtime ready in the background. On a machine's first start that takes longer than clients wait.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fuelbox::{Engine, Options, Request};
use tokio::sync::watch;

use crate::lock;
use crate::refusal::{Kind, Refusal};

/// Nothing until the attempt has ended.
type Attempt = watch::Receiver<Option<fuelbox::Result<()>>>;

pub(super) struct Warmup {
    engine: Engine,
    options: Arc<Options>,
    attempt: Mutex<Option<Attempt>>,
}

/// What every conversation starts from, since later turns cannot change the image.
pub(super) fn first_turn() -> Request {
    let mut request = Request::default();
    request.preload = vec!["pandas".to_owned(), "matplotlib".to_owned()];
    request
}

impl Warmup {
    pub(super) fn new(engine: Engine, options: Arc<Options>) -> Self {
        Self { engine, options, attempt: Mutex::default() }
    }

    /// Starts an attempt, unless one is under way or has succeeded.
    pub(super) fn start(&self) -> Attempt {
        let mut slot = lock(&self.attempt);
        slot.take_if(|attempt| matches!(*attempt.borrow(), Some(Err(_))));
        let begin = || {
            let ((sender, attempt), engine, options) =
                (watch::channel(None), self.engine.clone(), Arc::clone(&self.options));
            tokio::task::spawn_blocking(move || sender.send(Some(engine.prepare(&first_turn(), &options))));
            attempt
        };
        slot.get_or_insert_with(begin).clone()
    }

    pub(super) fn is_under_way(&self) -> bool {
        lock(&self.attempt).as_ref().is_some_and(|attempt| attempt.borrow().is_none())
    }

    pub(super) async fn wait(&self, patience: Duration) -> Result<(), Refusal> {
        let mut attempt = self.start();
        match tokio::time::timeout(patience, attempt.wait_for(Option::is_some)).await {
            Ok(Ok(ended)) => ended.clone().unwrap_or(Ok(())).map_err(Refusal::from),
            Ok(Err(_)) => Err(Kind::HostFault.because("the install panicked; see the server's log")),
            Err(_) => Err(Kind::Unavailable.because(
                "The sandbox is still being installed, which takes a few minutes and happens only once. Nothing was \
                 run: make the same call again.",
            )),
        }
    }
}
