//! A filled cache as one file, so that other machines need not download or compile. It is a zip of the entries.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::Entry;
use crate::util::{Error, ErrorKind, Result, write_atomically};

/// The zip's comment, which names the format's version.
const MARK: &str = "fuelbox cache 1";

pub(crate) fn export(path: &Path, entries: &BTreeSet<PathBuf>) -> Result<()> {
    let write = |file: &File| {
        let mut bundle = ZipWriter::new(file);
        bundle.set_comment(MARK)?;
        for entry in entries {
            let options = SimpleFileOptions::default().compression_level(Some(1));
            bundle.start_file(entry.file_name().unwrap_or_default().to_string_lossy(), options)?;
            io::copy(&mut File::open(entry)?, &mut bundle)?;
        }
        Ok(bundle.finish().map(drop)?)
    };
    write_atomically(path, write).map_err(|error| {
        Error::wrap(ErrorKind::InstallFailed, format!("cannot export to {}: ", path.display()), error)
    })
}

fn unusable(path: &Path, why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::wrap(ErrorKind::InstallFailed, format!("cannot import {}: ", path.display()), why)
}

fn open(path: &Path) -> Result<ZipArchive<File>> {
    let bundle = ZipArchive::new(File::open(path).map_err(|error| unusable(path, error))?).ok();
    let foreign = || unusable(path, "it is cut short, or not from `fuelbox setup --export` of this release");
    bundle.filter(|bundle| bundle.comment() == MARK.as_bytes()).ok_or_else(foreign)
}

/// The names of the entries in a bundle.
pub(crate) fn names(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.file_names().flatten().map(String::from).collect())
}

/// Fills an entry of the cache from a bundle.
pub(super) fn extract(path: &Path, name: &str, entry: &Entry) -> Result<()> {
    let mut bundle = open(path)?;
    let mut source = bundle.by_name(name).map_err(|error| match error {
        ZipError::FileNotFound => unusable(
            path,
            "it is from another release of Fuelbox, or for another system or CPU. For a fleet of mixed CPUs, set \
             FUELBOX_CPU=baseline where you export and wherever you run",
        ),
        other => unusable(path, other),
    })?;
    match io::copy(&mut source, &mut &*entry.file) {
        Err(error) if error.raw_os_error().is_none() => Err(unusable(path, "it is damaged; copy it again")),
        copied => entry.write(|_| copied.map(drop)),
    }
}
