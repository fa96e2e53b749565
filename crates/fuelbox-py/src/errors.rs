//! Turns the engine's errors into the package's exceptions.

use fuelbox::{Error, ErrorKind};
use pyo3::prelude::*;

mod exceptions {
    pyo3::import_exception!(fuelbox._errors, FuelboxError);
    pyo3::import_exception!(fuelbox._errors, InstallError);
    pyo3::import_exception!(fuelbox._errors, InvalidPluginError);
    pyo3::import_exception!(fuelbox._errors, InvalidPolicyError);
    pyo3::import_exception!(fuelbox._errors, InvalidRequestError);
    pyo3::import_exception!(fuelbox._errors, InvalidSessionError);
}

pub(crate) fn to_py_err(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::InvalidRequest => exceptions::InvalidRequestError::new_err(message),
        ErrorKind::InvalidPolicy => exceptions::InvalidPolicyError::new_err(message),
        ErrorKind::InvalidSession => exceptions::InvalidSessionError::new_err(message),
        ErrorKind::InvalidPlugin => exceptions::InvalidPluginError::new_err(message),
        ErrorKind::InstallFailed => exceptions::InstallError::new_err(message),
        _ => exceptions::FuelboxError::new_err(message),
    }
}

pub(crate) fn invalid_request(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidRequest, message)
}

pub(crate) fn host_fault(message: impl ToString) -> Error {
    Error::new(ErrorKind::HostFault, message)
}
