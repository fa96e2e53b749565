//! The two databases behind one small interface, so that each query is written once.

mod columns;
mod sqlite;

use jiff::Timestamp;

pub(crate) use self::columns::{COLUMNS, read_record};
#[cfg(unix)]
pub(crate) use self::sqlite::close_idle as close_sqlite_connections;
use crate::error::{Error, Result};
use crate::location::{Location, Target};
use crate::record::{Record, storable_time, without_nul};

/// An open database, which any number of threads may use. It connects again when it has to.
pub(crate) trait Database: Send + Sync {
    /// Stores all of the records or none, passing over those whose id it has already.
    fn insert(&self, records: &[Record]) -> Result<()>;

    /// Runs one statement and calls `each` for every row of its result.
    fn query(&self, sql: &Sql, each: &mut dyn FnMut(&dyn Row)) -> Result<()>;
}

pub(crate) fn open(location: &Location) -> Result<Box<dyn Database>> {
    Ok(match &location.target {
        Target::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
    })
}

impl dyn Database + '_ {
    pub(crate) fn rows<T>(&self, sql: &Sql, read: impl Fn(&dyn Row) -> T) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, &mut |row| rows.push(read(row)))?;
        Ok(rows)
    }
}

/// A row of a result. A value is `None` where it is null or of another type.
pub(crate) trait Row {
    fn int(&self, column: usize) -> Option<i64>;
    fn float(&self, column: usize) -> Option<f64>;
    fn text(&self, column: usize) -> Option<&str>;
    fn time(&self, column: usize) -> Option<Timestamp>;
    fn bytes(&self, column: usize) -> Option<&[u8]>;
}

/// A statement with its parameters, which it calls `$1`, `$2` and so on.
#[derive(Clone, Default)]
pub(crate) struct Sql {
    pub(crate) text: String,
    params: Vec<Param>,
}

impl Sql {
    /// Adds a parameter and returns its name.
    pub(crate) fn bind(&mut self, param: impl Into<Param>) -> String {
        self.params.push(param.into());
        format!("${}", self.params.len())
    }

    /// The statement `text`, with the parameters bound so far.
    pub(crate) fn with(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), params: self.params.clone() }
    }
}

#[derive(Clone)]
pub(crate) enum Param {
    Int(i64),
    Float(f64),
    Text(String),
    Time(Timestamp),
}

impl From<&str> for Param {
    fn from(text: &str) -> Self {
        Self::Text(without_nul(text))
    }
}

impl From<Timestamp> for Param {
    fn from(time: Timestamp) -> Self {
        Self::Time(storable_time(time))
    }
}

/// The migrations that a store at version `found` still needs.
fn pending<'a>(migrations: &'a [&'a str], found: i64, location: &str) -> Result<&'a [&'a str]> {
    migrations.get(usize::try_from(found).unwrap_or(0)..).ok_or_else(|| Error::NewerSchema {
        location: location.to_owned(),
        found,
        supported: migrations.len() as i64,
    })
}
