//! The sessions that the server keeps for its clients.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox::{Cancel, Options, Request, Session};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::admission::Reservation;
use crate::lock;
use crate::refusal::{Kind, Refusal};

pub(crate) struct Sessions {
    /// Those of the HTTP routes. A conversation holds its own.
    by_id: Mutex<HashMap<String, Arc<Kept>>>,
    places: Arc<Semaphore>,
    most: usize,
}

/// One of the limited places for a session.
pub(crate) type Place = OwnedSemaphorePermit;

pub(crate) struct Kept {
    /// The lock is fair, so turns run in the order of their arrival.
    pub(crate) live: Arc<tokio::sync::Mutex<Live>>,
    pub(crate) options: Arc<Options>,
    /// Its `policy`, `limits` and `preload` stand in for those that a turn leaves out.
    pub(crate) defaults: Request,
    /// Stops its turns.
    pub(crate) cancel: Cancel,
}

pub(crate) struct Live {
    pub(crate) session: Session,
    pub(crate) memory: Reservation,
    last_used: Instant,
    _place: Place,
}

impl Kept {
    pub(crate) fn new(live: Live, options: Arc<Options>, defaults: Request, cancel: Cancel) -> Arc<Self> {
        Arc::new(Self { live: Arc::new(tokio::sync::Mutex::new(live)), options, defaults, cancel })
    }

    pub(crate) fn complete(&self, turn: &mut Request) {
        turn.limits = turn.limits.or(self.defaults.limits);
        turn.policy = turn.policy.take().or_else(|| self.defaults.policy.clone());
        turn.preload.extend_from_slice(&self.defaults.preload);
    }
}

impl Live {
    pub(crate) fn new(session: Session, memory: Reservation, place: Place) -> Self {
        let mut live = Self { session, memory, last_used: Instant::now(), _place: place };
        live.used();
        live
    }

    /// Starts its idle time again, and counts what it holds now.
    pub(crate) fn used(&mut self) {
        self.last_used = Instant::now();
        self.memory.resize(self.session.memory_mb().ceil() as u64);
    }
}

impl Sessions {
    pub(crate) fn new(most: usize) -> Self {
        let most = most.min(Semaphore::MAX_PERMITS);
        Self { by_id: Mutex::default(), places: Arc::new(Semaphore::new(most)), most }
    }

    pub(crate) fn count(&self) -> usize {
        self.most - self.places.available_permits()
    }

    pub(crate) fn place(&self) -> Result<Place, Refusal> {
        Arc::clone(&self.places).try_acquire_owned().map_err(|_| self.full())
    }

    pub(crate) fn full(&self) -> Refusal {
        let most = self.most;
        Kind::Busy
            .because(format!("all {most} sessions are in use; end one, or raise the server's --max-sessions"))
    }

    /// Gives the session an id. Whoever knows it can use the session, so it is not the one in the metrics.
    pub(crate) fn insert(&self, kept: Arc<Kept>) -> Result<String, Refusal> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| Kind::HostFault.because(error))?;
        lock(&self.by_id).insert(hex::encode(secret), kept);
        Ok(hex::encode(secret))
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Kept>, Refusal> {
        lock(&self.by_id).get(id).cloned().ok_or_else(unknown)
    }

    /// Ends a session, and cancels its turns.
    pub(crate) fn delete(&self, id: &str) -> Result<(), Refusal> {
        let removed = lock(&self.by_id).remove(id);
        removed.map(|kept| kept.cancel.cancel()).ok_or_else(unknown)
    }

    /// Ends the sessions that have had no turn for `idle`, and have none now.
    pub(crate) fn expire(&self, idle: Duration) {
        let is_over = |_: &String, kept: &mut Arc<Kept>| {
            Arc::strong_count(kept) == 1
                && kept.live.try_lock().is_ok_and(|live| live.last_used.elapsed() > idle)
        };
        // Freed outside the lock.
        let _expired: Vec<_> = lock(&self.by_id).extract_if(is_over).collect();
    }
}

fn unknown() -> Refusal {
    Kind::NotFound.because("there is no such session: it was deleted, or idle for too long; create another")
}
