//! Gets rows into a store: new ones, and those that have waited in the spool.

use std::time::Instant;

use crate::db::Database;
use crate::error::{Error, Result};
use crate::outage::Outage;
use crate::spool::Spool;
use crate::{Record, Store};

pub(crate) struct Delivery {
    spool: Spool,
    warned: bool,
}

impl Delivery {
    pub(crate) fn new(spool: Spool) -> Self {
        Self { spool, warned: false }
    }

    /// Stores the records. Those that the store refuses are set aside, so that they hold up no others.
    pub(crate) fn insert(&mut self, db: &dyn Database, records: &[Record]) -> Result<()> {
        let mut refused = Vec::new();
        let Some(error) = insert_or_split(db, records, &mut refused)? else { return Ok(()) };
        let fate = match self.spool.set_aside(&refused) {
            Ok(()) => format!("kept in {}", self.spool.dir.display()),
            Err(error) => format!("lost ({error})"),
        };
        if !std::mem::replace(&mut self.warned, true) {
            tracing::warn!("{error}. Such rows are {fate}");
        }
        Ok(())
    }

    /// Delivers waiting files, showing their rows to `stored`. Returns false if the deadline came first.
    pub(crate) fn catch_up(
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

/// Halves the batch until it has found the rows that are refused, and returns one of the refusals.
fn insert_or_split(
    db: &dyn Database,
    records: &[Record],
    refused: &mut Vec<Record>,
) -> Result<Option<Error>> {
    match db.insert(records) {
        Err(Error::Refused(_)) if records.len() > 1 => {
            let (first, second) = records.split_at(records.len() / 2);
            Ok(insert_or_split(db, first, refused)?.or(insert_or_split(db, second, refused)?))
        }
        Err(error @ Error::Refused(_)) => {
            refused.extend_from_slice(records);
            Ok(Some(error))
        }
        result => result.map(|()| None),
    }
}

impl Store {
    /// Stores the rows that wait on local disk since an outage, and returns their number.
    ///
    /// A recorder does this by itself. Call it to see those rows where none is running.
    pub fn deliver_waiting(&self) -> Result<u64> {
        let spool = Spool::of(&self.location);
        let outage = Outage::of(&spool);
        let mut rows = 0;
        Delivery::new(spool).catch_up(&*self.db, None, |records| rows += records.len() as u64)?;
        if rows > 0 {
            outage.end(&*self.db)?;
        }
        Ok(rows)
    }
}
