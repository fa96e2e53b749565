//! Turns outcomes into the results of tool calls.

use fuelbox::{ExecuteCode, Figure, Outcome, Stream};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use super::pictures::{self, Picture};
use crate::service::Service;

/// Some clients show the model the structured content too, so its strings are cut to the same length as the text.
const MAX_CHARS: usize = 10_000;
/// The most files, and the most calls, that the structured content lists.
const MAX_LISTED: usize = 200;
const MAX_IMAGES: usize = 20;

/// The result has the outcome as text, and its pictures as images.
///
/// Several clients show the model the structured content in place of all that, so a notebook's result has none.
pub(super) fn from_outcome(service: &Service, tool: &ExecuteCode, outcome: Outcome) -> CallToolResult {
    let text = tool.text(&outcome);
    let mut content = vec![ContentBlock::text(&text)];
    content.extend(figures(service, &outcome.displays));
    let mut result =
        if outcome.success { CallToolResult::success(content) } else { CallToolResult::error(content) };
    if !service.config.notebook {
        result.structured_content = Some(summary(outcome, text));
    }
    result
}

/// An image for each picture, and a note on what cannot be one. The text of HTML and Markdown is in the output already.
fn figures(service: &Service, displays: &[Figure]) -> Vec<ContentBlock> {
    let is_picture = |figure: &&Figure| matches!(figure.mime.as_str(), "image/png" | "image/jpeg");
    let count = displays.iter().filter(is_picture).count();
    let shown = displays.iter().filter(is_picture).take(MAX_IMAGES);
    let shown = shown.map(|figure| Picture { mime: figure.mime.clone(), data: figure.data.clone() });
    let mut blocks = pictures::to_blocks(service, shown.collect());
    if count > MAX_IMAGES {
        blocks.push(ContentBlock::text(format!("Only {MAX_IMAGES} of {count} figures are shown.")));
    }
    let notes = [
        (
            "application/vnd.plotly.v1+json",
            "A plotly figure cannot be shown here. Save it with write_html() for the user, or draw it with matplotlib to \
             see it.",
        ),
        ("image/svg+xml", "An SVG cannot be shown here. Save it as a file for the user."),
    ];
    let notes = notes.into_iter().filter(|(mime, _)| displays.iter().any(|figure| figure.mime == *mime));
    blocks.extend(notes.map(|(_, note)| ContentBlock::text(note)));
    blocks
}

/// The outcome's JSON with the result's `text`, and with sizes in place of the contents of files and figures.
fn summary(mut outcome: Outcome, text: String) -> Value {
    let files = std::mem::take(&mut outcome.files);
    let figures = std::mem::take(&mut outcome.displays);
    let shown = figures.iter().take(MAX_IMAGES);
    outcome.calls.truncate(MAX_LISTED);
    outcome.deleted.truncate(MAX_LISTED);
    // The tool asks for no result, so a program that sends one gets nothing for it.
    outcome.take_result_json();
    let streams = [("stdout", Stream::Stdout), ("stderr", Stream::Stderr)];
    let streams = streams.map(|(key, stream)| (key, outcome.take_output(stream)));
    let mut summary = json!(outcome);
    for (key, bytes) in streams {
        summary[key] = String::from_utf8_lossy(&bytes).into();
    }
    truncate_strings(&mut summary);
    let listed = files.into_iter().take(MAX_LISTED);
    summary["files"] = listed.map(|(name, content)| (name, json!({"bytes": content.len()}))).collect();
    summary["displays"] =
        shown.map(|figure| json!({"mime": figure.mime, "bytes": figure.data.len()})).collect();
    summary["text"] = text.into();
    summary
}

/// Cuts the middle out of each string that is longer than [`MAX_CHARS`], in nested objects too.
fn truncate_strings(value: &mut Value) {
    match value {
        Value::Object(keys) => keys.values_mut().for_each(truncate_strings),
        Value::String(text) if text.chars().nth(MAX_CHARS).is_some() => {
            let half = MAX_CHARS / 2 - 20;
            let head = text.floor_char_boundary(half);
            let tail = text.ceil_char_boundary(text.len() - half);
            *text = format!("{}\n[... truncated ...]\n{}", &text[..head], &text[tail..]);
        }
        _ => {}
    }
}
