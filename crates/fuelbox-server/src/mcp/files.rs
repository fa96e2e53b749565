//! Turns a session's files into the results of tool calls.

use fuelbox::{Bytes, FileEntry};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use super::pictures::{self, MAX_DATA_BYTES, Picture};
use crate::service::Service;

/// Outside a notebook, longer text is sent whole, as a resource.
const MAX_TEXT_BYTES: usize = 256 << 10;
/// In a notebook, longer text loses its middle, and a longer list of files its end.
const MAX_SHOWN_BYTES: usize = 20_000;
const IMAGE_TYPES: [(&[u8], &str); 3] =
    [(b"\x89PNG\r\n\x1a\n", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif")];
/// The bytes that are percent-encoded in the path of a resource's URI.
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The result has the file as text if it is that, as an image if it is one, and otherwise as a binary resource.
pub(super) fn from_content(service: &Service, path: &str, content: Vec<u8>) -> CallToolResult {
    let is_notebook = service.config.notebook;
    let text = if is_notebook {
        fuelbox_text::decode(&content).ok()
    } else {
        str::from_utf8(&content).ok().map(Into::into)
    };
    match text.filter(|text| !text.contains('\0')) {
        Some(text) if is_notebook => {
            return CallToolResult::success(vec![ContentBlock::text(head_and_tail(&text))]);
        }
        Some(text) if text.len() <= MAX_TEXT_BYTES => {
            return CallToolResult::success(vec![ContentBlock::text(text)]);
        }
        _ => {}
    }
    let data = Bytes::from(content);
    let mime = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    let blocks = match image_type(&data) {
        Some(mime) if is_notebook => {
            pictures::to_blocks(service, vec![Picture { mime: mime.to_owned(), data }])
        }
        Some(mime) => vec![ContentBlock::image(data.to_base64(), mime)],
        None if is_notebook && data.len() > MAX_DATA_BYTES => {
            let message = format!(
                "{path} ({mime}) has {} bytes, and a result can carry {MAX_DATA_BYTES}. Read it with code, or copy it to \
                 one of the user's folders if there is any.",
                data.len()
            );
            return CallToolResult::error(vec![ContentBlock::text(message)]);
        }
        None => {
            let uri = format!("fuelbox:///workspace/{}", utf8_percent_encode(path, PATH_ENCODE_SET));
            vec![ContentBlock::resource(ResourceContents::blob(data.to_base64(), uri).with_mime_type(mime))]
        }
    };
    CallToolResult::success(blocks)
}

fn image_type(content: &[u8]) -> Option<&'static str> {
    if content.starts_with(b"RIFF") && content.get(8..12) == Some(b"WEBP") {
        return Some("image/webp");
    }
    IMAGE_TYPES.into_iter().find(|(start, _)| content.starts_with(start)).map(|(_, mime)| mime)
}

/// Long text is cut at the ends of lines, where it has any.
fn head_and_tail(text: &str) -> String {
    if text.len() <= MAX_SHOWN_BYTES {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES * 2 / 3)];
    let tail = &text[text.ceil_char_boundary(text.len() - MAX_SHOWN_BYTES / 3)..];
    let head = head
        .rsplit_once('\n')
        .map(|(whole_lines, _)| whole_lines)
        .filter(|lines| lines.len() > head.len() / 2)
        .unwrap_or(head);
    let tail = tail
        .split_once('\n')
        .map(|(_, whole_lines)| whole_lines)
        .filter(|lines| lines.len() > tail.len() / 2)
        .unwrap_or(tail);
    let (cut, lines) = (text.len() - head.len() - tail.len(), text.lines().count());
    format!(
        "{head}\n[... truncated: {cut} bytes cut, of {lines} lines in all; read the rest with code ...]\n{tail}"
    )
}

/// A line for each file, with its size.
pub(super) fn listing(files: &[FileEntry]) -> String {
    if files.is_empty() {
        return "/workspace has no files.".to_owned();
    }
    let mut text = String::new();
    for (index, file) in files.iter().enumerate() {
        if text.len() > MAX_SHOWN_BYTES {
            return format!("{text}... and {} more files", files.len() - index);
        }
        text += &format!("{} ({} bytes)\n", file.path.replace(char::is_control, "\u{fffd}"), file.bytes);
    }
    text
}
