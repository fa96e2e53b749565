//! Inserts rows into a store, both new rows and those that have waited in the spool.

use std::time::Instant;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::outage::OutageMarker;
use crate::spool::Spool;
use crate::{Record, Store};

pub(crate) struct Delivery {
    spool: Spool,
    /// Whether a refused row has been logged. Only the first one is.
    warned: bool,
}

impl Delivery {
    pub(crate) fn new(spool: Spool) -> Self {
        Self { spool, warned: false }
    }

    /// Inserts the records. Those that the store refuses are quarantined in the spool, so that they do not
    /// block the others.
    pub(crate) fn insert(&mut self, db: &dyn Database, records: &[Record]) -> Result<()> {
        let mut refused = Vec::new();
        let Some(error) = insert_or_split(db, records, &mut refused)? else { return Ok(()) };
        let whereabouts = match self.spool.quarantine(&refused) {
            Ok(()) => format!("kept in {}", self.spool.dir.display()),
            Err(error) => format!("lost ({error})"),
        };
        if !self.warned {
            self.warned = true;
            tracing::warn!("{error}. Such rows are {whereabouts}");
        }
        Ok(())
    }

    /// Inserts the rows of the spool's files, and calls `stored` with those of each file. Returns false if
    /// the deadline passed before every file was handled.
    pub(crate) fn drain_spool(
        &mut self,
        db: &dyn Database,
        deadline: Option<Instant>,
        mut stored: impl FnMut(&[Record]),
    ) -> Result<bool> {
        for file in self.spool.files().into_iter().filter(|file| !file.refused) {
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Ok(false);
            }
            match file.read() {
                Ok(records) => {
                    self.insert(db, &records)?;
                    file.remove();
                    stored(&records);
                }
                Err(error) => {
                    tracing::warn!("cannot read the waiting rows in {}: {error}", file.path.display())
                }
            }
        }
        self.spool.remove_unfinished();
        Ok(true)
    }
}

/// Inserts a batch, bisecting it to isolate the rows that the store refuses. Adds those rows to `refused`,
/// and returns the error for one of them.
fn insert_or_split(
    db: &dyn Database,
    records: &[Record],
    refused: &mut Vec<Record>,
) -> Result<Option<Error>> {
    match db.insert(records) {
        Err(Error::Refused(_)) if records.len() > 1 => {
            let (first, second) = records.split_at(records.len() / 2);
            let first_error = insert_or_split(db, first, refused)?;
            let second_error = insert_or_split(db, second, refused)?;
            Ok(first_error.or(second_error))
        }
        Err(error @ Error::Refused(_)) => {
            refused.extend_from_slice(records);
            Ok(Some(error))
        }
        Err(error) => Err(error),
        Ok(()) => Ok(None),
    }
}

impl Store {
    /// Inserts the rows that an outage left waiting on local disk, and returns their number.
    ///
    /// A recorder does this automatically. Call it to make those rows visible when no recorder is running.
    pub fn deliver_waiting(&self) -> Result<u64> {
        let spool = Spool::for_location(&self.location);
        let outage = OutageMarker::in_spool(&spool);
        let mut rows = 0;
        Delivery::new(spool).drain_spool(&*self.db, None, |records| rows += records.len() as u64)?;
        if rows > 0 {
            outage.end(&*self.db)?;
        }
        Ok(rows)
    }
}
