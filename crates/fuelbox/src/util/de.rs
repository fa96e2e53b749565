//! Reads a JSON value into a type, with errors that name the key and, for an unknown one, the nearest known key.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Flaw;

pub(crate) fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, Flaw> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (path, message) = (error.path().to_string(), error.inner().to_string());
        let path = shorten(&path);
        let unknown =
            message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected"));
        let missing = message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'));
        let (key, message) = match (unknown, missing) {
            (Some((key, known)), _) => {
                let advice = suggest(key, known.split('`').skip(1).step_by(2));
                (Some(&*path), format!("unknown key `{path}`; {advice}"))
            }
            _ if path != "." => (Some(&*path), format!("`{path}`: {message}")),
            (None, Some(key)) => (Some(key), format!("missing key `{key}`")),
            (None, None) => (None, message.clone()),
        };
        Flaw { key: key.map(str::to_owned), message: shorten(&message).into_owned() }
    })
}

/// Names the one of `known` that is most like `given`.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = shorten(given).to_lowercase();
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given, name);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    format!("did you mean `{nearest}`? Known: {}", known.join(", "))
}

/// Keeps an error message short, whatever the input that it quotes.
pub(crate) fn shorten(text: &str) -> std::borrow::Cow<'_, str> {
    const HALF: usize = 250;
    if text.len() <= 2 * HALF {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(HALF), text.ceil_char_boundary(text.len() - HALF));
    format!("{}…{}", &text[..head], &text[tail..]).into()
}
