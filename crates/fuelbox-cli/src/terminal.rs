//! The command's own output. Data goes to stdout, and messages for the user go to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use fuelbox::Outcome;
use serde::Serialize;

static FAILED: AtomicBool = AtomicBool::new(false);

/// Prints a message on stderr. It may quote a guest, so its control characters are escaped.
pub(crate) fn print_message(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(escape_controls).collect();
    let _ = writeln!(io::stderr(), "fuelbox: {}", lines.join("\n"));
}

/// Reports an error from code that cannot return one. The command continues, but it will exit with an error code.
pub(crate) fn report_failure(message: impl Display) {
    print_message(message);
    FAILED.store(true, Relaxed);
}

pub(crate) fn has_failed() -> bool {
    FAILED.load(Relaxed)
}

/// Escapes each character that a terminal would act on: control characters, line breaks among them, and those that
/// change the direction of text.
pub(crate) fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let write = || {
        let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        serde_json::to_writer(&mut stdout, value)?;
        stdout.write_all(b"\n")?;
        stdout.flush()
    };
    write().context("cannot write to stdout")
}

/// Prints the result of an outcome, which may be compact, as a line of JSON.
pub(crate) fn print_result(outcome: &Outcome) -> anyhow::Result<()> {
    writeln!(io::stdout(), "{}", outcome.result_json()).context("cannot write to stdout")
}
