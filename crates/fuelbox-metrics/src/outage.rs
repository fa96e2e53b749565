//! The alert that a store cannot be written. It waits beside the rows, in the spool, until the store is back.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::{fs, io};

use jiff::Timestamp;

use crate::alerts::store_ended;
use crate::db::Database;
use crate::error::Result;
use crate::spool::Spool;
use crate::{Alert, Location, private};

pub(crate) struct Outage {
    path: PathBuf,
}

impl Outage {
    pub(crate) fn of(spool: &Spool) -> Self {
        Self { path: spool.dir.join("outage.v1.json") }
    }

    /// Notes the outage, and returns false if another recorder has done so already.
    pub(crate) fn begin(&self, alert: &Alert) -> bool {
        let noted =
            private::create_new(&self.path).and_then(|mut file| file.write_all(&serde_json::to_vec(alert)?));
        !noted.is_err_and(|error: io::Error| error.kind() == ErrorKind::AlreadyExists && self.is_noted())
    }

    pub(crate) fn is_noted(&self) -> bool {
        self.path.exists()
    }

    fn read(&self) -> Option<Alert> {
        let alert = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        Some(Alert { last_seen_at: Timestamp::now(), ..alert })
    }

    /// Moves the alert, if there is one, into the store.
    pub(crate) fn end(&self, db: &dyn Database) -> Result<()> {
        let stored = self.read().map_or(Ok(()), |alert| store_ended(db, &alert));
        let _ = fs::remove_file(&self.path);
        stored
    }
}

impl Location {
    /// The alert that this store cannot be written, if a recorder with this data folder has found so and
    /// none has written to it since. This does not ask the store.
    pub fn outage(&self) -> Option<Alert> {
        Outage::of(&Spool::of(self)).read()
    }

    /// How many rows wait on local disk for this store. This does not ask the store.
    pub fn waiting_rows(&self) -> u64 {
        Spool::of(self).files().iter().filter(|file| !file.refused).map(|file| file.rows).sum()
    }
}
