//! A host mount: a directory or file of the host that is visible to the guest.
//!
//! Every path passed to this module is canonical, and each of its components has been checked by
//! [`Mount::kind`]. cap-std is the second line of defence: it keeps an operation inside the mount even if the
//! host changes the directory in the meantime.

mod file;
mod ledger;
mod listings;
mod names;
mod removal;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt, SystemTimeSpec};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use cap_std::time::SystemTime;

pub(crate) use file::HostFile;
pub(crate) use names::{fold_case, is_portable};

use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::stat::{Kind, Times};
use crate::util::lock;
use crate::{path, prices};
use ledger::Ledger;
use listings::Listings;

pub(crate) struct Mount {
    folder: Dir,
    guest_path: String,
    /// What `guest_path` refers to within `folder`: either `.`, or the file's name if a single file is
    /// mounted.
    root: PathBuf,
    pub(crate) writable: bool,
    ledger: Ledger,
    listings: Mutex<Listings>,
}

/// The part of a host file's metadata that the guest may see.
pub(crate) struct Facts {
    pub(crate) size: u64,
    pub(crate) modified: u64,
}

impl Mount {
    /// Opens a host path for mounting. Also returns whether it is a directory or a regular file.
    pub(crate) fn new(guest_path: String, host_path: &Path, writable: bool) -> io::Result<(Mount, Kind)> {
        let metadata = host_path.metadata()?;
        let (folder, root, kind) = if metadata.is_dir() {
            (host_path.into(), ".".into(), Kind::Folder)
        } else if metadata.is_file() {
            let mut folder = host_path.canonicalize()?;
            let name = folder.file_name().unwrap_or_default().into();
            folder.pop();
            (folder, name, Kind::File)
        } else {
            return Err(io::Error::other("only a folder or a regular file can be mounted"));
        };
        let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
        let mount = Mount {
            folder,
            guest_path,
            root,
            writable,
            ledger: Ledger::default(),
            listings: Mutex::default(),
        };
        Ok((mount, kind))
    }

    /// Returns the bytes that this mount counts against the disk limit.
    pub(crate) fn used(&self) -> u64 {
        self.ledger.total()
    }

    /// Starts a turn. The directory cache is emptied, because the host may have changed the files.
    pub(crate) fn begin(&self) {
        *lock(&self.listings) = Listings::default();
        self.ledger.prune();
    }

    /// Converts a canonical guest path to a path relative to `folder`.
    fn relative<'a>(&'a self, path: &'a str) -> &'a Path {
        let rest = path::below(path, &self.guest_path).and_then(|rest| rest.strip_prefix('/'));
        rest.map_or(&self.root, Path::new)
    }

    /// Returns the type of the entry at `path`, or `None` if no entry has exactly that name.
    pub(crate) fn kind(&self, path: &str, meter: &mut Meter) -> Answer<Option<Kind>> {
        meter.charge(prices::HOST_LOOK)?;
        let name = path::split(path).1;
        require(is_portable(name) && !name.starts_with(names::ASIDE), Errno::Inval)?;
        match self.folder.symlink_metadata(self.relative(path)) {
            Ok(metadata) => Ok(self.is_spelt_exactly(path, meter)?.then(|| kind_of(metadata.file_type()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn facts(&self, path: &str, meter: &mut Meter) -> Answer<Facts> {
        meter.charge(prices::HOST_LOOK)?;
        let metadata = self.folder.symlink_metadata(self.relative(path))?;
        let mut facts = Facts::from_host(&metadata);
        if metadata.is_symlink() {
            facts.size = self.read_link(path).map_or(0, |target| target.len() as u64);
        }
        Ok(facts)
    }

    pub(crate) fn link_target(&self, path: &str, meter: &mut Meter) -> Answer<String> {
        meter.charge(prices::HOST_LOOK)?;
        self.read_link(path)
    }

    /// Reads a symbolic link. cap-std refuses an absolute target, which would mean nothing to the guest and
    /// would reveal a path of the host.
    fn read_link(&self, path: &str) -> Answer<String> {
        let target = self.folder.read_link(self.relative(path))?;
        Ok(target.to_str().ok_or(Errno::Ilseq)?.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    pub(crate) fn open(&self, path: &str, write: bool, meter: &mut Meter) -> Answer<HostFile> {
        meter.charge(2 * prices::HOST_LOOK)?;
        self.open_with(path, OpenOptions::new().write(write))
    }

    pub(crate) fn create_file(&self, path: &str, meter: &mut Meter) -> Answer<HostFile> {
        self.create(path, Kind::File, meter, || {
            self.open_with(path, OpenOptions::new().write(true).create_new(true))
        })
    }

    pub(crate) fn create_folder(&self, path: &str, meter: &mut Meter) -> Answer {
        self.create(path, Kind::Folder, meter, || Ok(self.folder.create_dir(self.relative(path))?))
    }

    fn open_with(&self, path: &str, options: &mut OpenOptions) -> Answer<HostFile> {
        // The host may have replaced the file with a symbolic link or a FIFO since the lookup.
        let options = options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.folder.open_with(self.relative(path), options)?;
        require(file.metadata()?.is_file(), Errno::Access)?;
        Ok(HostFile::new(file, self.writable.then(|| self.ledger.account(path))))
    }

    fn create<T>(
        &self,
        path: &str,
        kind: Kind,
        meter: &mut Meter,
        make: impl FnOnce() -> Answer<T>,
    ) -> Answer<T> {
        meter.charge(prices::HOST_CHANGE)?;
        self.require_no_twin(path, None, meter)?;
        let made = make()?;
        self.ledger.note_creation(path);
        lock(&self.listings).note_creation(path, kind);
        Ok(made)
    }

    pub(crate) fn remove(&self, path: &str, kind: Kind, meter: &mut Meter) -> Answer {
        meter.charge(prices::HOST_CHANGE)?;
        self.remove_on_host(path, kind)?;
        self.ledger.note_removal(path);
        lock(&self.listings).note_removal(path);
        Ok(())
    }

    pub(crate) fn rename(
        &self,
        from: &str,
        to: &str,
        kind: Kind,
        replaces: bool,
        meter: &mut Meter,
    ) -> Answer {
        meter.charge(prices::HOST_CHANGE)?;
        meter.charge_each(prices::ENTRY, self.ledger.count_below(from))?;
        if !replaces {
            self.require_no_twin(to, Some(from), meter)?;
        }
        self.rename_on_host(from, to, kind, replaces)?;
        self.ledger.note_rename(from, to);
        let mut listings = lock(&self.listings);
        listings.note_removal(from);
        listings.note_removal(to);
        listings.note_creation(to, kind);
        Ok(())
    }

    pub(crate) fn set_times(&self, path: &str, times: Times, meter: &mut Meter) -> Answer {
        meter.charge(2 * prices::HOST_LOOK)?;
        let time =
            |time| SystemTimeSpec::Absolute(SystemTime::from_std(UNIX_EPOCH + Duration::from_nanos(time)));
        Ok(self.folder.set_symlink_times(
            self.relative(path),
            times.accessed.map(time),
            times.modified.map(time),
        )?)
    }
}

impl Facts {
    fn from_host(metadata: &cap_std::fs::Metadata) -> Facts {
        /// The resolution of timestamps on Windows, in nanoseconds. Every host rounds down to it.
        const TICK: u64 = 100;
        let since_epoch =
            metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
        let modified =
            since_epoch.map_or(0, |since_epoch| u64::try_from(since_epoch.as_nanos()).unwrap_or(u64::MAX));
        let size = if metadata.is_file() { metadata.len() } else { 0 };
        Facts { size, modified: modified / TICK * TICK }
    }
}

fn kind_of(file_type: cap_std::fs::FileType) -> Kind {
    if file_type.is_symlink() {
        Kind::Link
    } else if file_type.is_dir() {
        Kind::Folder
    } else if file_type.is_file() {
        Kind::File
    } else {
        Kind::Other
    }
}
