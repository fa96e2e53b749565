//! Reads a JSON value into a type, with errors that name the key and, for an unknown one, the nearest known key.

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let (path, message) = (error.path().to_string(), error.inner().to_string());
        let message =
            match message.strip_prefix("unknown field `").and_then(|rest| rest.rsplit_once("`, expected")) {
                Some((key, known)) => {
                    format!(
                        "unknown key `{}`; {}",
                        shorten(&path),
                        suggest(key, known.split('`').skip(1).step_by(2))
                    )
                }
                None if path == "." => message.replace("missing field", "missing key"),
                None => format!("`{}`: {message}", shorten(&path)),
            };
        shorten(&message).into_owned()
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
