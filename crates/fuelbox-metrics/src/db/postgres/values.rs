//! Converting values to and from PostgreSQL's types.

use std::error::Error;

use jiff::Timestamp;
use tokio_postgres::types::{FromSql, ToSql, Type};

use crate::Record;
use crate::db::columns::Getter;
use crate::db::{COLUMNS, Param, Row};

/// A statement's parameter and its PostgreSQL type.
pub(super) type Typed<'a> = (Box<dyn ToSql + Send + Sync + 'a>, Type);

/// Borrows parameters in the form that tokio-postgres takes.
pub(super) fn borrowed<'a>(values: &'a [Typed<'_>]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    values.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone())).collect()
}

pub(super) fn typed(param: &Param) -> Typed<'_> {
    match param {
        Param::Int(number) => (Box::new(number), Type::INT8),
        Param::Float(number) => (Box::new(number), Type::FLOAT8),
        Param::Text(text) => (Box::new(text), Type::TEXT),
        Param::Time(time) => (Box::new(time), Type::TIMESTAMPTZ),
    }
}

/// Builds the one statement that inserts a batch, and its parameters: an array for each column of
/// `sandbox_metrics`, and three arrays for `sandbox_audits`.
pub(super) fn insert_statement(records: &[Record]) -> (String, Vec<Typed<'_>>) {
    fn array<'a, T>(records: &'a [Record], kind: Type, get: impl Fn(&'a Record) -> T) -> Typed<'a>
    where
        T: ToSql + Send + Sync + 'a,
    {
        (Box::new(records.iter().map(get).collect::<Vec<_>>()), kind)
    }
    let columns = COLUMNS.iter().map(|column| match column.value {
        Getter::Bool(get) => array(records, Type::BOOL_ARRAY, get),
        Getter::Int(get) => array(records, Type::INT8_ARRAY, get),
        Getter::Float(get) => array(records, Type::FLOAT8_ARRAY, get),
        Getter::Text(get) => array(records, Type::TEXT_ARRAY, get),
        Getter::Time(get) => array(records, Type::TIMESTAMPTZ_ARRAY, get),
        Getter::ExactTime(get) => array(records, Type::TEXT_ARRAY, |record| get(record).to_string()),
        Getter::Metadata => array(records, Type::TEXT_ARRAY, |r| serde_json::to_string(&r.metadata).ok()),
    });
    let mut values: Vec<_> = columns.collect();
    let mut audit_ids = Vec::new();
    let mut audit_times = Vec::new();
    let mut audit_bytes = Vec::new();
    for record in records {
        if let Some(audit) = &record.audit {
            audit_ids.push(&record.execution_id);
            audit_times.push(record.timestamp);
            audit_bytes.push(audit.as_bytes());
        }
    }
    values.push((Box::new(audit_ids), Type::TEXT_ARRAY));
    values.push((Box::new(audit_times), Type::TIMESTAMPTZ_ARRAY));
    values.push((Box::new(audit_bytes), Type::BYTEA_ARRAY));

    let names: Vec<_> = COLUMNS.iter().map(|column| column.name).collect();
    let arrays = (1..).zip(COLUMNS).map(|(index, column)| match column.value {
        Getter::Metadata => format!("unnest(${index})::jsonb"),
        _ => format!("unnest(${index})"),
    });
    let [ids, times, audits] = [1, 2, 3].map(|index| COLUMNS.len() + index);
    let statement = format!(
        "WITH audits AS (
             INSERT INTO sandbox_audits SELECT unnest(${ids}), unnest(${times}), unnest(${audits})
             ON CONFLICT DO NOTHING
         )
         INSERT INTO sandbox_metrics ({}, created_at) SELECT {}, now() ON CONFLICT (execution_id) DO NOTHING",
        names.join(", "),
        arrays.collect::<Vec<_>>().join(", "),
    );
    (statement, values)
}

/// A string read from a column of any text type, or of JSONB.
struct Text<'a>(&'a str);

impl<'a> FromSql<'a> for Text<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        // JSONB is sent as a version byte and the text.
        let text = if *kind == Type::JSONB { raw.get(1..).unwrap_or_default() } else { raw };
        Ok(Self(str::from_utf8(text)?))
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::JSONB || <&str as FromSql>::accepts(kind)
    }
}

/// Reads a column. It asks for an `Option`, because otherwise each null would allocate an error.
fn get<'a, T: FromSql<'a>>(row: &'a tokio_postgres::Row, column: usize) -> Option<T> {
    row.try_get::<_, Option<T>>(column).ok()?
}

impl Row for tokio_postgres::Row {
    fn int(&self, column: usize) -> Option<i64> {
        match *self.columns().get(column)?.type_() {
            Type::BOOL => get::<bool>(self, column).map(i64::from),
            Type::INT4 => get::<i32>(self, column).map(i64::from),
            _ => get(self, column),
        }
    }

    fn float(&self, column: usize) -> Option<f64> {
        match *self.columns().get(column)?.type_() {
            Type::FLOAT8 => get(self, column),
            _ => self.int(column).map(|number| number as f64),
        }
    }

    fn text(&self, column: usize) -> Option<&str> {
        get(self, column).map(|Text(text)| text)
    }

    fn time(&self, column: usize) -> Option<Timestamp> {
        get(self, column)
    }

    fn bytes(&self, column: usize) -> Option<&[u8]> {
        get(self, column)
    }
}
