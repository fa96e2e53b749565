//! The thread that writes batches, delivers what waits in the spool and checks the alert rules.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::health::Health;
use super::queue::{Job, Queue};
use crate::alerts::Watcher;
use crate::db::{self, Database};
use crate::delivery::Delivery;
use crate::error::Result;
use crate::spool::Spool;
use crate::{Location, Record, Rules};

/// How long a store that has failed is left alone, at first and after doubling each time.
const MIN_REST: Duration = Duration::from_secs(1);
const MAX_REST: Duration = Duration::from_secs(16);
/// How long one turn at the spool lasts, between batches and during a flush.
const TURN: Duration = Duration::from_millis(200);
const FLUSH_TURN: Duration = Duration::from_secs(2);

pub(super) fn start(location: &Location, rules: Option<Rules>) -> Arc<Queue> {
    let queue = Arc::new(Queue::new(Health::new(location, rules)));
    let mut writer = Writer {
        db: None,
        delivery: Delivery::new(Spool::of(location)),
        watcher: Watcher::new(),
        retry_at: None,
        rest: MIN_REST,
        backlog: true,
        has_written: false,
        queue: Presence(queue.clone()),
    };
    if let Err(error) = thread::Builder::new().name("fuelbox-metrics".into()).spawn(move || writer.run()) {
        queue.health.fail(&format!("cannot start the thread that writes metrics: {error}"));
    }
    queue
}

struct Writer {
    db: Option<Arc<dyn Database>>,
    delivery: Delivery,
    watcher: Watcher,
    /// Set while the store is failing.
    retry_at: Option<Instant>,
    rest: Duration,
    /// Whether rows may be waiting in the spool.
    backlog: bool,
    /// Whether a row has gone in since the last failure. To connect proves nothing.
    has_written: bool,
    /// Last, so that the database is closed before anyone hears that the writer has gone.
    queue: Presence,
}

/// Tells the queue when the writer has gone, also if its thread panics or never starts.
struct Presence(Arc<Queue>);

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Writer {
    fn run(&mut self) {
        let queue = self.queue.0.clone();
        // A rules file that is wrong is reported at once, not with the first alert.
        queue.health.notifier.rules();
        self.catch_up(TURN);
        self.db.iter().for_each(|db| db.prepare_to_insert());
        loop {
            let catch_up_at = self.backlog.then(Instant::now);
            let tick = self.retry_at.or_else(|| catch_up_at.into_iter().chain(self.watcher.due()).min());
            match queue.next_job(tick) {
                Job::Write(records) => {
                    self.write(&records);
                    queue.report(None);
                    self.check_rules(false);
                }
                Job::Flush(ticket) => {
                    // A caller may have spooled rows while the last turn was under way.
                    self.backlog = true;
                    self.catch_up(FLUSH_TURN);
                    self.check_rules(true);
                    queue.report(Some(ticket));
                }
                Job::Tick => {
                    self.catch_up(TURN);
                    self.check_rules(false);
                }
                Job::Stop => return,
            }
        }
    }

    fn write(&mut self, records: &[Record]) {
        let queue = self.queue.0.clone();
        let resting = self.retry_at.is_some_and(|retry_at| Instant::now() < retry_at);
        let stored = !resting && self.attempt(|writer, db| writer.delivery.insert(db, records));
        if stored {
            self.has_written = true;
            self.watcher.observe(queue.health.notifier.rules(), records);
        } else {
            queue.health.spool(records);
        }
        queue.finish_batch();
        self.backlog |= queue.health.is_failing();
    }

    fn catch_up(&mut self, turn: Duration) {
        if !self.backlog {
            return;
        }
        self.attempt(|Self { delivery, watcher, backlog, has_written, queue, .. }, db| {
            let health = &queue.0.health;
            *backlog = !delivery.catch_up(db, Some(Instant::now() + turn), |records| {
                *has_written = true;
                watcher.observe(health.notifier.rules(), records);
            })?;
            if *has_written && !*backlog {
                health.recover(db);
            }
            Ok(())
        });
    }

    fn check_rules(&mut self, at_once: bool) {
        let is_due = self.watcher.due().is_some_and(|due| at_once || due <= Instant::now());
        if let (true, None, Some(db)) = (is_due, self.retry_at, &self.db) {
            self.watcher.check(&**db, &self.queue.0.health.notifier);
        }
    }

    /// Runs `work` on the store, opening it first if need be, and takes note of a failure.
    fn attempt(&mut self, work: impl FnOnce(&mut Self, &dyn Database) -> Result<()>) -> bool {
        let result = self.database().and_then(|db| work(self, &*db));
        match result {
            Ok(()) => {
                self.retry_at = None;
                self.rest = MIN_REST;
                true
            }
            Err(error) => {
                self.retry_at = Some(Instant::now() + self.rest);
                self.rest = MAX_REST.min(2 * self.rest);
                self.queue.0.health.fail(&error.to_string());
                self.backlog = true;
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
