//! Tells a model what a run did beside printing, a line for each thing.

use std::collections::BTreeMap;

use crate::api::{CallSummary, Outcome};
use crate::util::shorten_to;

/// A list is cut short beyond this many bytes, so that all notes together leave most of the text to the output.
const MAX_LIST_BYTES: usize = 800;
const MAX_NAME_BYTES: usize = 160;

pub(super) fn of(outcome: &Outcome) -> Vec<String> {
    let mut notes = Vec::new();
    if outcome.undone {
        notes.push(
            "This call was undone: variables, imports and files are as they were before it.".to_owned(),
        );
    }
    if !outcome.success && !outcome.calls.is_empty() {
        notes.push(format!(
            "It had called these tools, and what they did stays done: {}.",
            calls(&outcome.calls)
        ));
    }
    if !outcome.files.is_empty() {
        let files =
            outcome.files.iter().map(|(path, content)| format!("{} ({})", name(path), size(content.len())));
        notes.push(format!("Files written in /workspace: {}.", list(files)));
    }
    if !outcome.deleted.is_empty() {
        notes.push(format!("Files deleted: {}.", list(outcome.deleted.iter().map(|path| name(path)))));
    }
    match outcome.displays.iter().filter(|display| !display.mime.starts_with("text/")).count() {
        0 => {}
        1 => notes.push("1 figure was shown.".to_owned()),
        count => notes.push(format!("{count} figures were shown.")),
    }
    notes
}

/// Each tool, with how many of its calls succeeded, failed and had no answer.
fn calls(calls: &[CallSummary]) -> String {
    let mut counts: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    for call in calls {
        let column = match call {
            CallSummary { ok: true, .. } => 0,
            CallSummary { unanswered: false, .. } => 1,
            _ => 2,
        };
        counts.entry(&call.name).or_default()[column] += 1;
    }
    list(counts.into_iter().map(|(tool, counts)| {
        let parts = counts
            .into_iter()
            .zip(["succeeded", "failed", "without an answer"])
            .filter(|(count, _)| *count > 0);
        let parts: Vec<_> = parts.map(|(count, how)| format!("{count} {how}")).collect();
        format!("{} ({})", name(tool), parts.join(", "))
    }))
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let total = items.len();
    let mut text = String::new();
    for (index, item) in items.enumerate() {
        if text.len() + item.len() > MAX_LIST_BYTES && index > 0 {
            return format!("{text}, and {} more", total - index);
        }
        text += if index == 0 { "" } else { ", " };
        text += &item;
    }
    text
}

/// The program chose the name, so it is kept short and on one line.
fn name(name: &str) -> String {
    shorten_to(name, MAX_NAME_BYTES).replace(char::is_control, "\u{fffd}")
}

fn size(bytes: usize) -> String {
    match bytes {
        1 => "1 byte".to_owned(),
        ..10_240 => format!("{bytes} bytes"),
        10_240..1_048_576 => format!("{} kB", bytes >> 10),
        _ => format!("{:.1} MB", bytes as f64 / crate::util::MB),
    }
}
