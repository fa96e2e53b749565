//! What the host grants a run or a session.

use std::path::PathBuf;

use fuelbox::{Mount, Options, Result};
use pyo3::prelude::*;

use crate::errors::{host_fault, to_py_err};

#[pyclass(frozen)]
pub(crate) struct Grants {
    pub(crate) options: Options,
}

/// A mount as Python passes it: `"HOST::GUEST[::rw]"`, or `(host, guest, writable)`.
#[derive(FromPyObject)]
enum MountArg {
    Text(String),
    Parts(PathBuf, String, bool),
}

impl MountArg {
    fn into_mount(self) -> Result<Mount> {
        match self {
            Self::Text(text) => text.parse(),
            Self::Parts(host, guest, true) => Ok(Mount::writable(host, guest)),
            Self::Parts(host, guest, false) => Ok(Mount::read_only(host, guest)),
        }
    }
}

#[pymethods]
impl Grants {
    #[new]
    fn new(
        policy: Option<&Policy>,
        mounts: Vec<MountArg>,
        packages: Vec<Py<Package>>,
        requirements: Vec<String>,
        record: bool,
    ) -> PyResult<Self> {
        let mut options = Options::new().raw_buffers(true).record(record);
        if let Some(Policy(policy)) = policy {
            options = options.policy(policy.clone());
        }
        for mount in mounts {
            options = options.mount(mount.into_mount().map_err(to_py_err)?);
        }
        for package in packages {
            options = options.package(package.get().0.clone());
        }
        let options = requirements.into_iter().fold(options, Options::requirement);
        Ok(Self { options: options.compact_outcome(true) })
    }
}

#[pyclass(frozen)]
pub(crate) struct Policy(fuelbox::Policy);

#[pymethods]
impl Policy {
    /// Loads a built-in policy or a file. If `text` is given, that is the policy, and the first argument is its name.
    #[new]
    fn new(py: Python<'_>, name_or_path: &str, text: Option<&str>) -> PyResult<Self> {
        let read = || match text {
            Some(text) => fuelbox::Policy::from_toml(name_or_path, text),
            None => fuelbox::Policy::load(name_or_path),
        };
        py.detach(read).map(Self).map_err(to_py_err)
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The JSON of `[limits, max_limits]`.
    fn limits(&self) -> PyResult<String> {
        serde_json::to_string(&[self.0.limits(), self.0.max_limits()])
            .map_err(|error| to_py_err(host_fault(error)))
    }
}

#[pyclass(frozen)]
pub(crate) struct Package(fuelbox::Package);

#[pymethods]
impl Package {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| fuelbox::Package::open(path)).map(Self).map_err(to_py_err)
    }
}
