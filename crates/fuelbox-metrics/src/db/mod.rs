//! The two databases behind one small interface, so that each query is written once.

mod columns;
mod postgres;
mod sqlite;

use std::path::PathBuf;

use jiff::Timestamp;

pub(crate) use self::columns::{COLUMNS, read_record};
pub(crate) use self::postgres::Server;
use crate::error::{Error, Result};
use crate::record::{Record, storable_time, without_nul};

/// An open database, which any number of threads may use. It connects again when it has to.
pub(crate) trait Database: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// Whether it is on this machine.
    fn is_local(&self) -> bool {
        true
    }

    /// Stores all of the records or none, passing over those whose id it has already.
    fn insert(&self, records: &[Record]) -> Result<()>;

    /// Runs one statement and calls `each` for every row of its result, as it arrives.
    fn query(&self, sql: &Sql, each: &mut (dyn FnMut(&dyn Row) + Send)) -> Result<()>;

    /// Runs one statement while no process runs another through this method, and returns the rows changed.
    fn change(&self, sql: &Sql) -> Result<u64>;

    /// Does ahead of time what would hold up the first row, and so the exit of a short process.
    fn prepare_to_insert(&self) {}
}

/// Which database to open.
#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(PathBuf),
    Postgres(Box<Server>),
}

pub(crate) fn open(target: &Target) -> Result<Box<dyn Database>> {
    Ok(match target {
        Target::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
        Target::Postgres(server) => Box::new(postgres::Postgres::open(server)?),
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl dyn Database + '_ {
    pub(crate) fn sql(&self) -> Sql {
        Sql::new(self.dialect())
    }

    pub(crate) fn rows<T: Send>(&self, sql: &Sql, read: impl Fn(&dyn Row) -> T + Sync) -> Result<Vec<T>> {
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

    fn count(&self, column: usize) -> u64 {
        self.int(column).map_or(0, i64::unsigned_abs)
    }

    fn string(&self, column: usize) -> String {
        self.text(column).unwrap_or_default().to_owned()
    }
}

/// A statement with its parameters, which it calls `$1`, `$2` and so on.
pub(crate) struct Sql {
    pub(crate) dialect: Dialect,
    pub(crate) text: String,
    params: Vec<Param>,
}

impl Sql {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self { dialect, text: String::new(), params: Vec::new() }
    }

    /// Adds a parameter and returns its name.
    pub(crate) fn bind(&mut self, param: impl Into<Param>) -> String {
        self.params.push(param.into());
        format!("${}", self.params.len())
    }

    /// Adds a time for use with `<` and `>=`. In SQLite that also works on rows whose times have no fraction.
    pub(crate) fn bind_edge(&mut self, time: Timestamp) -> String {
        let name = self.bind(time);
        if self.dialect == Dialect::Sqlite { format!("replace({name}, '.000000Z', '')") } else { name }
    }
}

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
