//! Takes the module and the library out of the wheel.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::sync::Arc;

use fuelbox_wasi::{Pack, PackBuilder};
use rayon::prelude::*;
use zip::ZipArchive;

use super::spec::Artifacts;
use crate::cache::{Cache, normalise};
use crate::util::{Error, Result, thread_pool};
use crate::vm::memory::map_file;

/// Where the guest looks for its library, below `/usr`. It finds a folder there, which costs no fuel to unzip.
const LIBRARY: &str = "local/lib/python315.zip";
/// Raise this when the same wheel would give another pack.
const PACK_LAYOUT: u32 = 1;

/// The guest as shipped.
pub(super) fn module(cache: &Cache, wheel: &Artifacts) -> Result<Vec<u8>> {
    wheel.pin.extract(cache, &wheel.module)
}

/// The files that the guest finds under `/usr`.
pub(super) fn library(cache: &Cache, wheel: &Artifacts) -> Result<Pack> {
    cached_pack(cache, &library_entry(wheel), || {
        let source = wheel.pin.extract(cache, &wheel.library)?;
        cache.reporter.step("Unpacking Python's library", None, || {
            let mut pack = PackBuilder::new();
            thread_pool()?.install(|| unzip(&mut pack, LIBRARY, &source)).map_err(Error::install)?;
            Ok(pack)
        })
    })
}

/// The normalised name and the version of each distribution in the library.
pub(super) fn distributions(library: &Pack) -> impl Iterator<Item = (String, String)> {
    library.names_in(LIBRARY).into_iter().filter_map(|folder| {
        let (name, version) = folder.strip_suffix(".dist-info")?.split_once('-')?;
        Some((normalise(name), version.to_owned()))
    })
}

pub(super) fn library_entry(wheel: &Artifacts) -> String {
    format!("python-{}-{PACK_LAYOUT}.{}.pack", &wheel.pin.sha256[..16], fuelbox_wasi::BEHAVIOUR_VERSION)
}

/// The pack in the cache's entry of this name. If there is none, `build` gives its files.
pub(super) fn cached_pack(
    cache: &Cache,
    entry: &str,
    build: impl FnOnce() -> Result<PackBuilder>,
) -> Result<Pack> {
    let path = cache.get_or_build(entry, |entry| {
        let pack = build()?;
        entry.write(|file| {
            let mut out = BufWriter::new(file);
            pack.write(&mut out).and_then(|()| out.flush())
        })
    })?;
    let bytes = File::open(&path).and_then(|file| map_file(&file)).map_err(|error| cache.error(error))?;
    Pack::new(Arc::new(bytes)).map_err(|error| Error::install(format!("{error}. Run `fuelbox setup`")))
}

fn unzip(pack: &mut PackBuilder, folder: &str, archive: &[u8]) -> io::Result<()> {
    let archive = ZipArchive::new(Cursor::new(archive))?;
    let inflate = |archive: &mut ZipArchive<_>, index| {
        let mut file = archive.by_index(index)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok((file.name()?.into_owned(), bytes))
    };
    let files: io::Result<Vec<_>> = (0..archive.len()).into_par_iter().map_with(archive, inflate).collect();
    for (name, bytes) in files? {
        if name == "matplotlib/mpl-data.zip" {
            unzip(pack, &format!("{folder}/matplotlib/mpl-data"), &bytes)?;
        } else if !name.ends_with('/') && !name.starts_with("host/") {
            // The `host` package is left out, since it uses the import that our patches have taken over.
            pack.add(&format!("{folder}/{name}"), bytes).map_err(io::Error::other)?;
        }
    }
    Ok(())
}
