//! The embedder's own access to `/workspace`. None of it costs fuel.

use crate::errno::{Answer, Errno, Fail};
use crate::fs::{FileSystem, Follow, OpenOptions, Place};
use crate::fuel::Meter;
use crate::path::{WORKSPACE, plain_names};
use crate::stat::Kind;
use crate::{Error, Stop, World};

const MOST_NAMES: usize = 10_000;
const MOST_SOURCES: usize = 64;
const MOST_SOURCE_BYTES: u64 = 1 << 20;
const MOST_VISITS: usize = 2_000;
const MAX_SOURCE_DEPTH: usize = 4;

impl World {
    /// Writes an input file at a path relative to `/workspace`, creating its parent directories.
    ///
    /// Call it after [`World::begin`] and before the program runs. The file counts against the disk limit, and
    /// is not reported as changed. In a writable mount it is written to the host.
    pub fn put_file(&mut self, name: &str, data: &[u8]) -> Result<(), Error> {
        let (parents, last) = plain_names(name)?;
        let written = write(&mut self.fs, &parents, last, data, &mut Meter::free(self.clock.realtime(0)));
        self.fs.forget_changes();
        written.map_err(|fail| embedder_error(name, fail))
    }

    /// Returns the contents of the regular file at a path relative to `/workspace`.
    pub fn read_file(&self, name: &str) -> Result<Vec<u8>, Error> {
        plain_names(name)?;
        let meter = &mut Meter::free(0);
        find(&self.fs, &format!("{WORKSPACE}/{name}"), meter)
            .and_then(|file| self.fs.read_whole(&file, meter))
            .map_err(|fail| match fail {
                Fail::Errno(Errno::Noent | Errno::Notdir) => Error::NotFound(name.into()),
                other => embedder_error(name, other),
            })
    }

    /// Returns the names directly in `/workspace`, sorted. At most the first 10,000 are returned.
    pub fn workspace_names(&self) -> Vec<String> {
        let meter = &mut Meter::free(0);
        let Ok(folder) = find(&self.fs, WORKSPACE, meter) else { return Vec::new() };
        children(&self.fs, &folder, MOST_NAMES).iter().map(|child| child.name().into()).collect()
    }

    /// Returns the contents of the files under `/workspace` whose names end in `suffix`, sorted by path.
    ///
    /// The search is breadth first. It visits at most 2,000 entries, goes at most four directories deep, and
    /// skips hidden directories. It returns at most 64 files and 1 MB.
    pub fn workspace_sources(&self, suffix: &str) -> Vec<Vec<u8>> {
        let meter = &mut Meter::free(0);
        let mut folders = Vec::from_iter(find(&self.fs, WORKSPACE, meter));
        let mut visits_left = MOST_VISITS;
        let mut bytes_left = MOST_SOURCE_BYTES;
        let mut sources = Vec::new();
        for _ in 0..=MAX_SOURCE_DEPTH {
            for folder in std::mem::take(&mut folders) {
                for child in children(&self.fs, &folder, visits_left) {
                    visits_left -= 1;
                    if child.node.kind == Kind::Folder && !child.name().starts_with('.') {
                        folders.push(child);
                    } else if sources.len() < MOST_SOURCES
                        && child.node.kind == Kind::File
                        && child.path.ends_with(suffix)
                        && self.fs.stat(&child, meter).is_ok_and(|stat| stat.size <= bytes_left)
                        && let Ok(source) = self.fs.read_whole(&child, meter)
                    {
                        bytes_left = bytes_left.saturating_sub(source.len() as u64);
                        sources.push((child.path, source));
                    }
                }
            }
        }
        sources.sort();
        sources.into_iter().map(|(_, source)| source).collect()
    }
}

fn find(fs: &FileSystem, path: &str, meter: &mut Meter) -> Answer<Place> {
    fs.resolve(&Place::ROOT, path, Follow::Always, meter)?.existing()
}

/// Returns the first `max` entries of a directory. An error ends the list early.
fn children(fs: &FileSystem, folder: &Place, max: usize) -> Vec<Place> {
    let mut children: Vec<Place> = Vec::new();
    while children.len() < max
        && let Ok(Some(child)) =
            fs.child_after(folder, children.last().map_or("", Place::name), &mut Meter::free(0))
    {
        children.push(child);
    }
    children
}

fn write(fs: &mut FileSystem, parents: &[&str], name: &str, data: &[u8], meter: &mut Meter) -> Answer {
    let mut path = String::from(WORKSPACE);
    for parent in parents {
        path = path + "/" + parent;
        match fs.create_folder(&Place::ROOT, &path, meter) {
            Ok(()) | Err(Fail::Errno(Errno::Exist)) => {}
            Err(fail) => return Err(fail),
        }
    }
    let options = OpenOptions { write: true, create: true, truncate: true, ..OpenOptions::default() };
    let file = fs.open(&Place::ROOT, &(path + "/" + name), options, meter)?;
    fs.write_at(&file.content()?, 0, data, meter)
}

/// Converts a failed call into an error for the embedder.
fn embedder_error(name: &str, fail: Fail) -> Error {
    let reason = match fail {
        Fail::Stop(Stop::Disk) => return Error::DiskFull,
        Fail::Errno(Errno::Notdir) => return Error::in_the_way(name, "one of its parents is a file"),
        Fail::Errno(Errno::Isdir) => return Error::in_the_way(name, "a folder has that name"),
        Fail::Errno(Errno::Rofs) => "that part of /workspace is read-only; mount it writable, or elsewhere",
        Fail::Errno(Errno::Nametoolong) => "it is too long",
        Fail::Errno(Errno::Loop) => "a symbolic link is in the way",
        Fail::Errno(Errno::Inval) => "a mount holds only names that Windows allows too",
        Fail::Errno(Errno::Exist) => "the mount has a name that differs from it only in case",
        _ => "the file cannot be opened",
    };
    Error::bad_name(name, reason)
}
