//! Accepts records from the threads that run executions, and writes them on a background thread.

mod health;
mod queue;
mod writer;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::queue::Queue;
use crate::{Location, Record, Rules};
use fuelbox_fork as fork;

/// Writes records to a store, in the background and in batches.
///
/// No method fails. While the store cannot be written, one warning is logged and rows wait on local disk;
/// each is inserted exactly once later. Dropping the recorder flushes it. It keeps working in the child of a
/// `fork`, where it leaves the rows queued before the fork for the parent to write.
pub struct Recorder {
    location: Location,
    rules: Option<Rules>,
    first: ProcessQueue,
}

/// The queue of one process, as a node in a linked list.
///
/// A forked child appends its own node and never uses the queues of its ancestors: their writer threads do
/// not exist in the child, and their locks may be held.
struct ProcessQueue {
    generation: u64,
    queue: Arc<Queue>,
    next: OnceLock<Box<ProcessQueue>>,
}

impl ProcessQueue {
    fn start(location: &Location, rules: Option<Rules>) -> Self {
        Self { generation: fork::generation(), queue: writer::start(location, rules), next: OnceLock::new() }
    }
}

impl Recorder {
    /// Starts the writer thread. It opens the store and [loads](Rules::load) the alert rules in the
    /// background.
    pub fn new(location: Location) -> Self {
        Self::start(location, None)
    }

    /// Starts a writer that follows these alert rules.
    pub fn with_rules(location: Location, rules: Rules) -> Self {
        Self::start(location, Some(rules))
    }

    fn start(location: Location, rules: Option<Rules>) -> Self {
        let _fork_guard = fork::guard();
        Self { first: ProcessQueue::start(&location, rules.clone()), location, rules }
    }

    /// Returns the location of the store that the records are written to.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Queues a record. It is in the store within about half a second.
    pub fn record(&self, record: Record) {
        let mut node = &self.first;
        while node.generation != fork::generation() {
            node = node.next.get().unwrap_or_else(|| {
                let _fork_guard = fork::guard();
                node.next.get_or_init(|| Box::new(ProcessQueue::start(&self.location, self.rules.clone())))
            });
        }
        node.queue.push(record);
    }

    /// Waits until every record queued so far is in the store. If the store fails, or does not respond for
    /// three seconds, the records are left waiting on local disk.
    pub fn flush(&self) {
        if let Some(queue) = self.queue() {
            queue.flush();
        }
    }

    /// Returns the current process's queue. A forked child has none until it records something.
    fn queue(&self) -> Option<&Queue> {
        let mut node = &self.first;
        while node.generation != fork::generation() {
            node = node.next.get()?;
        }
        Some(&node.queue)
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
