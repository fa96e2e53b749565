//! The sessions that the server keeps for its clients.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox::{Cancel, Options, Session, SessionDefaults};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::admission::MemoryReservation;
use crate::api_error::{ApiError, ErrorType};
use crate::queue_share::QueueShare;
use crate::sync::lock;

/// Limits the number of open sessions, and finds them by id.
pub(crate) struct SessionRegistry {
    /// The sessions created through `/v1/sessions`. An MCP session takes a permit too, but its handler owns it.
    by_id: Mutex<HashMap<String, Arc<SessionHandle>>>,
    permits: Arc<Semaphore>,
    max_sessions: usize,
}

/// Allows one session to be open.
pub(crate) type SessionPermit = OwnedSemaphorePermit;

/// A session as requests share it: its fixed settings, and its state behind a lock.
pub(crate) struct SessionHandle {
    /// Tokio's mutex is fair, so turns run in the order of their arrival.
    pub(crate) state: Arc<tokio::sync::Mutex<SessionState>>,
    pub(crate) options: Arc<Options>,
    /// A copy of the session's defaults, so that a turn can be admitted while another holds the lock.
    pub(crate) defaults: SessionDefaults,
    /// Cancels all of the session's turns, whether they are running or waiting.
    pub(crate) cancel: Cancel,
    pub(crate) share: QueueShare,
}

/// The part of a session that a turn changes.
pub(crate) struct SessionState {
    pub(crate) session: Session,
    pub(crate) reservation: MemoryReservation,
    last_used: Instant,
    _permit: SessionPermit,
}

impl SessionHandle {
    pub(crate) fn new(
        state: SessionState,
        options: Arc<Options>,
        defaults: SessionDefaults,
        cancel: Cancel,
        share: QueueShare,
    ) -> Arc<Self> {
        Arc::new(Self { state: Arc::new(tokio::sync::Mutex::new(state)), options, defaults, cancel, share })
    }
}

impl SessionState {
    pub(crate) fn new(session: Session, reservation: MemoryReservation, permit: SessionPermit) -> Self {
        let mut state = Self { session, reservation, last_used: Instant::now(), _permit: permit };
        state.mark_used();
        state
    }

    /// Restarts the idle timer, and resizes the reservation to the memory that the session holds now.
    pub(crate) fn mark_used(&mut self) {
        self.last_used = Instant::now();
        self.reservation.resize(self.session.memory_mb().max(self.session.resident_mb()).ceil() as u64);
    }
}

impl SessionRegistry {
    pub(crate) fn new(max_sessions: usize) -> Self {
        let max_sessions = max_sessions.min(Semaphore::MAX_PERMITS);
        Self { by_id: Mutex::default(), permits: Arc::new(Semaphore::new(max_sessions)), max_sessions }
    }

    pub(crate) fn count(&self) -> usize {
        self.max_sessions - self.permits.available_permits()
    }

    pub(crate) fn try_acquire(&self) -> Result<SessionPermit, ApiError> {
        Arc::clone(&self.permits).try_acquire_owned().map_err(|_| self.full_error())
    }

    /// Waits a moment for a permit, since a session that has just been ended gives its own back from another task.
    pub(crate) async fn acquire_soon(&self) -> Option<SessionPermit> {
        let acquire = Arc::clone(&self.permits).acquire_owned();
        tokio::time::timeout(Duration::from_millis(100), acquire).await.ok()?.ok()
    }

    pub(crate) fn full_error(&self) -> ApiError {
        let max = self.max_sessions;
        let message = format!("all {max} sessions are in use; end one, or raise the server's --max-sessions");
        ApiError::new(ErrorType::Busy, message)
    }

    /// Registers a session, and returns a new random id for it. Anyone who knows this id can use the session, so it
    /// differs from the `session_id` that the metrics record.
    pub(crate) fn insert(&self, handle: Arc<SessionHandle>) -> Result<String, ApiError> {
        let id = secret_id().map_err(|error| ApiError::new(ErrorType::HostFault, error))?;
        lock(&self.by_id).insert(id.clone(), handle);
        Ok(id)
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<SessionHandle>, ApiError> {
        lock(&self.by_id).get(id).cloned().ok_or_else(not_found)
    }

    /// Ends a session, and cancels its turns.
    pub(crate) fn delete(&self, id: &str) -> Result<(), ApiError> {
        let handle = lock(&self.by_id).remove(id).ok_or_else(not_found)?;
        handle.cancel.cancel();
        Ok(())
    }

    /// Ends each session that has been unused for longer than `idle_timeout`, unless a request is using it now.
    pub(crate) fn expire(&self, idle_timeout: Duration) {
        let is_expired = |_: &String, handle: &mut Arc<SessionHandle>| {
            Arc::strong_count(handle) == 1
                && handle.state.try_lock().is_ok_and(|state| state.last_used.elapsed() > idle_timeout)
        };
        // The sessions are collected so that they are freed after the lock is released.
        let _expired: Vec<_> = lock(&self.by_id).extract_if(is_expired).collect();
    }
}

/// An id that cannot be guessed.
pub(crate) fn secret_id() -> Result<String, getrandom::Error> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret)?;
    Ok(hex::encode(secret))
}

fn not_found() -> ApiError {
    let message = "there is no such session: it was deleted, or idle for too long; create another";
    ApiError::new(ErrorType::NotFound, message)
}
