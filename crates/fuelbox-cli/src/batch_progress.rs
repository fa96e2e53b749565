//! The progress bar of a batch, which also counts the outcomes by status.

use std::io::{self, IsTerminal};
use std::sync::Once;
use std::time::Duration;

use fuelbox::{Batch, BatchSummary};
use indicatif::{ProgressBar, ProgressStyle};

/// A progress bar on stderr, shown only if that is a terminal. Dropping it clears the bar.
pub(crate) struct BatchProgress(ProgressBar);

/// Formats the counts by status, as in `3 SUCCESS, 1 TIMEOUT`.
pub(crate) fn format_counts(summary: &BatchSummary) -> String {
    let mut counts: Vec<_> =
        summary.statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
    if summary.errors > 0 {
        counts.push(format!("{} engine_error", summary.errors));
    }
    counts.join(", ")
}

impl BatchProgress {
    /// `length` is the size of the input in bytes, which measures progress until the batch reports a total of its
    /// own. Without a `length`, a spinner is shown instead of a bar.
    pub(crate) fn new(enabled: bool, length: Option<u64>) -> Self {
        if !enabled || !io::stderr().is_terminal() {
            return Self(ProgressBar::hidden());
        }
        let template = if length.is_some() {
            "[{bar:24}] {percent}% {elapsed}, {eta} left  {wide_msg}"
        } else {
            "{spinner} {elapsed}  {wide_msg}"
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::new(length.unwrap_or_default()).with_style(style.progress_chars("#-")))
    }

    /// Makes the bar advance as `input` is read.
    pub(crate) fn wrap_read<R: io::Read>(&self, input: R) -> impl io::Read + use<R> {
        self.0.wrap_read(input)
    }

    /// Makes `batch` update the bar after each outcome.
    pub(crate) fn attach(&self, batch: Batch) -> Batch {
        if self.0.is_hidden() {
            return batch;
        }
        let bar = self.0.clone();
        let start_ticking = Once::new();
        batch.on_progress(move |summary| {
            // Ticking starts with the first outcome. Any earlier, it would draw over the bar of a first install.
            start_ticking.call_once(|| bar.enable_steady_tick(Duration::from_millis(200)));
            if let Some(total) = summary.total {
                bar.set_length(total);
                bar.inc(1);
            }
            bar.set_message(format_counts(summary));
        })
    }
}

impl Drop for BatchProgress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
