//! The names that mean the same on every host.

/// Starts the names under which a mount parks an entry. Guests can neither see nor use them.
pub(super) const ASIDE: &str = ".fuelbox-aside-";

/// Whether Windows takes `name` for an ordinary file of exactly that name.
pub(crate) fn is_portable(name: &str) -> bool {
    let forbidden = |letter: char| letter < ' ' || r#"<>:"/\|?*"#.contains(letter);
    !name.contains(forbidden) && !name.ends_with(['.', ' ']) && !is_device(name)
}

/// A device's name stays one whatever extension follows it.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    match stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT")) {
        Some(port) => matches!(port.as_bytes(), [b'0'..=b'9']) || matches!(port, "¹" | "²" | "³"),
        None => matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$"),
    }
}

/// Equal for names that differ only in case.
pub(crate) fn fold_case(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

/// The name with the case of its ASCII letters swapped, if it has any.
pub(super) fn swap_case(name: &str) -> Option<String> {
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    Some(name.chars().map(swap).collect()).filter(|swapped| swapped != name)
}
