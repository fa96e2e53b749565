//! One small interface over SQLite and PostgreSQL, so that each query is written once.

mod columns;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::path::PathBuf;

use jiff::Timestamp;

pub(crate) use self::columns::{COLUMNS, read_record};
use crate::error::{Error, Result};
use crate::record::{Record, storable_time, without_nul};

/// An open database, which any number of threads may use. It reconnects when necessary.
pub(crate) trait Database: Send + Sync {
    fn dialect(&self) -> Dialect;

    /// Whether the database is on this machine.
    fn is_local(&self) -> bool {
        true
    }

    /// Inserts the records in one transaction. A record whose id is already stored is skipped.
    fn insert(&self, records: &[Record]) -> Result<()>;

    /// Runs one statement and calls `each` for every row of its result, as it arrives.
    fn query(&self, sql: &Sql, each: &mut (dyn FnMut(&dyn Row) + Send)) -> Result<()>;

    /// Runs one statement and returns the number of rows changed. Calls to this method are serialised across
    /// all processes that use the database.
    fn execute_exclusive(&self, sql: &Sql) -> Result<u64>;

    /// Does the setup for inserts in advance. It would otherwise delay the first row, and with it the exit of
    /// a short-lived process.
    fn prepare_to_insert(&self) {}
}

/// Which database to open.
#[derive(Clone)]
pub(crate) enum Target {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Server>),
}

impl Target {
    /// Parses the part of a URL after `postgres:`.
    #[cfg(feature = "postgres")]
    pub(crate) fn postgres(url: &str) -> Result<Self> {
        Ok(Self::Postgres(Box::new(postgres::Server::parse(url)?)))
    }

    #[cfg(not(feature = "postgres"))]
    pub(crate) fn postgres(_url: &str) -> Result<Self> {
        Err(Error::missing_feature("a postgres:// URL", "postgres"))
    }
}

pub(crate) fn open(target: &Target) -> Result<Box<dyn Database>> {
    Ok(match target {
        Target::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
        #[cfg(feature = "postgres")]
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

    /// Runs a query and collects what `read` returns for each row.
    pub(crate) fn query_rows<T: Send>(
        &self,
        sql: &Sql,
        read: impl Fn(&dyn Row) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.query(sql, &mut |row| rows.push(read(row)))?;
        Ok(rows)
    }
}

/// A row of a query's result. Each getter returns `None` if the value is null or has another type.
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

/// An SQL statement and its parameters. The text refers to them as `$1`, `$2` and so on.
pub(crate) struct Sql {
    pub(crate) dialect: Dialect,
    pub(crate) text: String,
    params: Vec<Param>,
}

impl Sql {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self { dialect, text: String::new(), params: Vec::new() }
    }

    /// Adds a parameter and returns its placeholder.
    pub(crate) fn bind(&mut self, param: impl Into<Param>) -> String {
        self.params.push(param.into());
        format!("${}", self.params.len())
    }

    /// Adds a time for comparison with `<` or `>=`, and returns an expression for it.
    ///
    /// SQLite compares times as text. A zero fraction is removed from the bound, so that the comparison is
    /// also right for rows whose times were written without one.
    pub(crate) fn bind_time_bound(&mut self, time: Timestamp) -> String {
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

/// Returns the migrations that a store at schema version `found` still needs. Fails if the store is newer
/// than this release.
fn pending_migrations<'a>(migrations: &'a [&'a str], found: i64, location: &str) -> Result<&'a [&'a str]> {
    migrations.get(usize::try_from(found).unwrap_or(0)..).ok_or_else(|| Error::NewerSchema {
        location: location.to_owned(),
        found,
        supported: migrations.len() as i64,
    })
}
