//! Ctrl-C and SIGTERM cancel the running program, which still gets its outcome and its row in the metrics.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fuelbox::{Cancel, Engine};

use crate::exit_code::INTERRUPTED;
use crate::install_progress;

/// How long the command gets to exit by itself after an interrupt. It cannot while it is blocked on stdin or stdout.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// The same during an install. A run stops waiting for that at once, but loading a plugin or a session does not.
const INSTALL_GRACE_PERIOD: Duration = Duration::from_millis(250);

/// The flag that the next interrupt cancels.
static CURRENT: Mutex<Option<Cancel>> = Mutex::new(None);

fn lock_current() -> MutexGuard<'static, Option<Cancel>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns a new flag, which the next interrupt cancels. After an interrupt the process exits, unless this function
/// is called again within the grace period.
pub(crate) fn new_cancel(engine: &Engine) -> Cancel {
    let cancel = Cancel::new();
    let is_first_call = lock_current().replace(cancel.clone()).is_none();
    if is_first_call {
        let engine = engine.clone();
        // If the handler cannot be installed, an interrupt ends the process in the usual way.
        let _ = ctrlc::set_handler(move || handle_interrupt(&engine));
    }
    cancel
}

fn handle_interrupt(engine: &Engine) {
    if let Some(cancel) = lock_current().as_ref() {
        cancel.cancel();
    }
    std::thread::sleep(if install_progress::is_installing() { INSTALL_GRACE_PERIOD } else { GRACE_PERIOD });
    if lock_current().as_ref().is_some_and(Cancel::is_cancelled) {
        engine.flush();
        std::process::exit(INTERRUPTED);
    }
}
