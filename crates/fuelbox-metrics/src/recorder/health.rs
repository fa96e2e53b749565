//! Handles an outage of the store: logs a warning, raises the alert and spools rows to disk. Any thread may
//! use it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::alerts::Notifier;
use crate::db::Database;
use crate::outage::OutageMarker;
use crate::spool::Spool;
use crate::util::lock;
use crate::{Alert, AlertKind, Location, Record, Rules};

pub(super) struct Health {
    pub(super) location: Location,
    pub(super) notifier: Notifier,
    outage: OutageMarker,
    spool: Mutex<Spool>,
    /// Whether this recorder has warned of the current outage.
    failing: AtomicBool,
    /// Whether this recorder has warned that rows are being lost because the spool cannot be written either.
    losing_rows: AtomicBool,
}

impl Health {
    pub(super) fn new(location: &Location, rules: Option<Rules>) -> Self {
        let spool = Spool::for_location(location);
        Self {
            location: location.clone(),
            notifier: Notifier::new(location, rules),
            outage: OutageMarker::in_spool(&spool),
            spool: Mutex::new(spool),
            failing: AtomicBool::new(false),
            losing_rows: AtomicBool::new(false),
        }
    }

    /// Reports that the store cannot be written. Each recorder logs one warning per outage, and only the
    /// first recorder to notice calls the webhook.
    pub(super) fn fail(&self, problem: &str) {
        if !self.failing.swap(true, Relaxed) {
            tracing::warn!("{problem}. Executions go on, and their rows wait on local disk");
            let alert = Alert::new(AlertKind::StoreUnwritable, self.location.to_string(), problem.to_owned());
            if self.outage.begin(&alert) {
                self.notifier.post(&alert);
            }
        }
    }

    /// Whether this recorder, or another with the same data folder, has reported an outage that has not
    /// ended.
    pub(super) fn is_failing(&self) -> bool {
        self.failing.load(Relaxed) || self.outage.exists()
    }

    /// Ends the outage, if there is one.
    pub(super) fn recover(&self, db: &dyn Database) {
        if self.failing.swap(false, Relaxed) {
            tracing::info!("the metrics store {} is being written again", self.location);
        }
        if let Err(error) = self.outage.end(db) {
            tracing::warn!("cannot store the alert about an outage: {error}");
        }
    }

    /// Writes records to the spool. If that fails they are lost, and a warning is logged once.
    pub(super) fn spool(&self, records: &[Record]) {
        let mut spool = lock(&self.spool);
        match spool.add(records) {
            Ok(()) => self.losing_rows.store(false, Relaxed),
            Err(error) => {
                let already_warned = self.losing_rows.swap(true, Relaxed);
                if !already_warned {
                    tracing::warn!(
                        "metrics rows are being lost: they cannot wait in {} either ({error}); repair the store {}",
                        spool.dir.display(),
                        self.location,
                    );
                }
            }
        }
    }
}
