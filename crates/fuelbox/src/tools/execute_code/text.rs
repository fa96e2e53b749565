//! Writes an outcome as the text that a language model reads.

use fuelbox_metrics::Status;

use super::{notes, warnings};
use crate::api::Outcome;

pub(super) const MAX_CHARS: usize = 10_000;
/// The room for the marker that stands in for text that was cut.
const MARKER_CHARS: usize = 60;
/// The least that stderr keeps when both streams are long.
const STDERR_CHARS: usize = 4_000;
const ADVICE_CHARS: usize = 1_000;

/// `max_timeout_s` is the most that the model may ask for, if it may. `with_notes` also folds repeated warnings.
pub(super) fn write(outcome: &Outcome, max_timeout_s: Option<f64>, with_notes: bool) -> String {
    let stdout = &String::from_utf8_lossy(outcome.stdout_bytes());
    let mut stderr = String::from_utf8_lossy(outcome.stderr_bytes());
    let mut ending = vec![cut(&advice(outcome, &stderr, max_timeout_s), ADVICE_CHARS)];
    if with_notes {
        stderr = warnings::fold(&stderr).into();
        ending.extend(notes::of(outcome));
    }
    ending.retain(|line| !line.is_empty());
    let ending = ending.join("\n");
    let heading = if stderr.is_empty() { "" } else { "STDERR:\n" };
    let breaks = usize::from(!stderr.is_empty()) + usize::from(!ending.is_empty());
    let room = MAX_CHARS - ending.chars().count() - heading.len() - breaks;
    let stderr = cut(&stderr, STDERR_CHARS.max(room.saturating_sub(stdout.chars().count())));
    let stdout = cut(stdout, room - stderr.chars().count());

    let mut text = String::new();
    for part in [stdout, format!("{heading}{stderr}"), ending].iter().filter(|part| !part.is_empty()) {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += part;
    }
    if text.is_empty() {
        "(The code ran and printed no output. Use print() to see a value.)".to_owned()
    } else {
        text
    }
}

/// What went wrong and what to do about it, unless stderr already says so.
fn advice(outcome: &Outcome, stderr: &str, max_timeout_s: Option<f64>) -> String {
    let Some(error) = &outcome.error else { return String::new() };
    let waited_for_tool = error.message.ends_with("(`wait_s`)");
    let remedy = match (outcome.status, max_timeout_s) {
        (Status::Failure, _) if error.traceback.is_some() && stderr.contains(&error.kind) => {
            return String::new();
        }
        (Status::Timeout, _) if waited_for_tool => "",
        (Status::Timeout, Some(most)) if outcome.limits.timeout_s < Some(most) => &format!(
            " Check for an endless loop, do less in one call, or pass a larger timeout (at most {most})."
        ),
        (Status::Timeout | Status::CpuLimit, _) => " Check for an endless loop, or do less in one call.",
        (Status::MemoryLimit, _) => {
            " Work on the data in smaller pieces, and delete what is no longer needed."
        }
        (Status::OutputLimit, _) => " Print a summary or the first rows, and not everything.",
        (Status::DiskLimit, _) => " Write less, or delete files that are no longer needed.",
        (Status::PolicyViolation, _) => " Rewrite the code without it.",
        _ => "",
    };
    let line = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    format!("{}{line}: {}.{remedy}", error.kind, error.message)
}

/// The text in at most `most` characters, with a marker in place of its middle.
fn cut(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let kept = most - MARKER_CHARS;
    let head: String = text.chars().take(kept - kept / 3).collect();
    let tail: String = text.chars().skip(length - kept / 3).collect();
    format!("{head}\n[... output truncated: {} characters cut ...]\n{tail}", length - kept)
}
