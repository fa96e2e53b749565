//! The writer thread. It writes batches, drains the spool and checks the alert rules.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::health::Health;
use super::queue::{Job, Queue};
use crate::alerts::RuleEvaluator;
use crate::db::{self, Database};
use crate::delivery::Delivery;
use crate::error::Result;
use crate::spool::Spool;
use crate::{Location, Record, Rules};

/// The delay before a failed store is tried again. It doubles after each failure, up to [`MAX_BACKOFF`].
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(16);
/// How long the writer may spend draining the spool between two batches.
const DRAIN_BUDGET: Duration = Duration::from_millis(200);
/// How long the writer may spend draining the spool during a flush.
const FLUSH_DRAIN_BUDGET: Duration = Duration::from_secs(2);

pub(super) fn start(location: &Location, rules: Option<Rules>) -> Arc<Queue> {
    let queue = Arc::new(Queue::new(Health::new(location, rules)));
    let mut writer = Writer {
        db: None,
        delivery: Delivery::new(Spool::for_location(location)),
        evaluator: RuleEvaluator::new(),
        retry_at: None,
        backoff: MIN_BACKOFF,
        spool_pending: true,
        has_written: false,
        queue: ExitGuard(queue.clone()),
    };
    if let Err(error) = thread::Builder::new().name("fuelbox-metrics".into()).spawn(move || writer.run()) {
        queue.health.fail(&format!("cannot start the thread that writes metrics: {error}"));
    }
    queue
}

struct Writer {
    db: Option<Arc<dyn Database>>,
    delivery: Delivery,
    evaluator: RuleEvaluator,
    /// When to try the store again. This is set only while the store is failing.
    retry_at: Option<Instant>,
    backoff: Duration,
    /// Whether rows may be waiting in the spool.
    spool_pending: bool,
    /// Whether a row has been inserted since the last failure. A successful connection alone does not end an
    /// outage.
    has_written: bool,
    /// This field is last, so that the database is closed before the queue learns that the writer has exited.
    queue: ExitGuard,
}

/// Tells the queue when the writer exits, even if its thread panics or never starts.
struct ExitGuard(Arc<Queue>);

impl Drop for ExitGuard {
    fn drop(&mut self) {
        self.0.report_writer_exit();
    }
}

impl Writer {
    fn run(&mut self) {
        let queue = self.queue.0.clone();
        // Load the rules now, so that an invalid file is reported at start-up and not with the first alert.
        queue.health.notifier.rules();
        self.drain_spool(DRAIN_BUDGET);
        if let Some(db) = &self.db {
            db.prepare_to_insert();
        }
        loop {
            match queue.next_job(self.next_tick()) {
                Job::Write(records) => {
                    self.write(&records);
                    queue.report_progress(None);
                    self.check_rules(false);
                }
                Job::Flush(ticket) => {
                    // Another thread may have spooled rows since the spool was last drained.
                    self.spool_pending = true;
                    self.drain_spool(FLUSH_DRAIN_BUDGET);
                    self.check_rules(true);
                    queue.report_progress(Some(ticket));
                }
                Job::Tick => {
                    self.drain_spool(DRAIN_BUDGET);
                    self.check_rules(false);
                }
                Job::Stop => return,
            }
        }
    }

    /// Returns when to wake up even if nothing is queued: to retry the store, drain the spool or check the
    /// rules.
    fn next_tick(&self) -> Option<Instant> {
        if self.retry_at.is_some() {
            self.retry_at
        } else if self.spool_pending {
            Some(Instant::now())
        } else {
            self.evaluator.due()
        }
    }

    fn write(&mut self, records: &[Record]) {
        let queue = self.queue.0.clone();
        let backing_off = self.retry_at.is_some_and(|retry_at| Instant::now() < retry_at);
        let stored = !backing_off && self.attempt(|writer, db| writer.delivery.insert(db, records));
        if stored {
            self.has_written = true;
            self.evaluator.observe(queue.health.notifier.rules(), records);
        } else {
            queue.health.spool(records);
        }
        queue.finish_batch();
        self.spool_pending |= queue.health.is_failing();
    }

    /// Inserts rows from the spool for about `budget`. Ends the outage once the spool is empty and a row has
    /// been inserted.
    fn drain_spool(&mut self, budget: Duration) {
        if !self.spool_pending {
            return;
        }
        self.attempt(|Self { delivery, evaluator, spool_pending, has_written, queue, .. }, db| {
            let health = &queue.0.health;
            let drained = delivery.drain_spool(db, Some(Instant::now() + budget), |records| {
                *has_written = true;
                evaluator.observe(health.notifier.rules(), records);
            })?;
            *spool_pending = !drained;
            if *has_written && drained {
                health.recover(db);
            }
            Ok(())
        });
    }

    fn check_rules(&mut self, immediately: bool) {
        let is_due = self.evaluator.due().is_some_and(|due| immediately || due <= Instant::now());
        if is_due
            && self.retry_at.is_none()
            && let Some(db) = &self.db
        {
            self.evaluator.check(&**db, &self.queue.0.health.notifier);
        }
    }

    /// Runs `work` on the database and returns whether it succeeded. A failure is reported and starts a
    /// backoff.
    fn attempt(&mut self, work: impl FnOnce(&mut Self, &dyn Database) -> Result<()>) -> bool {
        let result = self.database().and_then(|db| work(self, &*db));
        match result {
            Ok(()) => {
                self.retry_at = None;
                self.backoff = MIN_BACKOFF;
                true
            }
            Err(error) => {
                self.retry_at = Some(Instant::now() + self.backoff);
                self.backoff = MAX_BACKOFF.min(2 * self.backoff);
                self.queue.0.health.fail(&error.to_string());
                self.spool_pending = true;
                self.has_written = false;
                false
            }
        }
    }

    /// Returns the database, which it opens on first use.
    fn database(&mut self) -> Result<Arc<dyn Database>> {
        if let Some(db) = &self.db {
            return Ok(db.clone());
        }
        let db = db::open(&self.queue.0.health.location.target)?;
        Ok(self.db.insert(Arc::from(db)).clone())
    }
}
