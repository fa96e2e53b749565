//! The thread that writes batches, and delivers what waits in the spool.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::queue::{Job, Queue};
use crate::db::{self, Database};
use crate::error::{Error, Result};
use crate::spool::Spool;
use crate::{Location, Record};

/// How long a store that has failed is left alone.
const RETRY: Duration = Duration::from_secs(1);
/// How long one turn at the spool lasts, between batches and during a flush.
const TURN: Duration = Duration::from_millis(200);
const FLUSH_TURN: Duration = Duration::from_secs(2);

pub(super) fn start(location: &Location) -> Arc<Queue> {
    let queue = Arc::new(Queue::new(location));
    let mut writer = Writer {
        queue: queue.clone(),
        location: location.clone(),
        spool: Spool::of(location),
        db: None,
        retry_at: None,
        backlog: true,
    };
    if let Err(error) = thread::Builder::new().name("fuelbox-metrics".into()).spawn(move || writer.run()) {
        queue.warn_failing(&format!("cannot start the thread that writes metrics: {error}"));
    }
    queue
}

struct Writer {
    queue: Arc<Queue>,
    location: Location,
    spool: Spool,
    db: Option<Box<dyn Database>>,
    /// Set while the store is failing.
    retry_at: Option<Instant>,
    /// Whether rows may be waiting in the spool.
    backlog: bool,
}

impl Writer {
    fn run(&mut self) {
        self.catch_up(TURN);
        loop {
            let tick = self.backlog.then(|| self.retry_at.unwrap_or_else(Instant::now));
            match self.queue.next_job(tick) {
                Job::Write(records) => {
                    self.write(&records);
                    self.queue.report(None);
                }
                Job::Flush(ticket) => {
                    if self.backlog {
                        self.catch_up(FLUSH_TURN);
                    }
                    self.queue.report(Some(ticket));
                }
                Job::Tick => self.catch_up(TURN),
                Job::Stop => return,
            }
        }
    }

    fn write(&mut self, records: &[Record]) {
        let resting = self.retry_at.is_some_and(|retry_at| Instant::now() < retry_at);
        let stored = !resting && self.attempt(|writer| writer.insert(records));
        if self.queue.finish_batch() && !stored {
            self.queue.spool(records);
        }
        self.backlog |= self.queue.is_failing();
    }

    fn catch_up(&mut self, turn: Duration) {
        let deadline = Instant::now() + turn;
        self.attempt(|writer| {
            writer.connect()?;
            for file in writer.spool.files() {
                if Instant::now() > deadline {
                    return Ok(());
                }
                match file.read() {
                    Ok(records) => writer.insert(&records).map(|()| file.remove())?,
                    Err(error) => tracing::warn!("cannot read {}: {error}", file.path.display()),
                }
            }
            writer.backlog = false;
            writer.queue.end_failing();
            Ok(())
        });
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        let result = work(self);
        self.retry_at = result.is_err().then(|| Instant::now() + RETRY);
        if let Err(error) = &result {
            self.queue.warn_failing(&error.to_string());
            self.backlog = true;
        }
        result.is_ok()
    }

    fn connect(&mut self) -> Result<&dyn Database> {
        let db = match self.db.take() {
            Some(db) => db,
            None => db::open(&self.location)?,
        };
        Ok(&**self.db.insert(db))
    }

    fn insert(&mut self, records: &[Record]) -> Result<(), Error> {
        self.connect()?.insert(records)
    }
}

/// Also runs when the thread panics or never starts.
impl Drop for Writer {
    fn drop(&mut self) {
        self.queue.abandon();
    }
}
