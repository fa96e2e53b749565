//! Shows the slow steps of installing: as a bar on a terminal, and as a line anywhere else.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use fuelbox::Progress;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use crate::terminal::say;

const WIDTH: usize = 30;

/// The steps under way.
static STEPS: Mutex<Vec<(String, ProgressBar)>> = Mutex::new(Vec::new());

pub(crate) fn installing() -> bool {
    !STEPS.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
}

pub(crate) fn show(progress: &Progress) {
    let mut steps = STEPS.lock().unwrap_or_else(PoisonError::into_inner);
    match progress {
        Progress::Started { step, estimate, .. } => {
            let about = estimate.map(|time| format!(" (about {} s)", time.as_secs().next_multiple_of(10)));
            let message = format!("{step}{}", about.unwrap_or_default());
            let bar = if io::stderr().is_terminal() && steps.is_empty() {
                bar(message, *estimate)
            } else {
                if !io::stderr().is_terminal() {
                    say(message);
                }
                ProgressBar::hidden()
            };
            steps.push((step.clone(), bar));
        }
        Progress::Finished { step, .. } => {
            if let Some(at) = steps.iter().rposition(|(started, _)| started == step) {
                steps.remove(at).1.finish_and_clear();
            }
        }
        _ => {}
    }
}

/// The compiler reports nothing as it goes, so the bar is the time so far against the estimate.
fn bar(message: String, estimate: Option<Duration>) -> ProgressBar {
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
