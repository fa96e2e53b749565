//! Rows as a table for people, or as CSV for programs and spreadsheets.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use comfy_table::{CellAlignment, Table, presets};
use jiff::Timestamp;
use serde_json::Value;

use crate::terminal::printable;

/// A cell of a table is cut at this many characters.
const CELL_CHARS: usize = 100;

/// The flags that choose something other than a table.
#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print CSV
    #[arg(long)]
    pub(crate) csv: bool,
}

/// Prints aligned columns. A heading that starts with `>` is that of a column set to the right.
pub(crate) fn print_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows.into_iter().map(|row| row.map(|text| cell(&text))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    Ok(writeln!(io::stdout(), "{}", table.trim_fmt())?)
}

fn cell(text: &str) -> String {
    match text.char_indices().nth(CELL_CHARS) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// Prints these keys of each JSON object.
pub(crate) fn print_csv(keys: &[&str], rows: impl IntoIterator<Item = Value>) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(keys)?;
    for row in rows {
        csv.write_record(keys.iter().map(|key| field(&row[key])))?;
    }
    Ok(io::stdout().write_all(&csv.into_inner()?)?)
}

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
fn field(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    };
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// A time in UTC, to the second.
pub(crate) fn time(time: Timestamp) -> String {
    time.strftime("%F %T").to_string()
}

pub(crate) fn duration(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.2} ms"),
        ..1000.0 => format!("{ms:.0} ms"),
        _ => format!("{:.2} s", ms / 1000.0),
    }
}

pub(crate) fn fuel(fuel: f64) -> String {
    let unit = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'K')].into_iter().find(|(size, _)| fuel >= *size);
    unit.map_or_else(|| format!("{fuel:.0}"), |(size, unit)| format!("{:.1} {unit}", fuel / size))
}

pub(crate) fn megabytes(mb: f64) -> String {
    format!("{mb:.1} MB")
}

/// An error as Python's last line gives it.
pub(crate) fn error(error_type: &str, message: &str) -> String {
    if message.is_empty() { error_type.to_owned() } else { format!("{error_type}: {message}") }
}
