//! Decides when work may start: in the order of arrival, once a thread is free and its memory fits.
//!
//! The threads take their next job themselves, so a core never idles while a runtime wakes up to hand one over.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::{io, thread};

use fuelbox::Cancel;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::lock;
use crate::refusal::{Kind, Refusal};

/// Dropping it ends the threads, once the queue is empty.
pub(crate) struct Admission {
    shared: Arc<Shared>,
    tickets: Arc<Semaphore>,
    capacity: usize,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    total_mb: u64,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    arrivals: u64,
    running: usize,
    idle_threads: usize,
    /// By running jobs and by sessions.
    reserved_mb: u64,
    closed: bool,
}

struct Job {
    number: u64,
    memory_mb: u64,
    start: Box<dyn FnOnce(Result<Reservation, Refusal>) + Send>,
}

/// The right to wait, and then to run.
pub(crate) type Ticket = OwnedSemaphorePermit;

/// Memory that counts until it is dropped: a running job's, or a session's.
pub(crate) struct Reservation {
    shared: Arc<Shared>,
    memory_mb: u64,
    running: bool,
}

/// How busy the server is.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Load {
    /// Requests that have a thread.
    pub(crate) running: usize,
    /// Requests that wait for a thread, for memory or for their session.
    pub(crate) queued: usize,
    /// The memory and disk limits of what runs, and what sessions hold.
    pub(crate) reserved_memory_mb: u64,
    /// The most that may be reserved.
    pub(crate) total_memory_mb: u64,
}

impl Admission {
    pub(crate) fn start(jobs: usize, queue: usize, total_mb: u64) -> io::Result<Self> {
        let shared = Arc::new(Shared { state: Mutex::default(), changed: Condvar::new(), total_mb });
        let capacity = jobs.saturating_add(queue).min(Semaphore::MAX_PERMITS);
        let admission = Self { shared, tickets: Arc::new(Semaphore::new(capacity)), capacity };
        for _ in 0..jobs {
            let shared = Arc::clone(&admission.shared);
            thread::Builder::new().name("fuelbox-job".to_owned()).spawn(move || shared.work())?;
        }
        Ok(admission)
    }

    pub(crate) fn ticket(&self) -> Result<Ticket, Refusal> {
        Arc::clone(&self.tickets).try_acquire_owned().map_err(|_| match self.tickets.is_closed() {
            true => Kind::Unavailable.because("the server is shutting down"),
            false => Kind::Busy.because("the queue is full; try again, or raise the server's --queue"),
        })
    }

    /// Gives out no more tickets.
    pub(crate) fn close(&self) {
        self.tickets.close();
    }

    /// How many tickets are out.
    pub(crate) fn accepted(&self) -> usize {
        self.capacity - self.tickets.available_permits()
    }

    pub(crate) fn load(&self) -> Load {
        let state = lock(&self.shared.state);
        Load {
            running: state.running,
            queued: self.accepted().saturating_sub(state.running),
            reserved_memory_mb: state.reserved_mb,
            total_memory_mb: self.shared.total_mb,
        }
    }

    /// A reservation of nothing yet, for a session.
    pub(crate) fn reservation(&self) -> Reservation {
        Reservation { shared: Arc::clone(&self.shared), memory_mb: 0, running: false }
    }

    /// Does `work` when its turn comes. Dropping the future takes it out of the queue, or else raises `cancel`.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        ticket: Ticket,
        memory_mb: u64,
        cancel: Cancel,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, receiver) = oneshot::channel();
        let start = Box::new(move |reserved: Result<Reservation, Refusal>| {
            let result = reserved.and_then(|_reservation| work());
            // Before the answer, so that the client's next request finds its place free.
            drop(ticket);
            let _ = sender.send(result);
        });
        let number = self.shared.enqueue(memory_mb, start);
        let mut waiting = Waiting { shared: &self.shared, number, cancel: Some(cancel) };
        let result = receiver.await;
        waiting.cancel = None;
        result.unwrap_or_else(|_| Err(Kind::HostFault.because("the engine panicked; see the server's log")))
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        lock(&self.shared.state).closed = true;
        self.shared.changed.notify_all();
    }
}

impl Shared {
    fn enqueue(&self, memory_mb: u64, start: Box<dyn FnOnce(Result<Reservation, Refusal>) + Send>) -> u64 {
        self.change(|state| {
            state.arrivals += 1;
            state.queue.push_back(Job { number: state.arrivals, memory_mb, start });
            state.arrivals
        })
    }

    /// Makes a change after which a job may be able to start.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state);
        self.wake(&state);
        result
    }

    fn wake(&self, state: &State) {
        if state.idle_threads > 0 && !state.queue.is_empty() {
            self.changed.notify_one();
        }
    }

    fn work(self: Arc<Self>) {
        while let Some((job, reserved)) = self.next() {
            let _ = catch_unwind(AssertUnwindSafe(|| (job.start)(reserved)));
        }
    }

    fn next(self: &Arc<Self>) -> Option<(Job, Result<Reservation, Refusal>)> {
        let mut state = lock(&self.state);
        loop {
            let (free, alone) = (self.total_mb.saturating_sub(state.reserved_mb), state.running == 0);
            // If nothing runs, sessions hold the memory, and waiting would not free it.
            if let Some(job) = state.queue.pop_front_if(|job| job.memory_mb <= free || alone) {
                self.wake(&state);
                let memory_mb = job.memory_mb;
                if memory_mb > free {
                    let why = format!(
                        "this needs {memory_mb} MB, and sessions leave only {free} MB; delete a session, ask for \
                         lower limits, or raise the server's --total-memory"
                    );
                    return Some((job, Err(Kind::Busy.because(why))));
                }
                state.running += 1;
                state.reserved_mb += memory_mb;
                return Some((job, Ok(Reservation { shared: Arc::clone(self), memory_mb, running: true })));
            }
            if state.closed && state.queue.is_empty() {
                return None;
            }
            state.idle_threads += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.idle_threads -= 1;
        }
    }
}

impl Reservation {
    pub(crate) fn memory_mb(&self) -> u64 {
        self.memory_mb
    }

    pub(crate) fn resize(&mut self, memory_mb: u64) {
        self.shared.change(|state| state.reserved_mb = state.reserved_mb - self.memory_mb + memory_mb);
        self.memory_mb = memory_mb;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shared.change(|state| {
            state.reserved_mb -= self.memory_mb;
            state.running -= usize::from(self.running);
        });
    }
}

/// A job whose caller still wants its answer.
struct Waiting<'a> {
    shared: &'a Shared,
    number: u64,
    cancel: Option<Cancel>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(cancel) = &self.cancel {
            cancel.cancel();
            // Dropped outside the lock: it may own a session, and with it a reservation.
            let _job = self.shared.change(|state| {
                let at = state.queue.iter().position(|job| job.number == self.number)?;
                state.queue.remove(at)
            });
        }
    }
}
