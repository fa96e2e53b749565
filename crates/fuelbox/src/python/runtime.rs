//! The installed Python guest: its code, library and images.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use fuelbox_wasi::{Pack, World};

use super::pool::Pool;
use super::worker::Linked;
use super::{library, manifest};
use crate::install::{Cache, prepare};
use crate::memory::Image;
use crate::running::Board;
use crate::sandbox::{compile, engine};
use crate::{Error, Result};

/// Native stack for a thread with 4 MiB of C stack, and for one with 128 kB. A byte of C stack takes up to 28 bytes
/// of native stack (in `json.loads`), and CPython's own check has to trip first.
const LARGE_NATIVE_STACK: usize = 160 << 20;
const SMALL_NATIVE_STACK: usize = 5 << 20;

pub(crate) struct Python {
    pub(crate) cache: Cache,
    library: Pack,
    code: PathBuf,
    pub(super) large: Linked,
    small: OnceLock<Linked>,
    pub(super) images: Vec<OnceLock<Arc<Image>>>,
    pub(super) pool: Pool,
    pub(crate) board: Board,
}

/// The value in `cell`, made now if need be. Unlike `get_or_init` this holds no lock meanwhile, which the child of
/// a fork could inherit. The cache's own locks see to it that slow work is done once.
pub(crate) fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Python {
    /// Loads the guest, after installing whatever the cache lacks.
    pub(crate) fn load(cache: Cache) -> Result<Self> {
        let manifest = manifest();
        let library = library::library(&cache)?;
        let engine = engine(LARGE_NATIVE_STACK)?;
        let code = compile(&cache, &engine, "Python", &manifest.code_id(), || {
            let module = library::module(&cache)?;
            prepare(&module, &manifest.recipe())
                .map_err(|error| Error::install(format!("cannot patch the Python guest: {error:#}")))
        })?;
        Ok(Self {
            large: Linked::load(&engine, &code)?,
            small: OnceLock::new(),
            images: manifest.images.iter().map(|_| OnceLock::new()).collect(),
            pool: Pool::default(),
            board: Board::default(),
            cache,
            library,
            code,
        })
    }

    pub(super) fn small(&self) -> Result<&Linked> {
        get_or_make(&self.small, || Linked::load(&engine(SMALL_NATIVE_STACK)?, &self.code))
    }

    /// Puts the guest's own files into a world.
    pub(crate) fn furnish(&self, world: &mut World) -> Result<()> {
        world.attach("/usr", self.library.clone()).map_err(Error::host)
    }
}
