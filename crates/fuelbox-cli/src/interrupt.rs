//! Ctrl-C and SIGTERM stop the program, which then still gets its outcome and its row in the metrics.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use fuelbox::{Cancel, Engine};

use crate::{INTERRUPTED, progress};

/// How long the command gets to end by itself, which it cannot while it waits for input or for a reader.
const GRACE: Duration = Duration::from_secs(2);

static CURRENT: Mutex<Option<Cancel>> = Mutex::new(None);

/// A flag that the next interrupt cancels. If another flag has not taken its place soon after, the process exits.
pub(crate) fn watch(engine: &Engine) -> Cancel {
    let current = || CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    let (cancel, engine) = (Cancel::new(), engine.clone());
    if current().replace(cancel.clone()).is_none() {
        // Without a handler, an interrupt ends the process as usual.
        let _ = ctrlc::set_handler(move || {
            current().iter().for_each(Cancel::cancel);
            if !progress::installing() {
                std::thread::sleep(GRACE);
            }
            if current().iter().any(Cancel::is_cancelled) {
                engine.flush();
                std::process::exit(INTERRUPTED);
            }
        });
    }
    cancel
}
