//! Turns outcomes and files into the results of tool calls.

use fuelbox::{Bytes, ExecuteCode, Outcome, Stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

/// Some clients show the model the structured content too, so its strings are cut to the same length as the text.
const MAX_CHARS: usize = 10_000;
const MAX_LISTED_FILES: usize = 200;
const MAX_IMAGES: usize = 20;
const MAX_TEXT_FILE_BYTES: usize = 256 << 10;
const IMAGE_TYPES: [(&[u8], &str); 3] =
    [(b"\x89PNG\r\n\x1a\n", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif")];
/// The bytes that are percent-encoded in the path of a resource's URI.
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The result has the outcome as text, and its figures as images. Its structured content is the outcome's JSON, with
/// sizes in place of the contents of files and figures.
pub(super) fn from_outcome(tool: &ExecuteCode, mut outcome: Outcome) -> CallToolResult {
    let mut content = vec![ContentBlock::text(tool.text(&outcome))];
    let files = std::mem::take(&mut outcome.files);
    let figures = std::mem::take(&mut outcome.displays);
    let shown = figures.iter().take(MAX_IMAGES);
    content.extend(shown.clone().map(|figure| match figure.mime.as_str() {
        "image/png" => ContentBlock::image(figure.data.to_base64(), &figure.mime),
        _ => ContentBlock::text(
            "A plotly figure cannot be shown here. Save it with write_html() for the user, or draw it with \
             matplotlib to see it.",
        ),
    }));
    if figures.len() > MAX_IMAGES {
        content
            .push(ContentBlock::text(format!("Only {MAX_IMAGES} of {} figures are shown.", figures.len())));
    }

    outcome.deleted.truncate(MAX_LISTED_FILES);
    // The tool asks for no result, so a program that sends one gets nothing for it.
    outcome.take_result_json();
    let streams = [("stdout", Stream::Stdout), ("stderr", Stream::Stderr)];
    let streams = streams.map(|(key, stream)| (key, outcome.take_output(stream)));
    let mut summary = json!(outcome);
    for (key, bytes) in streams {
        summary[key] = String::from_utf8_lossy(&bytes).into();
    }
    truncate_strings(&mut summary);
    let listed = files.into_iter().take(MAX_LISTED_FILES);
    summary["files"] = listed.map(|(name, content)| (name, json!({"bytes": content.len()}))).collect();
    summary["displays"] =
        shown.map(|figure| json!({"mime": figure.mime, "bytes": figure.data.len()})).collect();

    let mut result =
        if outcome.success { CallToolResult::success(content) } else { CallToolResult::error(content) };
    result.structured_content = Some(summary);
    result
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

/// The result has the file as text if it is short UTF-8, as an image if it is one, and otherwise as a binary resource.
pub(super) fn from_file(path: &str, content: Vec<u8>) -> CallToolResult {
    let image = IMAGE_TYPES.iter().find(|(start, _)| content.starts_with(start));
    let block = match (str::from_utf8(&content), image) {
        (Ok(text), _) if text.len() <= MAX_TEXT_FILE_BYTES && !text.contains('\0') => {
            ContentBlock::text(text)
        }
        (_, Some((_, mime))) => ContentBlock::image(Bytes::from(content).to_base64(), *mime),
        _ => {
            let uri = format!("fuelbox:///workspace/{}", utf8_percent_encode(path, PATH_ENCODE_SET));
            let blob = ResourceContents::blob(Bytes::from(content).to_base64(), uri);
            ContentBlock::resource(blob.with_mime_type("application/octet-stream"))
        }
    };
    CallToolResult::success(vec![block])
}
