//! The bounded queue between the threads that run executions and the writer thread.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::health::Health;
use crate::Record;
use crate::util::lock;

/// How long a batch collects rows before it is written.
const BATCH_DELAY: Duration = Duration::from_millis(400);
/// The most rows in a batch. A batch becomes one transaction, or one file in the spool.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 8 * 1024 * 1024;
const MAX_BYTES: usize = 64 * 1024 * 1024;
/// How long a flush waits for a writer that makes no progress.
const STALL_TIMEOUT: Duration = Duration::from_secs(3);
/// How long closing waits for the writer to close the database and exit.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct Queue {
    pub(super) health: Health,
    state: Mutex<State>,
    for_writer: Condvar,
    for_flushers: Condvar,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    /// The batch that the writer is working on. It is kept here so that a flush can spool it if the writer
    /// hangs.
    being_written: Option<Arc<Vec<Record>>>,
    /// The number of the newest batch. Batches are numbered from 1.
    newest_batch: u64,
    flushes_requested: u64,
    flushes_done: u64,
    /// The number of the last batch that must be written to satisfy the flushes requested so far.
    flush_through: u64,
    /// A counter that the writer increments as it works, so that a flush can tell a slow writer from a stuck
    /// one.
    progress: u64,
    /// Whether nothing has been queued since the last flush was requested.
    flushed: bool,
    closed: bool,
    writer_exited: bool,
}

struct Batch {
    number: u64,
    created_at: Instant,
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
    /// Every row queued before the flush with this number has been written. The writer should finish its
    /// other pending work and then report the number.
    Flush(u64),
    /// The wake-up time that the writer asked for has come.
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
        let bytes = record.memory_size();
        let mut state = lock(&self.state);
        state.flushed = false;
        if let Some(batch) = state.batches.back_mut().filter(|batch| !batch.is_full()) {
            batch.records.push(record);
            batch.bytes += bytes;
            return;
        }
        // If the queue is full, the caller moves the oldest batch to the spool to make room.
        let queued = state.batches.iter().map(|batch| batch.bytes).sum::<usize>();
        let overflow = if queued >= MAX_BYTES { state.batches.pop_front() } else { None };
        state.newest_batch += 1;
        let batch =
            Batch { number: state.newest_batch, created_at: Instant::now(), records: vec![record], bytes };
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
        state.flushes_requested += 1;
        state.flush_through = state.newest_batch;
        self.for_writer.notify_one();
        let ticket = state.flushes_requested;
        let mut seen_progress = state.progress;
        let mut deadline = Instant::now() + STALL_TIMEOUT;
        while state.flushes_done < ticket {
            if state.progress != seen_progress {
                seen_progress = state.progress;
                deadline = Instant::now() + STALL_TIMEOUT;
            }
            if state.writer_exited || Instant::now() >= deadline {
                return self.spool_unwritten(state);
            }
            state = wait(&self.for_flushers, state, Some(deadline));
        }
    }

    /// Moves every unwritten row to the spool and completes the pending flushes. This is for when the writer
    /// is stuck or has exited.
    fn spool_unwritten(&self, mut state: MutexGuard<'_, State>) {
        let being_written = state.being_written.take();
        let batches = std::mem::take(&mut state.batches);
        let ticket = state.flushes_requested;
        drop(state);
        let queued = batches.iter().map(|batch| &batch.records);
        for records in being_written.as_deref().into_iter().chain(queued) {
            self.health.fail(&format!(
                "the metrics store {} does not answer; check that it can be reached and is not locked",
                self.health.location
            ));
            self.health.spool(records);
        }
        self.report_progress(Some(ticket));
    }

    pub(super) fn close(&self) {
        if !lock(&self.state).flushed {
            self.flush();
        }
        let mut state = lock(&self.state);
        state.closed = true;
        self.for_writer.notify_one();
        let _state = self.for_flushers.wait_timeout_while(state, CLOSE_TIMEOUT, |state| !state.writer_exited);
    }

    /// Blocks until the writer has something to do, or until the time `tick`.
    pub(super) fn next_job(&self, tick: Option<Instant>) -> Job {
        let mut state = lock(&self.state);
        loop {
            let now = Instant::now();
            let first = state.batches.front();
            let needed_by_flush = first.is_some_and(|batch| batch.number <= state.flush_through);
            if state.flushes_done < state.flushes_requested && !needed_by_flush {
                return Job::Flush(state.flushes_requested);
            }
            let due = first.map(|batch| {
                if needed_by_flush || batch.is_full() { now } else { batch.created_at + BATCH_DELAY }
            });
            if due.is_some_and(|due| due <= now)
                && let Some(batch) = state.batches.pop_front()
            {
                let records = Arc::new(batch.records);
                state.being_written = Some(records.clone());
                return Job::Write(records);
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

    /// Records that the writer's batch is now in the store or in the spool.
    pub(super) fn finish_batch(&self) {
        lock(&self.state).being_written = None;
    }

    /// Tells the flushing threads that the writer has made progress. `flush` is the number of a flush that is
    /// now complete, if there is one.
    pub(super) fn report_progress(&self, flush: Option<u64>) {
        let mut state = lock(&self.state);
        state.progress += 1;
        if let Some(flush) = flush {
            state.flushes_done = state.flushes_done.max(flush);
        }
        drop(state);
        self.for_flushers.notify_all();
    }

    /// Tells the flushing threads that the writer has exited, so that they stop waiting for it.
    pub(super) fn report_writer_exit(&self) {
        lock(&self.state).writer_exited = true;
        self.for_flushers.notify_all();
    }
}

fn wait<'a>(signal: &Condvar, state: MutexGuard<'a, State>, until: Option<Instant>) -> MutexGuard<'a, State> {
    match until.map(|until| until.saturating_duration_since(Instant::now())) {
        Some(timeout) => signal.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner).0,
        None => signal.wait(state).unwrap_or_else(PoisonError::into_inner),
    }
}
