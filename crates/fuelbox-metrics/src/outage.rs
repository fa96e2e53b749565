//! The alert that a store cannot be written. It is kept as a marker file in the spool's folder until the
//! store works again.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use jiff::Timestamp;

use crate::alerts::store_ended;
use crate::db::Database;
use crate::error::Result;
use crate::spool::Spool;
use crate::{Alert, Location, private_file};

pub(crate) struct OutageMarker {
    path: PathBuf,
}

impl OutageMarker {
    pub(crate) fn in_spool(spool: &Spool) -> Self {
        Self { path: spool.dir.join("outage.v1.json") }
    }

    /// Creates the marker file. Returns false if another recorder has created it already.
    pub(crate) fn begin(&self, alert: &Alert) -> bool {
        let written = private_file::create_new(&self.path)
            .and_then(|mut file| file.write_all(&serde_json::to_vec(alert)?));
        match written {
            // This error also occurs if a file is in the way of the spool's folder.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => !self.exists(),
            _ => true,
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.path.exists()
    }

    fn read(&self) -> Option<Alert> {
        let alert = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        Some(Alert { last_seen_at: Timestamp::now(), ..alert })
    }

    /// Stores the outage's alert, if there is one, as an ended episode, and removes the marker file.
    pub(crate) fn end(&self, db: &dyn Database) -> Result<()> {
        let stored = match self.read() {
            Some(alert) => store_ended(db, &alert),
            None => Ok(()),
        };
        let _ = fs::remove_file(&self.path);
        stored
    }
}

impl Location {
    /// Returns the alert that this store cannot be written, if a recorder with this data folder has raised it
    /// and none has written to the store since. This does not contact the store.
    pub fn outage(&self) -> Option<Alert> {
        OutageMarker::in_spool(&Spool::for_location(self)).read()
    }

    /// Returns the number of rows that wait on local disk for this store. This does not contact the store.
    pub fn waiting_rows(&self) -> u64 {
        Spool::for_location(self).files().iter().filter(|file| !file.refused).map(|file| file.rows).sum()
    }
}
