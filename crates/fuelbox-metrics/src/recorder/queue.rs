//! The bounded queue between the threads that execute and the writer.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::health::Health;
use crate::Record;
use crate::util::lock;

/// How long rows gather before they are written.
const GATHER: Duration = Duration::from_millis(400);
/// A batch is one transaction, or one file of the spool.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 8 * 1024 * 1024;
const MAX_BYTES: usize = 64 * 1024 * 1024;
/// How long a flush waits for a writer that gets nothing done.
const PATIENCE: Duration = Duration::from_secs(3);
/// How long closing waits for the writer to let go of the store.
const FAREWELL: Duration = Duration::from_millis(500);

pub(super) struct Queue {
    pub(super) health: Health,
    state: Mutex<State>,
    for_writer: Condvar,
    for_flushers: Condvar,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    /// Kept here so that a flush can save these rows if the writer hangs on them.
    being_written: Option<Arc<Vec<Record>>>,
    /// Batches are numbered from 1 in the order in which they were begun.
    begun: u64,
    flushes_asked: u64,
    flushes_done: u64,
    /// The last batch that the flushes asked for so far need.
    flush_through: u64,
    steps: u64,
    /// Whether nothing has been queued since the last flush was asked for.
    flushed: bool,
    closed: bool,
    gone: bool,
}

struct Batch {
    number: u64,
    begun_at: Instant,
    records: Vec<Record>,
    bytes: usize,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.records.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }
}

/// What the writer does next.
pub(super) enum Job {
    Write(Arc<Vec<Record>>),
    /// Every row before this flush is written: finish what else is owed, and report its number.
    Flush(u64),
    /// The time that the writer asked to be woken at has come.
    Tick,
    Stop,
}

impl Queue {
    pub(super) fn new(health: Health) -> Self {
        Self {
            health,
            state: Mutex::new(State { flushed: true, ..State::default() }),
            for_writer: Condvar::new(),
            for_flushers: Condvar::new(),
        }
    }

    pub(super) fn push(&self, mut record: Record) {
        record.make_storable();
        let bytes = record.weight();
        let mut state = lock(&self.state);
        state.flushed = false;
        if let Some(batch) = state.batches.back_mut().filter(|batch| !batch.is_full()) {
            batch.records.push(record);
            batch.bytes += bytes;
            return;
        }
        // A writer that has fallen this far behind is relieved by the callers, a batch at a time.
        let queued = state.batches.iter().map(|batch| batch.bytes).sum::<usize>();
        let overflow = if queued >= MAX_BYTES { state.batches.pop_front() } else { None };
        state.begun += 1;
        let batch = Batch { number: state.begun, begun_at: Instant::now(), records: vec![record], bytes };
        state.batches.push_back(batch);
        drop(state);
        self.for_writer.notify_one();
        if let Some(batch) = overflow {
            self.health.fail(&format!("the metrics store {} does not keep up", self.health.location));
            self.health.spool(&batch.records);
        }
    }

    pub(super) fn flush(&self) {
        self.wait_for_writer();
        self.health.notifier.flush();
    }

    fn wait_for_writer(&self) {
        let mut state = lock(&self.state);
        state.flushed = true;
        state.flushes_asked += 1;
        state.flush_through = state.begun;
        self.for_writer.notify_one();
        let ticket = state.flushes_asked;
        let (mut steps, mut deadline) = (state.steps, Instant::now() + PATIENCE);
        while state.flushes_done < ticket {
            if state.steps != steps {
                (steps, deadline) = (state.steps, Instant::now() + PATIENCE);
            }
            if state.gone || Instant::now() >= deadline {
                return self.give_up(state);
            }
            state = wait(&self.for_flushers, state, Some(deadline));
        }
    }

    fn give_up(&self, mut state: MutexGuard<'_, State>) {
        let (being_written, batches) = (state.being_written.take(), std::mem::take(&mut state.batches));
        let ticket = state.flushes_asked;
        drop(state);
        for records in being_written.as_deref().into_iter().chain(batches.iter().map(|batch| &batch.records))
        {
            self.health.fail(&format!(
                "the metrics store {} does not answer; check that it can be reached and is not locked",
                self.health.location
            ));
            self.health.spool(records);
        }
        self.report(Some(ticket));
    }

    pub(super) fn close(&self) {
        if !lock(&self.state).flushed {
            self.flush();
        }
        let mut state = lock(&self.state);
        state.closed = true;
        self.for_writer.notify_one();
        drop(self.for_flushers.wait_timeout_while(state, FAREWELL, |state| !state.gone));
    }

    /// Blocks until the writer has something to do.
    pub(super) fn next_job(&self, tick: Option<Instant>) -> Job {
        let mut state = lock(&self.state);
        loop {
            let now = Instant::now();
            let first = state.batches.front();
            let wanted = first.is_some_and(|batch| batch.number <= state.flush_through);
            if state.flushes_done < state.flushes_asked && !wanted {
                return Job::Flush(state.flushes_asked);
            }
            let due =
                first.map(|batch| if wanted || batch.is_full() { now } else { batch.begun_at + GATHER });
            if let Some(batch) = state.batches.pop_front_if(|_| due.is_some_and(|due| due <= now)) {
                return Job::Write(state.being_written.insert(Arc::new(batch.records)).clone());
            }
            if state.closed {
                return Job::Stop;
            }
            if tick.is_some_and(|tick| tick <= now) {
                return Job::Tick;
            }
            state = wait(&self.for_writer, state, due.into_iter().chain(tick).min());
        }
    }

    /// Says that the writer's batch is in the store or in the spool.
    pub(super) fn finish_batch(&self) {
        lock(&self.state).being_written = None;
    }

    /// Tells the flushers that a step has been made, and which flush is done if one is.
    pub(super) fn report(&self, flush: Option<u64>) {
        let mut state = lock(&self.state);
        state.steps += 1;
        state.flushes_done = state.flushes_done.max(flush.unwrap_or(0));
        drop(state);
        self.for_flushers.notify_all();
    }

    /// Tells the flushers that there is no writer to wait for.
    pub(super) fn abandon(&self) {
        lock(&self.state).gone = true;
        self.for_flushers.notify_all();
    }
}

fn wait<'a>(signal: &Condvar, state: MutexGuard<'a, State>, until: Option<Instant>) -> MutexGuard<'a, State> {
    match until.map(|until| until.saturating_duration_since(Instant::now())) {
        Some(timeout) => signal.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner).0,
        None => signal.wait(state).unwrap_or_else(PoisonError::into_inner),
    }
}
