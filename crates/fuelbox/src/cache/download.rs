//! Getting a wheel that is pinned by its digest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fuelbox_fork::ForkSafeMutex;
use serde::Deserialize;
use zip::ZipArchive;

use super::{Cache, pip};
use crate::api::ResolvedWheel;
use crate::util::{Error, ErrorKind, Result, sha256};

/// A wheel on PyPI, pinned by its digest.
#[derive(Deserialize)]
pub(crate) struct Wheel {
    pub(crate) package: String,
    pub(crate) version: String,
    pub(crate) sha256: String,
    /// The size of a guest's wheel. That of a package has at most [`SMALL_MEGABYTES`].
    megabytes: Option<u32>,
    /// The platform tag to ask for, if it may have one.
    #[serde(skip)]
    pub(crate) platform: Option<String>,
}

const SMALL_MEGABYTES: u32 = 128;

impl From<&ResolvedWheel> for Wheel {
    fn from(wheel: &ResolvedWheel) -> Self {
        let ResolvedWheel { package, version, sha256 } = wheel.clone();
        Self { package, version, sha256, megabytes: None, platform: Some(pip::PURE_PYTHON.1.to_owned()) }
    }
}

/// A name in the form that compares equal for every spelling of a distribution's name, and that a wheel's file has.
pub(crate) fn normalise(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

impl Wheel {
    fn requirement(&self) -> String {
        format!("{}=={}", self.package, self.version)
    }

    /// The arguments that make `pip download` get these wheels.
    fn pip_arguments(wheels: &[&Self]) -> Vec<String> {
        let platform = wheels.iter().find_map(|wheel| wheel.platform.as_deref());
        // The pinned wheels that have extension modules are built for the version before the guest's.
        let python = if platform == Some(pip::PURE_PYTHON.1) { pip::PURE_PYTHON.0 } else { "3.14" };
        pip::wheel_flags(python, platform)
            .into_iter()
            .chain(wheels.iter().map(|wheel| wheel.requirement()))
            .collect()
    }

    /// Whether this is a spelling of its distribution's name.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        normalise(name) == normalise(&self.package)
    }

    /// Whether a file is named as pip names a wheel of this distribution.
    pub(crate) fn is_named_by(&self, path: &Path) -> bool {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        self.is_called(name.split('-').next().unwrap_or_default())
    }

    /// The name of its entry in the cache.
    pub(crate) fn entry(&self) -> String {
        format!("{}-{}.whl", self.package, &self.sha256[..16])
    }

    /// Copies the wheel into the cache from a file.
    pub(crate) fn add(&self, cache: &Cache, path: &Path) -> Result<()> {
        let bytes = self.read(path)?;
        cache.get_or_build(&self.entry(), |entry| entry.write(|mut file| file.write_all(&bytes))).map(drop)
    }

    /// The wheel's path in the cache. Unless it is there already, it is downloaded.
    pub(crate) fn fetch(&self, cache: &Cache) -> Result<PathBuf> {
        self.fetch_among(cache, std::slice::from_ref(self))
    }

    /// As [`Wheel::fetch`], for a wheel that is needed with others. An error names all of them that are missing.
    pub(crate) fn fetch_among(&self, cache: &Cache, all: &[Self]) -> Result<PathBuf> {
        cache.get_or_build(&self.entry(), |entry| {
            let size = self.megabytes.map(|megabytes| format!(" ({megabytes} MB)")).unwrap_or_default();
            let step = format!("Downloading {}{size}", self.requirement());
            let is_missing = |wheel: &&Self| wheel.sha256 == self.sha256 || !cache.has(&wheel.entry());
            let missing: Vec<_> = all.iter().filter(is_missing).collect();
            let bytes = cache.reporter.step(&step, None, || download(cache, self, &missing))?;
            entry.write(|mut file| file.write_all(&bytes))
        })
    }

    /// The bytes of one file in the wheel.
    pub(crate) fn extract(&self, cache: &Cache, name: &str) -> Result<Vec<u8>> {
        let path = self.fetch(cache)?;
        let read = || -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            ZipArchive::new(File::open(&path)?)?.by_name(name)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        read().map_err(|error| {
            Error::install(format!("cannot unpack {}: {error}. Run `fuelbox setup`", path.display()))
                .caused_by(error)
        })
    }

    /// The file's bytes, if they are the pinned ones.
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let unreadable =
            |error| Error::wrap(ErrorKind::InstallFailed, format!("cannot read {}: ", path.display()), error);
        let most_megabytes = 2 * self.megabytes.unwrap_or(SMALL_MEGABYTES);
        let too_long = fs::metadata(path).map_err(unreadable)?.len() >> 20 > most_megabytes.into();
        let bytes = if too_long { Vec::new() } else { fs::read(path).map_err(unreadable)? };
        if sha256(&bytes) != self.sha256 {
            return Err(Error::install(format!(
                "{} is not the pinned wheel: its SHA-256 should be {}. Get it with `pip download {}`",
                path.display(),
                self.sha256,
                Self::pip_arguments(&[self]).join(" ")
            )));
        }
        Ok(bytes)
    }
}

fn download(cache: &Cache, wheel: &Wheel, missing: &[&Wheel]) -> Result<Vec<u8>> {
    // The name is fixed, so that the next download clears what a killed one left. The entry's lock protects it.
    let folder = cache.dir()?.join(format!("{}.download", wheel.entry()));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).map_err(|error| cache.error(error))?;
    let attempt = || run_pip(wheel, &folder, missing);
    let saved = if cache.verify { attempt() } else { unless_it_just_failed(wheel, attempt) };
    let bytes = saved.and_then(|path| wheel.read(&path));
    let _ = fs::remove_dir_all(&folder);
    bytes
}

/// Repeats the error of a slow attempt for a while. Where the network drops packets, pip takes minutes to give up, and a
/// program could otherwise hold a server's thread for that long with every request.
fn unless_it_just_failed(wheel: &Wheel, attempt: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    const SLOW: Duration = Duration::from_secs(5);
    const REMEMBERED: Duration = Duration::from_secs(300);
    static FAILURES: ForkSafeMutex<BTreeMap<String, (Instant, Error)>> = ForkSafeMutex::new(BTreeMap::new());
    match FAILURES.with(|failures| failures.get(&wheel.sha256).cloned()) {
        Some((when, error)) if when.elapsed() < REMEMBERED => Err(error),
        _ => {
            let started = Instant::now();
            attempt().inspect_err(|error| {
                // Without its guest no program runs, so that is always worth another attempt.
                if started.elapsed() > SLOW && wheel.megabytes.is_none() {
                    FAILURES.with(|failures| {
                        failures.insert(wheel.sha256.clone(), (Instant::now(), error.clone()))
                    });
                }
            })
        }
    }
}

/// Downloads a wheel into a folder. If that fails, the error says how to get all that are `missing`.
fn run_pip(wheel: &Wheel, folder: &Path, missing: &[&Wheel]) -> Result<PathBuf> {
    pip::download(folder, &Wheel::pip_arguments(&[wheel])).map_err(|failure| {
        Error::install(format!(
            "cannot download {}: {}. Run `pip download {}` where that works, then `fuelbox setup --from WHEEL` here, \
             for each wheel or for their folder",
            wheel.requirement(),
            failure.cause,
            Wheel::pip_arguments(missing).join(" ")
        ))
    })
}
