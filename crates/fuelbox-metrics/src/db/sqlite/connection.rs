//! Opening a SQLite file: creation, settings, migrations and checkpoints of its write-ahead log (WAL).

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::db::pending_migrations;
use crate::error::{Error, Result};
use crate::private_file;
use crate::util::lock;

const MIGRATIONS: &[&str] = &[include_str!("v1.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
const BUSY_POLL: Duration = Duration::from_millis(2);
/// A WAL larger than this is checkpointed on opening, because each process that opens the database first
/// reads the whole WAL.
const MAX_WAL_BYTES: u64 = 512 * 1024;

pub(super) fn open(path: &Path) -> Result<Connection> {
    create(path).map_err(|error| Error::Store {
        location: name(path),
        cause: error.to_string(),
        remedy: "make its folder writable, or set FUELBOX_DATABASE_URL to another place",
    })?;
    let mut connection = connect(path).map_err(|error| store_error(path, error))?;
    let found = version(&connection).map_err(|error| store_error(path, error))?;
    if !pending_migrations(MIGRATIONS, found, &name(path))?.is_empty() {
        let found = migrate(&mut connection).map_err(|error| store_error(path, error))?;
        pending_migrations(MIGRATIONS, found, &name(path))?;
    }
    Ok(connection)
}

/// Creates the database file, if it is missing, so that only its owner can read it. SQLite would make it
/// readable by everyone. The WAL and shared-memory files get the same mode as this one.
fn create(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a file drops the process's POSIX locks on it. The mutex keeps other threads
    // from opening the database until the descriptor that created it is closed.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = lock(&CREATING);
    match private_file::create_new(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_handler(Some(wait_while_busy))?;
    // Do not checkpoint on closing. A checkpoint syncs the disk twice, which would be most of the time that a
    // short-lived process spends on metrics.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -4096; PRAGMA temp_store = MEMORY",
    )?;
    Ok(connection)
}

/// The busy handler, which polls at a fixed interval. SQLite's own handler backs off so far that it misses
/// the gaps between a busy writer's transactions.
fn wait_while_busy(attempts: i32) -> bool {
    thread::sleep(BUSY_POLL);
    BUSY_POLL * attempts.unsigned_abs() < BUSY_TIMEOUT
}

fn version(connection: &Connection) -> rusqlite::Result<i64> {
    if !connection.table_exists(None, "sandbox_schema")? {
        return Ok(0);
    }
    connection.query_row("SELECT coalesce(max(version), 0) FROM sandbox_schema", [], |row| row.get(0))
}

/// Applies the pending migrations. Returns the schema version that it found once it held the write lock,
/// because another process may have migrated first.
fn migrate(connection: &mut Connection) -> rusqlite::Result<i64> {
    // Changing the journal mode does not call the busy handler, so it is retried here.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        thread::sleep(BUSY_POLL);
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch("CREATE TABLE IF NOT EXISTS sandbox_schema (version INTEGER PRIMARY KEY)")?;
    let found = version(&transaction)?;
    for (version, migration) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        transaction.execute_batch(migration)?;
        transaction.execute("INSERT INTO sandbox_schema VALUES (?1)", [version])?;
    }
    transaction.commit()?;
    Ok(found)
}

/// Checkpoints and truncates the WAL if it is large, unless another connection is using it.
pub(super) fn checkpoint_if_large(connection: &mut Connection, path: &Path) {
    let mut wal = path.as_os_str().to_owned();
    wal.push("-wal");
    if fs::metadata(PathBuf::from(wal)).is_ok_and(|wal| wal.len() > MAX_WAL_BYTES) {
        // Nothing is lost when this fails: the next process to open the database tries again.
        let _ = connection.busy_timeout(Duration::ZERO);
        let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        let _ = connection.busy_handler(Some(wait_while_busy));
    }
}

fn name(path: &Path) -> String {
    format!("sqlite:{}", path.display())
}

/// Converts a SQLite error into the crate's error, with advice on what to do.
pub(super) fn store_error(path: &Path, error: rusqlite::Error) -> Error {
    let cause = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        _ => error.to_string(),
    };
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig) => return Error::Refused(cause),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "end the transaction that another program holds on it"
        }
        Some(ErrorCode::DiskFull) => "free some disk space",
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "make the file and its folder writable, or set FUELBOX_DATABASE_URL to another place"
        }
        Some(ErrorCode::SystemIoFailure) => "check that its disk is a local one with free space",
        _ => "move the file away to start afresh, or set FUELBOX_DATABASE_URL to another place",
    };
    Error::Store { location: name(path), cause, remedy }
}
