//! Data goes to stdout, and talk to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use serde::Serialize;

static FAILED: AtomicBool = AtomicBool::new(false);

/// Says something to the user. It may quote a guest, so control characters are shown and not obeyed.
pub(crate) fn say(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "fuelbox: {}", lines.join("\n"));
}

/// Says what went wrong where no error can be returned. The command goes on, and exits as after an error.
pub(crate) fn fail(message: impl Display) {
    say(message);
    FAILED.store(true, Relaxed);
}

pub(crate) fn has_failed() -> bool {
    FAILED.load(Relaxed)
}

/// The text on one line, with an escape in place of each character that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    io::stdout().write_all(&line).context("cannot write to stdout")
}
