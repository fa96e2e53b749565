//! Parts of error messages.

use std::borrow::Cow;

/// Names the one of `known` that is most like `given`, and lists them all.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = shorten(given).to_lowercase();
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given, name);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    format!("did you mean `{nearest}`? Known: {}", known.join(", "))
}

/// Cuts the middle out of long text, so that a message stays short whatever input it quotes.
pub(crate) fn shorten(text: &str) -> Cow<'_, str> {
    shorten_to(text, 500)
}

/// Cuts the middle out of text that has more than this many bytes.
pub(crate) fn shorten_to(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(max_bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
    format!("{head}…{tail}").into()
}
