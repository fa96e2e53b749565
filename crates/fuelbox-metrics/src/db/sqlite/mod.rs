//! The embedded store.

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
use crate::fork;
use crate::util::lock;

/// Within one statement the indexes' cursors keep their places, which saves most of the searching.
const GROUP_ROWS: usize = 32;

/// Every connection of the process that is not in use, so that a fork can close them. It is locked only
/// under a [`fork::Hold`].
static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

struct Idle {
    owner: u64,
    file: Option<u64>,
    connection: Connection,
}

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
        database.with(|connection| {
            connection::shorten_log(connection, path);
            Ok(())
        })?;
        Ok(database)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let _hold = fork::hold();
        // Rows written to a file that has since been deleted would vanish without an error.
        let mut idle = match self.take_idle().filter(|idle| idle.file == file_id(&self.path)) {
            Some(idle) => idle,
            None => {
                let connection = connection::open(&self.path)?;
                Idle { owner: self.id, file: file_id(&self.path), connection }
            }
        };
        let value = work(&mut idle.connection).map_err(|error| connection::explain(&self.path, error))?;
        lock(&IDLE).push(idle);
        Ok(value)
    }

    fn take_idle(&self) -> Option<Idle> {
        let mut idle = lock(&IDLE);
        let index = idle.iter().position(|idle| idle.owner == self.id)?;
        Some(idle.swap_remove(index))
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        let _hold = fork::hold();
        while self.take_idle().is_some() {}
    }
}

#[cfg(unix)]
fn file_id(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file))
}

/// Windows does not let an open database be deleted or replaced.
#[cfg(not(unix))]
fn file_id(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|_| 0)
}

/// The statement that inserts this many rows. Its first parameter is `created_at`.
fn insertion(connection: &Connection, rows: usize) -> rusqlite::Result<CachedStatement<'_>> {
    let names: Vec<_> = COLUMNS.iter().map(|column| column.name).collect();
    let row = format!("(?1{})", ", ?".repeat(names.len()));
    // OR FAIL spares SQLite a journal for each statement; the transaction is rolled back as a whole anyway.
    connection.prepare_cached(&format!(
        "INSERT OR FAIL INTO sandbox_metrics (created_at, {}) VALUES {} ON CONFLICT (execution_id) DO NOTHING",
        names.join(", "),
        vec![row; rows].join(", "),
    ))
}

/// Inserts the records `at_once` to a statement, which must divide their number.
fn insert_rows(connection: &Connection, records: &[Record], at_once: usize) -> rusqlite::Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut statement = insertion(connection, at_once)?;
    statement.raw_bind_parameter(1, time_text(Timestamp::now()))?;
    let mut scratch = Vec::new();
    for group in records.chunks(at_once) {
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
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let (groups, rest) = records.as_chunks::<GROUP_ROWS>();
            insert_rows(&transaction, groups.as_flattened(), GROUP_ROWS)?;
            insert_rows(&transaction, rest, 1)?;
            for (record, audit) in records.iter().filter_map(|record| Some((record, record.audit.as_ref()?)))
            {
                transaction
                    .prepare_cached("INSERT OR IGNORE INTO sandbox_audits VALUES (?, ?, ?)")?
                    .execute(params![record.execution_id, time_text(record.timestamp), audit.as_bytes()])?;
            }
            transaction.commit()
        })
    }

    fn change(&self, sql: &Sql) -> Result<u64> {
        self.with(|connection| {
            let mut statement = connection.prepare_cached(&sql.text.replace('$', "?"))?;
            bind_params(&mut statement, &sql.params)?;
            Ok(statement.raw_execute()? as u64)
        })
    }

    fn prepare_to_insert(&self) {
        // Whatever fails here fails again with the first row, and is reported then.
        let _ = self.with(|connection| insertion(connection, 1).map(drop));
    }

    fn query(&self, sql: &Sql, each: &mut (dyn FnMut(&dyn Row) + Send)) -> Result<()> {
        self.with(|connection| {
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
