//! Rules that make file names behave the same on every host.

/// The prefix of the temporary names to which a mount moves entries. Guests can neither see nor use such
/// names.
pub(super) const TEMP_PREFIX: &str = ".fuelbox-aside-";

/// Whether Windows treats `name` as an ordinary file of exactly that name.
pub(crate) fn is_portable(name: &str) -> bool {
    let forbidden = |letter: char| letter < ' ' || r#"<>:"/\|?*"#.contains(letter);
    !name.contains(forbidden) && !name.ends_with(['.', ' ']) && !is_device(name)
}

/// Whether `name` is a reserved device name on Windows. An extension makes no difference: `NUL.txt` is one
/// too.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT")) {
        Some(port) => matches!(port.as_bytes(), [b'0'..=b'9']) || matches!(port, "¹" | "²" | "³"),
        None => matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}

/// Returns a key that is the same for names that differ only in case.
pub(crate) fn fold_case(name: &str) -> String {
    if name.is_ascii() {
        name.to_ascii_lowercase()
    } else {
        name.chars().flat_map(char::to_lowercase).collect()
    }
}

/// Swaps the case of the ASCII letters in `name`. Returns `None` if it has none.
pub(super) fn swap_case(name: &str) -> Option<String> {
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let swapped: String = name.chars().map(swap).collect();
    (swapped != name).then_some(swapped)
}

/// Whether only a listing can tell that `name` is spelt exactly. Such a name has no ASCII letter whose case could
/// be swapped to test the host, yet may be another Unicode form of an entry, or a short alias on Windows.
pub(super) fn needs_listing(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_alphabetic()) && (!name.is_ascii() || name.contains('~'))
}
