//! The embedded SQLite store.

mod connection;
mod values;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use rusqlite::{CachedStatement, Connection, TransactionBehavior, params};

use self::values::{bind_params, bind_record, time_text};
use super::{COLUMNS, Database, Dialect, Row, Sql};
use crate::Record;
use crate::error::Result;
use crate::util::lock;
use fuelbox_fork as fork;

/// The number of rows that one `INSERT` statement takes. Within a statement the index cursors keep their
/// positions, which saves most of the searching.
const ROWS_PER_STATEMENT: usize = 32;

/// All the idle connections of the process, kept in one place so that they can be closed before a fork. Lock
/// it only while holding a [`fork::ForkGuard`].
static IDLE: Mutex<Vec<IdleConnection>> = Mutex::new(Vec::new());

struct IdleConnection {
    /// The id of the [`Sqlite`] that opened the connection.
    owner: u64,
    /// The [`file_id`] of the database file when the connection was opened.
    file: Option<u64>,
    connection: Connection,
}

/// Runs before each fork. SQLite keeps a per-process table of its file locks, and a child inherits that table but not
/// the locks. One inherited connection would therefore break locking for every later connection to the same file.
fn close_idle() {
    lock(&IDLE).clear();
}

pub(super) struct Sqlite {
    id: u64,
    path: PathBuf,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        fork::set_before_fork(close_idle);
        let database = Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), path: path.to_owned() };
        database.with_connection(|connection| {
            connection::checkpoint_if_large(connection, path);
            Ok(())
        })?;
        Ok(database)
    }

    /// Runs `work` on an idle or new connection. Forks wait until it is done.
    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let _fork_guard = fork::guard();
        // Reconnect if the file has been deleted or replaced. Rows written to the old file would vanish
        // without an error.
        let mut idle = match self.take_idle().filter(|idle| idle.file == file_id(&self.path)) {
            Some(idle) => idle,
            None => {
                let connection = connection::open(&self.path)?;
                IdleConnection { owner: self.id, file: file_id(&self.path), connection }
            }
        };
        let value = work(&mut idle.connection).map_err(|error| connection::store_error(&self.path, error))?;
        lock(&IDLE).push(idle);
        Ok(value)
    }

    fn take_idle(&self) -> Option<IdleConnection> {
        let mut idle = lock(&IDLE);
        let index = idle.iter().position(|idle| idle.owner == self.id)?;
        Some(idle.swap_remove(index))
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        let _fork_guard = fork::guard();
        while let Some(idle) = self.take_idle() {
            drop(idle);
        }
    }
}

#[cfg(unix)]
fn file_id(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file))
}

/// Returns a constant if the file exists. Windows does not let an open database be deleted or replaced.
#[cfg(not(unix))]
fn file_id(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|_| 0)
}

/// Prepares the statement that inserts `rows` rows. Its first parameter is `created_at`.
fn insert_statement(connection: &Connection, rows: usize) -> rusqlite::Result<CachedStatement<'_>> {
    let names: Vec<_> = COLUMNS.iter().map(|column| column.name).collect();
    let row = format!("(?1{})", ", ?".repeat(names.len()));
    // With OR FAIL, SQLite needs no statement journal. After an error the whole transaction is rolled back
    // anyway.
    connection.prepare_cached(&format!(
        "INSERT OR FAIL INTO sandbox_metrics (created_at, {}) VALUES {} ON CONFLICT (execution_id) DO NOTHING",
        names.join(", "),
        vec![row; rows].join(", "),
    ))
}

/// Inserts the records, `rows_per_statement` at a time. Their number must be a multiple of that.
fn insert_rows(
    connection: &Connection,
    records: &[Record],
    rows_per_statement: usize,
) -> rusqlite::Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut statement = insert_statement(connection, rows_per_statement)?;
    statement.raw_bind_parameter(1, time_text(Timestamp::now()))?;
    let mut scratch = Vec::new();
    for group in records.chunks(rows_per_statement) {
        for (first, record) in (2..).step_by(COLUMNS.len()).zip(group) {
            bind_record(&mut statement, first, record, &mut scratch)?;
        }
        statement.raw_execute()?;
    }
    Ok(())
}

impl Database for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn insert(&self, records: &[Record]) -> Result<()> {
        self.with_connection(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let (groups, rest) = records.as_chunks::<ROWS_PER_STATEMENT>();
            insert_rows(&transaction, groups.as_flattened(), ROWS_PER_STATEMENT)?;
            insert_rows(&transaction, rest, 1)?;
            for record in records {
                let Some(audit) = &record.audit else { continue };
                transaction
                    .prepare_cached("INSERT OR IGNORE INTO sandbox_audits VALUES (?, ?, ?)")?
                    .execute(params![record.execution_id, time_text(record.timestamp), audit.as_bytes()])?;
            }
            transaction.commit()
        })
    }

    fn execute_exclusive(&self, sql: &Sql) -> Result<u64> {
        self.with_connection(|connection| {
            let mut statement = connection.prepare_cached(&sql.text.replace('$', "?"))?;
            bind_params(&mut statement, &sql.params)?;
            Ok(statement.raw_execute()? as u64)
        })
    }

    fn prepare_to_insert(&self) {
        // An error is ignored here. It will occur again with the first row, and be reported then.
        let _ = self.with_connection(|connection| {
            // The statement stays in the connection's cache.
            insert_statement(connection, 1)?;
            Ok(())
        });
    }

    fn query(&self, sql: &Sql, each: &mut (dyn FnMut(&dyn Row) + Send)) -> Result<()> {
        self.with_connection(|connection| {
            let mut statement = connection.prepare_cached(&sql.text.replace('$', "?"))?;
            bind_params(&mut statement, &sql.params)?;
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                each(row);
            }
            Ok(())
        })
    }
}
