//! Takes records from the threads that execute, and has a thread of its own write them.

mod health;
mod queue;
mod writer;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::queue::Queue;
use crate::{Location, Record, Rules, fork};

/// Writes records to a store, in the background and in batches.
///
/// No call fails. While the store cannot be written, a warning is logged once and rows wait on local disk;
/// later each arrives exactly once. Dropping the recorder flushes it. It goes on working in the child of a
/// `fork`, where it leaves the parent's rows to the parent.
pub struct Recorder {
    location: Location,
    rules: Option<Rules>,
    first: Lane,
}

/// The queue of one process. A forked child adds its own, and never touches those of its ancestors: their
/// threads are gone, and their locks may be held.
struct Lane {
    generation: u64,
    queue: Arc<Queue>,
    next: OnceLock<Box<Lane>>,
}

impl Lane {
    fn start(location: &Location, rules: Option<Rules>) -> Self {
        Self { generation: fork::generation(), queue: writer::start(location, rules), next: OnceLock::new() }
    }
}

impl Recorder {
    /// Starts the writer, which opens the store and [loads](Rules::load) the alert rules while the caller
    /// goes on.
    pub fn new(location: Location) -> Self {
        Self::start(location, None)
    }

    /// Starts a writer that follows these alert rules.
    pub fn with_rules(location: Location, rules: Rules) -> Self {
        Self::start(location, Some(rules))
    }

    fn start(location: Location, rules: Option<Rules>) -> Self {
        let _hold = fork::hold();
        Self { first: Lane::start(&location, rules.clone()), location, rules }
    }

    /// Where the records go.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Queues a record. It is in the store within about half a second.
    pub fn record(&self, record: Record) {
        let mut lane = &self.first;
        while lane.generation != fork::generation() {
            lane = lane.next.get().unwrap_or_else(|| {
                let _hold = fork::hold();
                lane.next.get_or_init(|| Box::new(Lane::start(&self.location, self.rules.clone())))
            });
        }
        lane.queue.push(record);
    }

    /// Waits until every record so far is in the store. If the store fails, or is silent for three seconds,
    /// they are left waiting on local disk.
    pub fn flush(&self) {
        if let Some(queue) = self.queue() {
            queue.flush();
        }
    }

    fn queue(&self) -> Option<&Queue> {
        std::iter::successors(Some(&self.first), |lane| lane.next.get().map(Box::as_ref))
            .find(|lane| lane.generation == fork::generation())
            .map(|lane| &*lane.queue)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some(queue) = self.queue() {
            queue.close();
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(&self.location).finish()
    }
}
