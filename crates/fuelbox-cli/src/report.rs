//! Prints rows as a table for people, or as CSV for programs and spreadsheets, and formats the values in them.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use comfy_table::{CellAlignment, Table, presets};
use jiff::Timestamp;
use serde_json::Value;

use crate::terminal::escape_controls;

/// A cell of a table is cut at this many characters.
const CELL_CHARS: usize = 100;

/// The flags that choose an output format. Without them, the output is a table.
#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct FormatFlags {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
    /// Print CSV
    #[arg(long)]
    pub(crate) csv: bool,
}

/// Prints aligned columns. A column whose heading starts with `>` is right-aligned.
pub(crate) fn print_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows.into_iter().map(|row| row.map(|text| table_cell(&text))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    Ok(writeln!(io::stdout(), "{}", table.trim_fmt())?)
}

fn table_cell(text: &str) -> String {
    match text.char_indices().nth(CELL_CHARS) {
        Some((end, _)) => escape_controls(&text[..end]) + "…",
        None => escape_controls(text),
    }
}

/// Prints JSON objects as CSV, with one column for each of `keys`.
pub(crate) fn print_csv(keys: &[&str], rows: impl IntoIterator<Item = Value>) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(keys)?;
    for row in rows {
        csv.write_record(keys.iter().map(|key| csv_field(&row[key])))?;
    }
    Ok(io::stdout().write_all(&csv.into_inner()?)?)
}

/// Formats one value. Text that a spreadsheet would take for a formula gets an apostrophe in front.
fn csv_field(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) => escape_controls(text),
        other => escape_controls(&other.to_string()),
    };
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// Formats a time in UTC, to the second.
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

/// Formats an error like the last line of a Python traceback.
pub(crate) fn error(error_type: &str, message: &str) -> String {
    if message.is_empty() { error_type.to_owned() } else { format!("{error_type}: {message}") }
}
