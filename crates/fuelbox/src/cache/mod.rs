//! The folder of things that are built once and used by every process.
//!
//! An entry is built under a lock, in `NAME.part`, and renamed into place. `NAME.stamp`, written last, holds its
//! length, time and checksum. An entry whose length and time still match is trusted; any other is read in full, and
//! built again if the checksum differs.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use xxhash_rust::xxh3::Xxh3;

use super::{Reporter, bundle};
use crate::{Error, Result};

/// The version of the folder's layout and of its stamps.
const LAYOUT: &str = "v1";

#[derive(Clone)]
pub(crate) struct Cache {
    dir: PathBuf,
    pub(crate) reporter: Reporter,
    /// Whether to read every entry in full, whatever its stamp says.
    pub(crate) thorough: bool,
    /// A file to take missing entries from, in place of building them.
    pub(crate) bundle: Option<PathBuf>,
    /// Where to note each entry that is asked for.
    pub(crate) used: Option<Arc<Mutex<BTreeSet<PathBuf>>>>,
}

/// An entry that is being built.
pub(crate) struct Entry<'a> {
    pub(crate) file: &'a File,
    cache: &'a Cache,
}

impl Entry<'_> {
    pub(crate) fn write(&self, write: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        write(self.file).map_err(|error| self.cache.fault(&error))
    }
}

impl Cache {
    pub(crate) fn new(root: &Path, reporter: Reporter) -> Self {
        Self { dir: root.join(LAYOUT), reporter, thorough: false, bundle: None, used: None }
    }

    /// The cache in a folder of this one.
    pub(crate) fn below(&self, name: &str) -> Result<Self> {
        Ok(Self { dir: self.dir()?.join(name), ..self.clone() })
    }

    pub(crate) fn fault(&self, error: &io::Error) -> Error {
        let remedy = match error.kind() {
            io::ErrorKind::OutOfMemory => return Error::no_memory(error),
            io::ErrorKind::FileTooLarge => "Lift `ulimit -f`, or set",
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free about 2 GB there, or set",
            _ => "Set",
        };
        Error::install(format!(
            "cannot use the cache in {}: {error}. {remedy} FUELBOX_HOME to another folder of your own",
            self.dir.display()
        ))
    }

    /// The folder, created if need be. Compiled code is loaded from it, so nobody else may be able to write there.
    pub(crate) fn dir(&self) -> Result<&Path> {
        private_dir(&self.dir).map_err(|error| self.fault(&error))?;
        Ok(&self.dir)
    }

    /// The path of a sound entry, which `build` makes if there is none.
    pub(crate) fn ensure(&self, name: &str, build: impl FnOnce(&Entry) -> Result<()>) -> Result<PathBuf> {
        let path = self.dir()?.join(name);
        self.used.as_ref().map(|used| crate::sandbox::lock(used).insert(path.clone()));
        if !self.thorough && Stamp::read(&path).is_some_and(|stamp| stamp.matches(&path)) {
            return Ok(path);
        }
        let fault = |error| self.fault(&error);
        let _lock = self.lock(&path).map_err(fault)?;
        if !self.is_sound(&path) {
            let part = beside(&path, "part");
            let mut options = File::options();
            let file =
                options.read(true).write(true).create(true).truncate(true).open(&part).map_err(fault)?;
            let entry = Entry { file: &file, cache: self };
            let built = self
                .bundle
                .as_ref()
                .map_or_else(|| build(&entry), |from| bundle::extract(from, name, &entry));
            let built = built.and_then(|()| publish(file, &part, &path).map_err(fault));
            built.inspect_err(|_| drop(fs::remove_file(&part)))?;
        }
        Ok(path)
    }

    fn is_sound(&self, path: &Path) -> bool {
        let Some(stamp) = Stamp::read(path) else { return false };
        if !self.thorough && stamp.matches(path) {
            return true;
        }
        match Stamp::take(path) {
            // Copied or restored from a backup. If the stamp cannot be renewed, it is only checked again.
            Ok(now) if now.checksum == stamp.checksum => {
                let _ = now.write(path);
                true
            }
            _ => {
                tracing::warn!("{} is damaged or gone; building it again", path.display());
                false
            }
        }
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        let file = File::options().create(true).append(true).read(true).open(beside(path, "lock"))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                self.reporter.step("Waiting for a setup that is already under way", None, || file.lock())?;
            }
            other => other?,
        }
        Ok(Lock(file))
    }
}

/// Unlocks explicitly: closing is not enough if the process has forked meanwhile.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn publish(file: File, part: &Path, path: &Path) -> io::Result<()> {
    file.sync_all()?;
    drop(file);
    fs::rename(part, path)?;
    Stamp::take(path)?.write(path)
}

fn beside(path: &Path, extension: &str) -> PathBuf {
    path.with_added_extension(extension)
}

#[cfg(unix)]
fn private_dir(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let found = fs::metadata(dir).or_else(|_| {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        fs::metadata(dir)
    })?;
    if found.mode() & 0o022 != 0 || ![0, rustix::process::geteuid().as_raw()].contains(&found.uid()) {
        return Err(io::Error::other("other users can write to it, and it holds machine code"));
    }
    Ok(())
}

#[cfg(not(unix))]
fn private_dir(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)
}

struct Stamp {
    outside: String,
    checksum: String,
}

impl Stamp {
    fn outside(path: &Path) -> io::Result<String> {
        let found = fs::metadata(path)?;
        let modified = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(format!("{} {}", found.len(), modified.as_nanos()))
    }

    fn take(path: &Path) -> io::Result<Self> {
        let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 20]);
        let outside = Self::outside(path)?;
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { outside, checksum: format!("{:032x}", hasher.digest128()) }),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    fn read(path: &Path) -> Option<Self> {
        let text = fs::read_to_string(beside(path, "stamp")).ok()?;
        let (outside, checksum) = text.split_once('\n')?;
        Some(Self { outside: outside.to_owned(), checksum: checksum.to_owned() })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let part = beside(path, "stamp-part");
        fs::write(&part, format!("{}\n{}", self.outside, self.checksum))?;
        fs::rename(part, beside(path, "stamp"))
    }

    fn matches(&self, path: &Path) -> bool {
        Self::outside(path).is_ok_and(|now| now == self.outside)
    }
}

#[cfg(test)]
#[path = "cache_tests.rs"]
mod tests;
