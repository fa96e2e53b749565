//! What the host grants a run or a session.

use std::path::PathBuf;

use fuelbox::{Mount, Options, Package, Policy, Result};
use pyo3::prelude::*;

use crate::errors::to_py_err;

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
        py: Python<'_>,
        policy: Option<String>,
        mounts: Vec<MountArg>,
        packages: Vec<PathBuf>,
        record: bool,
    ) -> PyResult<Self> {
        let build = || {
            let mut options = Options::new().raw_buffers(true).record(record);
            if let Some(policy) = policy {
                options = options.policy(Policy::load(&policy)?);
            }
            for mount in mounts {
                options = options.mount(mount.into_mount()?);
            }
            for path in packages {
                options = options.package(Package::open(path)?);
            }
            Ok(Self { options })
        };
        py.detach(build).map_err(to_py_err)
    }
}
