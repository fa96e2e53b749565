//! One call from Python: a run, a turn, a call to a plugin or many runs. It is done on the caller's thread where that is possible, and
//! otherwise on a thread of its own, which reports events.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use fuelbox::{Cancel, Control, Engine, Request, Stream};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::engine::{engine, fault, raise};
use crate::functions::{Call, Functions};
use crate::grants::Grants;
use crate::plugin::Plugin;
use crate::session::{Place, Session};
use crate::traps;
use crate::wire::{Given, Reply, reply, request, to_python};

/// How often Python gets to handle its signals.
const PULSE: Duration = Duration::from_millis(100);

/// Where a request runs.
#[derive(FromPyObject)]
pub(crate) enum Target {
    Fresh(Py<Grants>),
    Turn(Py<Session>),
    Plugin(Py<Plugin>),
}

enum Site {
    Fresh(&'static Engine, Py<Grants>),
    Turn(Box<Place>),
    Plugin(&'static Engine, Py<Plugin>),
}

impl Site {
    fn of(py: Python<'_>, target: Target) -> PyResult<Self> {
        Ok(match target {
            Target::Fresh(grants) => Self::Fresh(engine(py)?, grants),
            Target::Turn(session) => Self::Turn(Box::new(session.get().queue(py))),
            Target::Plugin(plugin) => Self::Plugin(engine(py)?, plugin),
        })
    }

    /// Installing, and waiting for another thread's turn, are deaf to Ctrl-C.
    fn starts_at_once(&self, engine: &Engine, request: &Request) -> bool {
        match self {
            Self::Turn(place) if !place.is_first() => false,
            Self::Plugin(_, plugin) => plugin.get().is_loaded(),
            _ => engine.is_ready(request),
        }
    }

    fn run(self, request: Request, control: Control, functions: Option<Functions>) -> Reply {
        let _traps = traps::keep();
        reply(match (self, functions) {
            (Self::Fresh(engine, grants), None) => engine.run_with(&request, &grants.get().0, control),
            (Self::Fresh(engine, grants), Some(functions)) => engine.run_with(
                &request,
                &Functions::grant(Some(&functions), grants.get().0.clone()),
                control,
            ),
            (Self::Plugin(engine, plugin), functions) => {
                plugin.get().run(engine, request, control, functions.as_ref())
            }
            (Self::Turn(mut place), functions) => place.session().and_then(|session| {
                for (name, function) in functions.iter().flat_map(Functions::each) {
                    session.grant_function(name, function);
                }
                session.run_with(&request, control)
            }),
        })
    }
}

pub(crate) enum Event {
    Output(Stream, Vec<u8>),
    Call(Call),
    Done(Vec<Reply>),
}

/// Work on a thread of its own.
#[pyclass(frozen)]
pub(crate) struct Task {
    cancel: Cancel,
    events: Mutex<Receiver<Event>>,
}

impl Task {
    pub(crate) fn spawn(
        work: impl FnOnce(&Cancel, Sender<Event>) -> Vec<Reply> + Send + 'static,
    ) -> PyResult<Self> {
        let (cancel, (sender, events)) = (Cancel::new(), channel());
        let task = Self { cancel: cancel.clone(), events: Mutex::new(events) };
        let thread = std::thread::Builder::new().name("fuelbox-run".to_owned()).stack_size(8 << 20);
        let started = thread.spawn(move || {
            let replies = catch_unwind(AssertUnwindSafe(|| work(&cancel, sender.clone())));
            let _ =
                sender.send(Event::Done(replies.unwrap_or_else(|_| vec![Err(fault("the engine panicked"))])));
        });
        started.map(|_| task).map_err(|error| raise(fault(format!("cannot start a thread: {error}"))))
    }
}

#[pymethods]
impl Task {
    /// Runs on this thread and returns the reply; or returns a task, if there is something to wait for first.
    #[staticmethod]
    fn run(py: Python<'_>, target: Target, given: Given, main_thread: bool) -> PyResult<Py<PyAny>> {
        let (engine, request) = (engine(py)?, request(given).map_err(raise)?);
        let site = Site::of(py, target)?;
        if !main_thread {
            return to_python(py, py.detach(|| site.run(request, Control::new(), None)));
        }
        if !site.starts_at_once(engine, &request) {
            let work = |cancel: &Cancel, _| vec![site.run(request, Control::new().cancel(cancel), None)];
            return Self::spawn(work)?.into_py_any(py);
        }
        let raised = Arc::new(OnceLock::new());
        let found = Arc::clone(&raised);
        let interrupted =
            move || Python::attach(|py| py.check_signals().map_err(|error| found.set(error)).is_err());
        let control = Control::new().cancel(&Cancel::polling(PULSE, interrupted));
        let reply = py.detach(|| site.run(request, control, None));
        raised.get().map_or_else(|| to_python(py, reply), |error| Err(error.clone_ref(py)))
    }

    #[staticmethod]
    fn start(
        py: Python<'_>,
        target: Target,
        given: Given,
        functions: Vec<String>,
        streamed: bool,
    ) -> PyResult<Self> {
        let request = request(given).map_err(raise)?;
        let site = Site::of(py, target)?;
        Self::spawn(move |cancel, events| {
            let (mut control, output) = (Control::new().cancel(cancel), events.clone());
            if streamed {
                control = control
                    .on_output(move |stream, bytes| drop(output.send(Event::Output(stream, bytes.into()))));
            }
            vec![site.run(request, control, Some(Functions(functions, events)))]
        })
    }

    #[staticmethod]
    fn start_many(
        py: Python<'_>,
        grants: Py<Grants>,
        given: Vec<Given>,
        functions: Vec<String>,
        jobs: Option<usize>,
    ) -> PyResult<Self> {
        let engine = engine(py)?;
        Self::spawn(move |cancel, events| {
            let (mut requests, _traps) = (Vec::new(), traps::keep());
            let parsed: Vec<_> =
                given.into_iter().map(|given| request(given).map(|good| requests.push(good))).collect();
            let options = Functions::grant(Some(&Functions(functions, events)), grants.get().0.clone());
            let mut outcomes = engine
                .run_many(&requests, &options, &fuelbox::Batch::new().jobs(jobs).cancel(cancel))
                .into_iter();
            let mut next = || outcomes.next().ok_or_else(|| fault("no outcome"))?;
            parsed.into_iter().map(|parsed| reply(parsed.and_then(|()| next()))).collect()
        })
    }

    /// The next event, or `None` if there is none for a moment.
    fn next(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match py.detach(|| self.events.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(PULSE)) {
            Ok(Event::Output(stream, bytes)) => (stream == Stream::Stderr, bytes).into_py_any(py),
            Ok(Event::Call(call)) => call.into_py_any(py),
            Ok(Event::Done(replies)) => replies
                .into_iter()
                .map(|reply| to_python(py, reply))
                .collect::<PyResult<Vec<_>>>()?
                .into_py_any(py),
            Err(_) => Ok(py.None()),
        }
    }

    fn cancel(&self) {
        self.cancel.cancel();
    }
}
