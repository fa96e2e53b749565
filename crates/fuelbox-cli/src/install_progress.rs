//! Shows the slow steps of an install on stderr: as a progress bar on a terminal, and otherwise as one line each.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use fuelbox::Progress;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::terminal::print_message;

const WIDTH: usize = 30;

/// The name and the bar of each step that is in progress.
static STEPS: Mutex<Vec<(String, ProgressBar)>> = Mutex::new(Vec::new());

pub(crate) fn is_installing() -> bool {
    !STEPS.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
}

pub(crate) fn show(progress: &Progress) {
    let mut steps = STEPS.lock().unwrap_or_else(PoisonError::into_inner);
    match progress {
        Progress::Started { step, estimate, .. } => {
            let about = estimate.map(|time| format!(" (about {} s)", time.as_secs().next_multiple_of(10)));
            let message = format!("{step}{}", about.unwrap_or_default());
            let bar = if !io::stderr().is_terminal() {
                print_message(message);
                ProgressBar::hidden()
            } else if steps.is_empty() {
                timed_bar(message, *estimate)
            } else {
                // Another step's bar is on the screen already.
                ProgressBar::hidden()
            };
            steps.push((step.clone(), bar));
        }
        Progress::Finished { step, .. } => {
            if let Some(index) = steps.iter().rposition(|(name, _)| name == step) {
                let (_, bar) = steps.remove(index);
                bar.finish_and_clear();
            }
        }
        _ => {}
    }
}

/// The compiler reports no progress, so this bar shows the elapsed time as a share of the estimate.
fn timed_bar(message: String, estimate: Option<Duration>) -> ProgressBar {
    let draw = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        if let Some(estimate) = estimate {
            let done = ((state.elapsed().div_duration_f64(estimate) * WIDTH as f64) as usize).min(WIDTH - 1);
            let _ = write!(out, "[{}{}] ", "#".repeat(done), "-".repeat(WIDTH - done));
        }
    };
    let style = ProgressStyle::with_template("{spinner} {msg} {timed}{elapsed}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner()).with_key("timed", draw);
    let bar = ProgressBar::new_spinner().with_style(style).with_message(message);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
