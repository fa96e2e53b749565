//! Runs from async code.

use fuelbox_wasi::Cancel;

use crate::api::Control;
use crate::util::{Error, Result};

/// Does `work` on one of tokio's blocking threads, in the caller's tracing span. Dropping the future cancels the
/// control that `work` gets.
pub(crate) async fn spawn_run<T: Send + 'static>(
    mut control: Control,
    work: impl FnOnce(Control) -> Result<T> + Send + 'static,
) -> Result<T> {
    control.cancel = control.cancel.child();
    let _guard = CancelOnDrop(control.cancel.clone());
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(|| work(control))).await.map_err(Error::host_fault)?
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
