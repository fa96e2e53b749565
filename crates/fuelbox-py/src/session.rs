//! A session that several threads can share. They get it one at a time, in the order in which they asked.
//!
//! The lock is a chain of channels: each holder receives the session from the one before it, and sends it on to the
//! next. Unlike a mutex, this lets a Python thread fix its position in the queue and leave the wait to another thread.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use fuelbox::{Error, ErrorKind, Limits, Options, Request, Result, SessionDefaults};
use pyo3::prelude::*;

use crate::convert::{RawRequest, parse_request};
use crate::engine::engine;
use crate::errors::{host_fault, to_py_err};
use crate::grants::Grants;

/// The value that holders of the lock pass on: the session, or `None` once it is closed.
type SessionSlot = Option<fuelbox::Session>;

#[pyclass(frozen)]
pub(crate) struct Session {
    #[pyo3(get)]
    id: String,
    tail: Mutex<QueueTail>,
    settings: Arc<Settings>,
}

/// A copy of what the session was opened with, so that a turn's limits are known while another turn runs.
struct Settings {
    options: Options,
    defaults: SessionDefaults,
}

/// The end of the queue for a session.
struct QueueTail {
    /// Receives the session when the last [`SessionLock`] in the queue is dropped.
    receiver: Receiver<SessionSlot>,
    /// The process in which that lock was created.
    process_id: u32,
}

/// A place in the queue for a session, which [`acquire`](Self::acquire) waits for. Dropping it passes the session on.
pub(crate) struct SessionLock {
    /// Receives the session from the previous holder. It is `None` when there is nothing to wait for.
    previous: Option<Receiver<SessionSlot>>,
    session: SessionSlot,
    next: Sender<SessionSlot>,
}

impl SessionLock {
    pub(crate) fn would_block(&self) -> bool {
        self.previous.is_some()
    }

    /// Waits until all earlier holders have released the session.
    pub(crate) fn acquire(&mut self) -> Result<&mut fuelbox::Session> {
        if let Some(previous) = self.previous.take() {
            self.session = previous.recv().ok().flatten();
        }
        let closed = "the session is closed, or was in use when this process was forked; start another";
        self.session.as_mut().ok_or_else(|| Error::new(ErrorKind::InvalidSession, closed))
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        // A lock that was never acquired must still receive the session in order to pass it on.
        let _ = self.acquire();
        let _ = self.next.send(self.session.take());
    }
}

impl Session {
    fn wrap(session: fuelbox::Session, settings: Arc<Settings>) -> Self {
        let id = session.id().to_owned();
        let (sender, receiver) = channel();
        let _ = sender.send(Some(session));
        Self { id, tail: Mutex::new(QueueTail { receiver, process_id: std::process::id() }), settings }
    }

    /// Joins the queue, without waiting. The caller must hold the GIL, which keeps another thread from forking while
    /// `tail` is locked.
    pub(crate) fn enqueue(&self, _: Python<'_>) -> SessionLock {
        let process_id = std::process::id();
        let (next, receiver) = channel();
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let previous = std::mem::replace(&mut *tail, QueueTail { receiver, process_id });
        match previous.receiver.try_recv() {
            Ok(session) => SessionLock { previous: None, session, next },
            // The holder is a thread of the process that this one was forked from, so it will never release it here.
            Err(_) if previous.process_id != process_id => {
                SessionLock { previous: None, session: None, next }
            }
            Err(_) => SessionLock { previous: Some(previous.receiver), session: None, next },
        }
    }

    /// Returns the limits that a turn would run under.
    pub(crate) fn limits_for(&self, turn: &Request) -> Result<Limits> {
        self.settings.defaults.limits_for(turn, &self.settings.options)
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, grants: &Grants, defaults: RawRequest, path: Option<PathBuf>) -> PyResult<Self> {
        let engine = engine(py)?;
        let options = grants.options.clone();
        let defaults = parse_request(defaults).and_then(SessionDefaults::from_request).map_err(to_py_err)?;
        let settings =
            Arc::new(Settings { options: options.clone().ceiling(true), defaults: defaults.clone() });
        let session = match path {
            Some(path) => {
                py.detach(|| engine.load_session_with(path, options, defaults)).map_err(to_py_err)?
            }
            None => engine.session_with(options, defaults),
        };
        Ok(Self::wrap(session, settings))
    }

    /// Joins the queue for one operation other than a turn.
    fn claim(&self, py: Python<'_>) -> Claim {
        let lock = self.enqueue(py);
        Claim {
            would_block: lock.would_block(),
            lock: Mutex::new(Some(lock)),
            settings: Arc::clone(&self.settings),
        }
    }
}

/// A place in a session's queue. Any thread may use it, once, and then waits there with the GIL released.
#[pyclass(frozen)]
pub(crate) struct Claim {
    #[pyo3(get)]
    would_block: bool,
    lock: Mutex<Option<SessionLock>>,
    settings: Arc<Settings>,
}

impl Claim {
    fn take_lock(&self) -> Option<SessionLock> {
        self.lock.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn with_session<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut fuelbox::Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut lock = self.take_lock().ok_or_else(|| to_py_err(host_fault("the claim was used already")))?;
        py.detach(move || work(lock.acquire()?)).map_err(to_py_err)
    }
}

#[pymethods]
impl Claim {
    fn fork(&self, py: Python<'_>) -> PyResult<Session> {
        Ok(Session::wrap(self.with_session(py, |session| session.fork())?, Arc::clone(&self.settings)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with_session(py, |session| session.save(path))
    }

    fn read_file(&self, py: Python<'_>, name: &str, max_bytes: Option<u64>) -> PyResult<Vec<u8>> {
        self.with_session(py, |session| match max_bytes {
            Some(max_bytes) => session.read_file_up_to(name, max_bytes),
            None => session.read_file(name),
        })
    }

    fn write_file(&self, py: Python<'_>, name: &str, content: &[u8]) -> PyResult<()> {
        self.with_session(py, |session| session.write_file(name, content))
    }

    fn remove_file(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.with_session(py, |session| session.remove_file(name))
    }

    fn list_files(&self, py: Python<'_>) -> PyResult<Vec<(String, u64)>> {
        let files = self.with_session(py, |session| session.list_files())?;
        Ok(files.into_iter().map(|file| (file.path, file.bytes)).collect())
    }

    fn close(&self, py: Python<'_>) {
        let Some(mut lock) = self.take_lock() else { return };
        py.detach(move || {
            if lock.acquire().is_ok() {
                drop(lock.session.take());
            }
        });
    }
}

impl Drop for Claim {
    /// Dropping an unused lock waits for the turn before it, which may need the GIL that this thread holds.
    fn drop(&mut self) {
        if let Some(lock) = self.take_lock().filter(SessionLock::would_block) {
            let _ = std::thread::Builder::new().name("fuelbox-claim".to_owned()).spawn(move || drop(lock));
        }
    }
}
