//! The progress of a batch, with its counts by status.

use std::io::{self, IsTerminal};
use std::time::Duration;

use fuelbox::{Batch, BatchSummary};
use indicatif::{ProgressBar, ProgressStyle};

/// A bar on stderr if that is a terminal. It is cleared when this is dropped.
pub(crate) struct Tally(ProgressBar);

pub(crate) fn counts(summary: &BatchSummary) -> String {
    let statuses = summary.statuses.iter().map(|(status, count)| format!("{count} {status}"));
    let errors = (summary.errors > 0).then(|| format!("{} engine_error", summary.errors));
    Vec::from_iter(statuses.chain(errors)).join(", ")
}

impl Tally {
    /// `length` is that of the input in bytes, for a batch that does not know its total.
    pub(crate) fn new(wanted: bool, length: Option<u64>) -> Self {
        if !wanted || !io::stderr().is_terminal() {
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

    pub(crate) fn reading<R: io::Read>(&self, input: R) -> impl io::Read + use<R> {
        self.0.wrap_read(input)
    }

    pub(crate) fn follow(&self, batch: Batch) -> Batch {
        if self.0.is_hidden() {
            return batch;
        }
        let (bar, started) = (self.0.clone(), std::sync::Once::new());
        batch.on_progress(move |summary| {
            // Not before, or it would draw over the bar of a first install.
            started.call_once(|| bar.enable_steady_tick(Duration::from_millis(200)));
            if let Some(total) = summary.total {
                bar.set_length(total);
                bar.inc(1);
            }
            bar.set_message(counts(summary));
        })
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
