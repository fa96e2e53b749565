//! The process's one engine, and how its errors, warnings and progress reach the user.

use std::io::{self, Write};
use std::sync::{Mutex, OnceLock};

use fuelbox::{Engine, Error, ErrorKind, Progress};
use pyo3::prelude::*;

/// Warnings past this many, between two calls from Python, are dropped.
const MAX_WARNINGS: usize = 1000;

static ENGINE: OnceLock<Engine> = OnceLock::new();
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The engine, made on first use so that the environment may be set after the import. The GIL keeps out a fork.
pub(crate) fn engine(_: Python<'_>) -> PyResult<&'static Engine> {
    if let Some(engine) = ENGINE.get() {
        return Ok(engine);
    }
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(|| Warning);
    let _ = logger.without_time().with_level(false).with_target(false).with_ansi(false).try_init();
    let engine = Engine::builder().on_progress(show).build().map_err(raise)?;
    Ok(ENGINE.get_or_init(|| engine))
}

fn show(progress: &Progress) {
    if let Progress::Started { step, estimate, .. } = progress {
        let time = estimate.map(|time| format!(" (about {} s)", time.as_secs())).unwrap_or_default();
        let _ = writeln!(io::stderr(), "fuelbox: {step}{time}");
    }
}

struct Warning;

impl Write for Warning {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(line).trim().to_owned();
        // Nobody waits for this lock, since the child of a fork may have inherited it locked.
        match WARNINGS.try_lock() {
            Ok(mut warnings) if warnings.len() < MAX_WARNINGS => warnings.push(text),
            Ok(_) => {}
            Err(_) => writeln!(io::stderr(), "fuelbox: {text}")?,
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyfunction]
pub(crate) fn warnings() -> Vec<String> {
    WARNINGS.try_lock().map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default()
}

#[pyfunction]
pub(crate) fn flush(py: Python<'_>) {
    py.detach(|| ENGINE.get().map(Engine::flush));
}

mod classes {
    pyo3::import_exception!(fuelbox._errors, FuelboxError);
    pyo3::import_exception!(fuelbox._errors, InstallError);
    pyo3::import_exception!(fuelbox._errors, InvalidPluginError);
    pyo3::import_exception!(fuelbox._errors, InvalidPolicyError);
    pyo3::import_exception!(fuelbox._errors, InvalidRequestError);
    pyo3::import_exception!(fuelbox._errors, InvalidSessionError);
}

pub(crate) fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::InvalidRequest => classes::InvalidRequestError::new_err(message),
        ErrorKind::InvalidPolicy => classes::InvalidPolicyError::new_err(message),
        ErrorKind::InvalidSession => classes::InvalidSessionError::new_err(message),
        ErrorKind::InvalidPlugin => classes::InvalidPluginError::new_err(message),
        ErrorKind::InstallFailed => classes::InstallError::new_err(message),
        _ => classes::FuelboxError::new_err(message),
    }
}

pub(crate) fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidRequest, message)
}

pub(crate) fn fault(message: impl ToString) -> Error {
    Error::new(ErrorKind::HostFault, message)
}
