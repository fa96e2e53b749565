//! Has the guest compile a package's sources, so that no run has to.

use std::sync::Arc;

use fuelbox_wasi::{Pack, PackBuilder};
use serde_json::json;

use super::PythonGuest;
use crate::cache::Cache;
use crate::util::{Error, Result};
use crate::vm::GuestFailed;

/// Files, each as its path and its content.
pub(super) type Files = Vec<(String, Vec<u8>)>;

impl PythonGuest {
    /// The `.pyc` files for the sources among these files, which the guest finds in `folder`.
    ///
    /// There are none if compiling takes more memory or fuel than building an image may. That is the same on every
    /// machine, and a program then compiles what it imports.
    pub(super) fn bytecode(self: &Arc<Self>, cache: &Cache, folder: &str, files: &Files) -> Result<Files> {
        let sources = files.iter().filter(|(path, _)| path.ends_with(".py"));
        let paths: Vec<_> = sources.clone().map(|(path, _)| format!("{folder}/{path}")).collect();
        let mut bytes = Vec::new();
        builder(sources.cloned())?.write(&mut bytes).map_err(Error::host_fault)?;
        let pack = Pack::new(Arc::new(bytes)).map_err(Error::host_fault)?;
        self.image(cache, 0)?;
        let buffers =
            match self.run_build_job(cache, &json!({ "bytecode": paths }), &[(folder.to_owned(), pack)]) {
                Err(error) if error.is_caused_by::<GuestFailed>() => Vec::new(),
                buffers => buffers?,
            };
        let relative = |path: &[u8]| String::from_utf8_lossy(&path[folder.len() + 1..]).into_owned();
        Ok(buffers.as_chunks().0.iter().map(|[path, code]| (relative(path), code.to_vec())).collect())
    }
}

pub(super) fn builder(files: impl Iterator<Item = (String, Vec<u8>)>) -> Result<PackBuilder> {
    let mut pack = PackBuilder::new();
    for (path, content) in files {
        pack.add(&path, content).map_err(Error::install)?;
    }
    Ok(pack)
}
