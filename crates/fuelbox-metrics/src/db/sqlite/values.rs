//! Converting values to and from SQLite's types.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::Offset;
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use crate::Record;
use crate::db::columns::Getter;
use crate::db::{COLUMNS, Param, Row};

/// The format of stored times. It has a fixed width so that times sort as text, and a space after the date so
/// that they compare correctly with the result of `datetime()`.
const TIME: DateTimePrinter = DateTimePrinter::new().separator(b' ').precision(Some(6));
const EXACT_TIME: DateTimePrinter = DateTimePrinter::new();

pub(super) fn time_text(time: Timestamp) -> String {
    TIME.timestamp_to_string(&time)
}

/// Binds a record's [`COLUMNS`] to the parameters from index `first` on. `scratch` is reused for the values
/// that have to be formatted, to save allocations.
pub(super) fn bind_record(
    statement: &mut Statement<'_>,
    first: usize,
    record: &Record,
    scratch: &mut Vec<u8>,
) -> rusqlite::Result<()> {
    for (index, column) in (first..).zip(COLUMNS) {
        scratch.clear();
        // Printing into a vector cannot fail.
        let value = match column.value {
            Getter::Bool(get) => ValueRef::Integer(get(record).into()),
            Getter::Int(get) => get(record).map_or(ValueRef::Null, ValueRef::Integer),
            Getter::Float(get) => ValueRef::Real(get(record)),
            Getter::Text(get) => get(record).into(),
            Getter::Time(get) => {
                let _ = TIME.print_timestamp(&get(record), &mut *scratch);
                ValueRef::Text(scratch)
            }
            Getter::ExactTime(get) => {
                let _ = EXACT_TIME.print_timestamp(&get(record), &mut *scratch);
                ValueRef::Text(scratch)
            }
            Getter::Metadata => {
                let _ = serde_json::to_writer(&mut *scratch, &record.metadata);
                ValueRef::Text(scratch)
            }
        };
        statement.raw_bind_parameter::<usize, _>(index, value)?;
    }
    Ok(())
}

pub(super) fn bind_params(statement: &mut Statement<'_>, params: &[Param]) -> rusqlite::Result<()> {
    for (index, param) in (1..=statement.parameter_count()).zip(params) {
        match param {
            Param::Int(number) => statement.raw_bind_parameter(index, number)?,
            Param::Float(number) => statement.raw_bind_parameter(index, number)?,
            Param::Text(text) => statement.raw_bind_parameter(index, text)?,
            Param::Time(time) => statement.raw_bind_parameter(index, time_text(*time))?,
        }
    }
    Ok(())
}

impl Row for rusqlite::Row<'_> {
    fn int(&self, column: usize) -> Option<i64> {
        self.get_ref(column).ok()?.as_i64().ok()
    }

    fn float(&self, column: usize) -> Option<f64> {
        match self.get_ref(column).ok()? {
            ValueRef::Real(number) => Some(number),
            ValueRef::Integer(number) => Some(number as f64),
            _ => None,
        }
    }

    fn text(&self, column: usize) -> Option<&str> {
        str::from_utf8(self.bytes(column)?).ok()
    }

    fn time(&self, column: usize) -> Option<Timestamp> {
        // SQLite's own `datetime()` writes UTC times without an offset.
        let text = self.text(column)?;
        text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse()?)).ok()
    }

    fn bytes(&self, column: usize) -> Option<&[u8]> {
        self.get_ref(column).ok()?.as_bytes().ok()
    }
}
