//! The installed Python guest: its code, library and images.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fuelbox_wasi::Pack;

use super::door::{Door, link_door};
use super::{library, manifest};
use crate::install::{Cache, prepare};
use crate::memory::Image;
use crate::runtime::get_or_make;
use crate::sandbox::{Linked, Settings, compile, engine};
use crate::{Error, Result};

/// Native stack for a thread with 4 MiB of C stack, and for one with 128 kB. A byte of C stack takes up to 28 bytes
/// of native stack (in `json.loads`), and CPython's own check has to trip first.
const LARGE: Settings = Settings { stack: 160 << 20, canonical_nans: false };
const SMALL: Settings = Settings { stack: 5 << 20, ..LARGE };

pub(crate) struct Python {
    pub(super) cache: Cache,
    pub(super) library: Pack,
    code: PathBuf,
    pub(super) large: Linked<Door>,
    small: OnceLock<Linked<Door>>,
    pub(super) images: Vec<OnceLock<Arc<Image>>>,
}

impl Python {
    /// Loads the guest, after installing whatever the cache lacks.
    pub(crate) fn load(cache: Cache) -> Result<Self> {
        let manifest = manifest();
        let library = library::library(&cache)?;
        let engine = engine(LARGE)?;
        let code = compile(&cache, &engine, "Python", &manifest.code_id(), || {
            let module = library::module(&cache)?;
            prepare(&module, &manifest.recipe())
                .map_err(|error| Error::install(format!("cannot patch the Python guest: {error:#}")))
        })?;
        Ok(Self {
            large: Linked::load(&engine, &code, link_door)?,
            small: OnceLock::new(),
            images: manifest.images.iter().map(|_| OnceLock::new()).collect(),
            cache,
            library,
            code,
        })
    }

    pub(super) fn small(&self) -> Result<&Linked<Door>> {
        get_or_make(&self.small, || Linked::load(&engine(SMALL)?, &self.code, link_door))
    }
}
