//! A session that threads share. It is handed from each user to the next, in the order in which they asked.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};

use fuelbox::{Error, ErrorKind, Result};
use pyo3::prelude::*;

use crate::engine::{engine, raise};
use crate::grants::Grants;

/// A session, or nothing once it is closed.
type Baton = Option<fuelbox::Session>;

#[pyclass(frozen)]
pub(crate) struct Session {
    #[pyo3(get)]
    id: String,
    /// Where the last user so far will leave it, and the process in which that user runs.
    last: Mutex<(Receiver<Baton>, u32)>,
}

/// A place in the queue. Dropping it hands the session on.
pub(crate) struct Place {
    before: Option<Receiver<Baton>>,
    baton: Baton,
    after: Sender<Baton>,
}

impl Place {
    pub(crate) fn is_first(&self) -> bool {
        self.before.is_none()
    }

    /// Waits for the users before this one.
    pub(crate) fn session(&mut self) -> Result<&mut fuelbox::Session> {
        if let Some(before) = self.before.take() {
            self.baton = before.recv().ok().flatten();
        }
        let closed = "the session is closed, or was in use when this process was forked; start another";
        self.baton.as_mut().ok_or_else(|| Error::new(ErrorKind::InvalidSession, closed))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = self.session();
        let _ = self.after.send(self.baton.take());
    }
}

impl Session {
    fn of(session: fuelbox::Session) -> Self {
        let (id, (sender, receiver)) = (session.id().to_owned(), channel());
        let _ = sender.send(Some(session));
        Self { id, last: Mutex::new((receiver, std::process::id())) }
    }

    pub(crate) fn queue(&self, _: Python<'_>) -> Place {
        let ((after, next), process) = (channel(), std::process::id());
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let (before, users_process) = std::mem::replace(&mut *last, (next, process));
        match before.try_recv() {
            Ok(baton) => Place { before: None, baton, after },
            Err(_) => Place { before: (users_process == process).then_some(before), baton: None, after },
        }
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut fuelbox::Session) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut place = self.queue(py);
        py.detach(move || work(place.session()?)).map_err(raise)
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, grants: &Grants, path: Option<PathBuf>) -> PyResult<Self> {
        let (engine, options) = (engine(py)?, grants.0.clone());
        match path {
            Some(path) => py.detach(|| engine.load_session(path, options)).map(Self::of).map_err(raise),
            None => Ok(Self::of(engine.session(options))),
        }
    }

    fn fork(&self, py: Python<'_>) -> PyResult<Self> {
        self.with(py, |session| session.fork()).map(Self::of)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(py, |session| session.save(path))
    }

    fn read_file(&self, py: Python<'_>, name: &str) -> PyResult<Vec<u8>> {
        self.with(py, |session| session.read_file(name))
    }

    fn close(&self, py: Python<'_>) {
        let mut place = self.queue(py);
        py.detach(move || {
            if place.session().is_ok() {
                drop(place.baton.take());
            }
        });
    }
}
