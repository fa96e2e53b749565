//! A host mount: a directory or file of the host that is visible to the guest.
//!
//! Every path passed to this module is canonical, and each of its components has been checked by
//! [`HostMount::kind`]. cap-std is the second line of defence: it keeps an operation inside the mount even if
//! the host changes the directory in the meantime.

mod dir_cache;
mod file;
mod listing;
mod names;
mod read_dir;
mod removal;
mod usage;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt, SystemTimeSpec};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use cap_std::time::SystemTime;

pub(crate) use dir_cache::DirCache;
pub(crate) use file::HostFile;
pub(crate) use names::{fold_case, is_portable};

use crate::errno::{CallResult, Errno, require};
use crate::fuel::Meter;
use crate::stat::{FileType, Times};
use crate::{path, prices};
use usage::Usage;

pub(crate) struct HostMount {
    directory: Dir,
    guest_path: String,
    /// What `guest_path` refers to within `directory`: either `.`, or the file's name if a single file is
    /// mounted.
    root: PathBuf,
    pub(crate) writable: bool,
    usage: Usage,
}

/// The part of a host file's metadata that the guest may see.
pub(crate) struct Metadata {
    pub(crate) size: u64,
    pub(crate) modified: u64,
}

impl HostMount {
    /// Opens a host path for mounting. Also returns whether it is a directory or a regular file.
    pub(crate) fn new(
        guest_path: String,
        host_path: &Path,
        writable: bool,
    ) -> io::Result<(HostMount, FileType)> {
        let metadata = host_path.metadata()?;
        let (directory, root, kind) = if metadata.is_dir() {
            (host_path.into(), ".".into(), FileType::Directory)
        } else if metadata.is_file() {
            let mut directory = host_path.canonicalize()?;
            let name = directory.file_name().unwrap_or_default().into();
            directory.pop();
            (directory, name, FileType::File)
        } else {
            return Err(io::Error::other("only a folder or a regular file can be mounted"));
        };
        let directory = Dir::open_ambient_dir(directory, ambient_authority())?;
        let mount = HostMount { directory, guest_path, root, writable, usage: Usage::default() };
        Ok((mount, kind))
    }

    /// Returns the bytes that this mount counts against the disk limit.
    pub(crate) fn used(&self) -> u64 {
        self.usage.total()
    }

    /// Starts a turn.
    pub(crate) fn begin(&self) {
        self.usage.prune();
    }

    /// Converts a canonical guest path to a path relative to `directory`.
    fn relative<'a>(&'a self, path: &'a str) -> &'a Path {
        let rest = path::strip_ancestor(path, &self.guest_path).and_then(|rest| rest.strip_prefix('/'));
        rest.map_or(&self.root, Path::new)
    }

    /// Returns the type of the entry at `path`, or `None` if no entry has exactly that name.
    pub(crate) fn kind(
        &self,
        path: &str,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult<Option<FileType>> {
        meter.charge(prices::HOST_LOOKUP + depth_price(path))?;
        let name = path::split(path).1;
        require(is_portable(name) && !name.starts_with(names::TEMP_PREFIX), Errno::Inval)?;
        self.prepare_lookup(path, cache, meter)?;
        match self.directory.symlink_metadata(self.relative(path)) {
            Ok(metadata) => Ok(self
                .is_spelt_exactly(path, cache, meter)?
                .then(|| convert_file_type(metadata.file_type()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn metadata(&self, path: &str, meter: &mut Meter) -> CallResult<Metadata> {
        meter.charge(prices::HOST_LOOKUP + depth_price(path))?;
        let host = self.directory.symlink_metadata(self.relative(path))?;
        let mut metadata = Metadata::from_host(&host);
        if host.is_symlink() {
            metadata.size = self.read_link(path).map_or(0, |target| target.len() as u64);
        }
        Ok(metadata)
    }

    pub(crate) fn symlink_target(&self, path: &str, meter: &mut Meter) -> CallResult<String> {
        meter.charge(prices::HOST_LOOKUP + depth_price(path))?;
        self.read_link(path)
    }

    /// Reads a symbolic link. cap-std refuses an absolute target, which would mean nothing to the guest and
    /// would reveal a path of the host.
    fn read_link(&self, path: &str) -> CallResult<String> {
        let target = self.directory.read_link(self.relative(path))?;
        Ok(target.to_str().ok_or(Errno::Ilseq)?.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    pub(crate) fn open(&self, path: &str, write: bool, meter: &mut Meter) -> CallResult<HostFile> {
        meter.charge(2 * prices::HOST_LOOKUP + depth_price(path))?;
        self.open_with(path, OpenOptions::new().write(write))
    }

    pub(crate) fn create_file(
        &self,
        path: &str,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult<HostFile> {
        self.create(path, FileType::File, cache, meter, || {
            self.open_with(path, OpenOptions::new().write(true).create_new(true))
        })
    }

    pub(crate) fn create_directory(&self, path: &str, cache: &DirCache, meter: &mut Meter) -> CallResult {
        self.create(path, FileType::Directory, cache, meter, || {
            Ok(self.directory.create_dir(self.relative(path))?)
        })
    }

    fn open_with(&self, path: &str, options: &mut OpenOptions) -> CallResult<HostFile> {
        // The host may have replaced the file with a symbolic link or a FIFO since the lookup.
        let options = options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.directory.open_with(self.relative(path), options)?;
        require(file.metadata()?.is_file(), Errno::Access)?;
        Ok(HostFile::new(file, self.writable.then(|| self.usage.for_path(path))))
    }

    fn create<T>(
        &self,
        path: &str,
        kind: FileType,
        cache: &DirCache,
        meter: &mut Meter,
        make: impl FnOnce() -> CallResult<T>,
    ) -> CallResult<T> {
        meter.charge(prices::HOST_CHANGE + depth_price(path))?;
        self.require_no_case_conflict(path, None, cache, meter)?;
        let made = make()?;
        self.usage.on_create(path);
        cache.on_create(path, kind);
        Ok(made)
    }

    pub(crate) fn remove(
        &self,
        path: &str,
        kind: FileType,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult {
        meter.charge(prices::HOST_CHANGE + depth_price(path))?;
        self.remove_on_host(path, kind)?;
        self.usage.on_unlink(path);
        cache.on_unlink(path);
        Ok(())
    }

    pub(crate) fn rename(
        &self,
        from: &str,
        to: &str,
        kind: FileType,
        replaces: bool,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult {
        meter.charge(prices::HOST_CHANGE + depth_price(from) + depth_price(to))?;
        if !replaces {
            self.require_no_case_conflict(to, Some(from), cache, meter)?;
        }
        self.rename_on_host(from, to, kind, replaces)?;
        self.usage.on_rename(from, to);
        cache.on_unlink(from);
        cache.on_unlink(to);
        cache.on_create(to, kind);
        Ok(())
    }

    pub(crate) fn set_times(&self, path: &str, times: Times, meter: &mut Meter) -> CallResult {
        meter.charge(2 * prices::HOST_LOOKUP + depth_price(path))?;
        let time =
            |time| SystemTimeSpec::Absolute(SystemTime::from_std(UNIX_EPOCH + Duration::from_nanos(time)));
        Ok(self.directory.set_symlink_times(
            self.relative(path),
            times.accessed.map(time),
            times.modified.map(time),
        )?)
    }
}

impl Metadata {
    fn from_host(metadata: &cap_std::fs::Metadata) -> Metadata {
        /// The resolution of timestamps on Windows, in nanoseconds. Every host rounds down to it.
        const TICK: u64 = 100;
        let since_epoch =
            metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
        let modified =
            since_epoch.map_or(0, |since_epoch| u64::try_from(since_epoch.as_nanos()).unwrap_or(u64::MAX));
        let size = if metadata.is_file() { metadata.len() } else { 0 };
        Metadata { size, modified: modified / TICK * TICK }
    }
}

/// Returns the extra price of a deep path. The host walks the whole path again in every operation.
fn depth_price(path: &str) -> u64 {
    /// The number of components that the price of an operation includes.
    const INCLUDED: usize = 16;
    prices::HOST_COMPONENT * path::depth(path).saturating_sub(INCLUDED) as u64
}

fn convert_file_type(file_type: cap_std::fs::FileType) -> FileType {
    if file_type.is_symlink() {
        FileType::Symlink
    } else if file_type.is_dir() {
        FileType::Directory
    } else if file_type.is_file() {
        FileType::File
    } else {
        FileType::Other
    }
}
