//! The built-in policies of Fuelbox, as text. This crate exists so that `cargo package` finds the files.

/// Each policy's name and TOML source.
pub const POLICIES: [(&str, &str); 5] = [
    ("default", include_str!("default.toml")),
    ("agent", include_str!("agent.toml")),
    ("judge", include_str!("judge.toml")),
    ("analysis", include_str!("analysis.toml")),
    ("plugin", include_str!("plugin.toml")),
];
