//! What any thread does when the store lets it down: warn, raise the alert and put rows on disk.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::alerts::Notifier;
use crate::db::Database;
use crate::outage::Outage;
use crate::spool::Spool;
use crate::util::lock;
use crate::{Alert, AlertKind, Location, Record, Rules};

pub(super) struct Health {
    pub(super) location: Location,
    pub(super) notifier: Notifier,
    outage: Outage,
    spool: Mutex<Spool>,
    /// Whether these have been warned of in the present episode.
    failing: AtomicBool,
    losing: AtomicBool,
}

impl Health {
    pub(super) fn new(location: &Location, rules: Option<Rules>) -> Self {
        let spool = Spool::of(location);
        Self {
            location: location.clone(),
            notifier: Notifier::new(location, rules),
            outage: Outage::of(&spool),
            spool: Mutex::new(spool),
            failing: AtomicBool::new(false),
            losing: AtomicBool::new(false),
        }
    }

    /// Each recorder warns once an episode. Only the first of them calls the webhook.
    pub(super) fn fail(&self, problem: &str) {
        if !self.failing.swap(true, Relaxed) {
            tracing::warn!("{problem}. Executions go on, and their rows wait on local disk");
            let alert = Alert::new(AlertKind::StoreUnwritable, self.location.to_string(), problem.to_owned());
            if self.outage.begin(&alert) {
                self.notifier.post(&alert);
            }
        }
    }

    /// Whether this recorder, or another with the same data folder, is in an episode.
    pub(super) fn is_failing(&self) -> bool {
        self.failing.load(Relaxed) || self.outage.is_noted()
    }

    /// Ends the episode, if there is one.
    pub(super) fn recover(&self, db: &dyn Database) {
        if self.failing.swap(false, Relaxed) {
            tracing::info!("the metrics store {} is being written again", self.location);
        }
        if let Err(error) = self.outage.end(db) {
            tracing::warn!("cannot store the alert about an outage: {error}");
        }
    }

    pub(super) fn spool(&self, records: &[Record]) {
        let mut spool = lock(&self.spool);
        match spool.add(records) {
            Ok(()) => self.losing.store(false, Relaxed),
            Err(error) if !self.losing.swap(true, Relaxed) => tracing::warn!(
                "metrics rows are being lost: they cannot wait in {} either ({error}); repair the store {}",
                spool.dir.display(),
                self.location,
            ),
            Err(_) => {}
        }
    }
}
