//! The embedder's own access to `/workspace`. None of it costs fuel.

use crate::errno::{CallError, CallResult, Errno};
use crate::fs::{Dentry, FileSystem, Follow, OpenOptions, Script};
use crate::fuel::Meter;
use crate::path::{WORKSPACE, is_name, split_relative};
use crate::stat::FileType;
use crate::{Error, Stop, World};

const MAX_SOURCES: usize = 64;
const MAX_SOURCE_BYTES: u64 = 1 << 20;
const MAX_VISITS: usize = 2_000;
const MAX_SOURCE_DEPTH: usize = 4;
/// The most entries, and the most bytes in their paths, that a list of all files may go through.
const MAX_LISTED: (usize, usize) = (100_000, 16 << 20);

impl World {
    /// Writes an input file at a path relative to `/workspace`, creating its parent directories.
    ///
    /// Call it after [`World::begin`] and before the program runs. The file counts against the disk limit,
    /// and is not reported as changed. In a writable mount it is written to the host.
    pub fn put_file(&mut self, name: &str, data: &[u8]) -> Result<(), Error> {
        let (parents, last) = split_relative(name)?;
        let written =
            write(&mut self.fs, &parents, last, data, &mut Meter::unmetered(self.clock.realtime(0)));
        self.fs.reset_baseline();
        written.map_err(|error| embedder_error(name, error))
    }

    /// Does what [`World::put_file`] does, between turns and under this disk limit.
    pub fn put_file_between_turns(&mut self, name: &str, data: &[u8], disk_limit: u64) -> Result<(), Error> {
        self.fs.begin(disk_limit);
        let written = self.put_file(name, data);
        self.fs.finish();
        written
    }

    /// Removes the file or link at a path relative to `/workspace`. Call it between turns.
    pub fn remove_file(&mut self, name: &str) -> Result<(), Error> {
        split_relative(name)?;
        let meter = &mut Meter::unmetered(self.clock.realtime(0));
        self.fs.begin(u64::MAX);
        let removed = self.fs.remove_file(&Dentry::ROOT, &format!("{WORKSPACE}/{name}"), meter);
        self.fs.finish();
        removed.map_err(|error| lookup_error(name, error))
    }

    /// Returns the relative path and the size of each regular file under `/workspace`, sorted, or `None` if there are
    /// too many entries to list. Call it between turns.
    pub fn list_files(&self) -> Option<Vec<(String, u64)>> {
        // Listing a mount fills a cache, which must not outlast this call.
        let mut fs = self.fs.clone();
        fs.begin(u64::MAX);
        let meter = &mut Meter::unmetered(0);
        let (mut entries_left, mut bytes_left) = MAX_LISTED;
        let mut directories = Vec::from_iter(find(&fs, WORKSPACE, meter));
        let mut files = Vec::new();
        while let Some(directory) = directories.pop() {
            let mut last = String::new();
            while let Ok(Some(child)) = fs.child_after(&directory, &last, meter) {
                entries_left = entries_left.checked_sub(1)?;
                bytes_left = bytes_left.checked_sub(child.path.len())?;
                child.name().clone_into(&mut last);
                if child.node.kind == FileType::Directory {
                    directories.push(child);
                } else if child.node.kind == FileType::File
                    && let Ok(stat) = fs.stat(&child, meter)
                {
                    files.push((child.path[WORKSPACE.len() + 1..].to_owned(), stat.size));
                }
            }
        }
        files.sort();
        Some(files)
    }

    /// Gives the program's own source, for this turn, as the file of this name in `/workspace`. The file appears only
    /// when the program asks for it by name, and is then treated as an input file.
    pub fn put_script(&mut self, name: &str, source: &[u8]) {
        self.fs.script = Some(Script { path: format!("{WORKSPACE}/{name}"), source: source.into() });
    }

    /// Returns the contents of the regular file at a path relative to `/workspace`, following links.
    ///
    /// A file of over `max_bytes` is refused with [`Error::TooLarge`] before any of it is read. If a mounted file
    /// grows meanwhile, the new bytes are left out.
    pub fn read_file(&self, name: &str, max_bytes: u64) -> Result<Vec<u8>, Error> {
        split_relative(name)?;
        let meter = &mut Meter::unmetered(0);
        let convert = |error| lookup_error(name, error);
        let file = find(&self.fs, &format!("{WORKSPACE}/{name}"), meter).map_err(convert)?;
        let (content, size) = self.fs.open_regular(&file, meter).map_err(convert)?;
        if size > max_bytes {
            return Err(Error::TooLarge { size, limit: max_bytes });
        }
        self.fs.read_prefix(&content, size, meter).map_err(convert)
    }

    /// Returns the names directly in `/workspace`, sorted, or `None` if there are more than `max`. Its cost grows
    /// with `max` at most. A mounted workspace that cannot be listed also gives `None`.
    pub fn workspace_names(&self, max: usize) -> Option<Vec<String>> {
        let meter = &mut Meter::unmetered(0);
        let directory = find(&self.fs, WORKSPACE, meter).ok()?;
        if self.fs.stores_more_than(&directory, max).ok()? {
            return None;
        }
        let mut names: Vec<String> = Vec::new();
        while let Some(child) =
            self.fs.child_after(&directory, names.last().map_or("", String::as_str), meter).ok()?
        {
            if names.len() == max {
                return None;
            }
            names.push(child.name().into());
        }
        Some(names)
    }

    /// Whether `name` is one of the names directly in `/workspace`, however many there are. A link counts even if
    /// it leads nowhere.
    pub fn workspace_has(&self, name: &str) -> bool {
        let meter = &mut Meter::unmetered(0);
        is_name(name)
            && find(&self.fs, WORKSPACE, meter)
                .and_then(|directory| self.fs.is_listed(&directory, name, meter))
                == Ok(true)
    }

    /// Returns the contents of the files under `/workspace` whose names end in `suffix`, sorted by path.
    ///
    /// The search is breadth first. It visits at most 2,000 entries, goes at most four directories deep, and
    /// skips hidden directories. It returns at most 64 files and 1 MB.
    pub fn workspace_sources(&self, suffix: &str) -> Vec<Vec<u8>> {
        let meter = &mut Meter::unmetered(0);
        let mut directories = Vec::from_iter(find(&self.fs, WORKSPACE, meter));
        let mut visits_left = MAX_VISITS;
        let mut bytes_left = MAX_SOURCE_BYTES;
        let mut sources = Vec::new();
        for _ in 0..=MAX_SOURCE_DEPTH {
            for directory in std::mem::take(&mut directories) {
                for child in children(&self.fs, &directory, visits_left) {
                    visits_left -= 1;
                    if child.node.kind == FileType::Directory && !child.name().starts_with('.') {
                        directories.push(child);
                    } else if sources.len() < MAX_SOURCES
                        && child.node.kind == FileType::File
                        && child.path.ends_with(suffix)
                        && let Ok((content, size)) = self.fs.open_regular(&child, meter)
                        && size <= bytes_left
                        && let Ok(source) = self.fs.read_prefix(&content, size, meter)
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

fn find(fs: &FileSystem, path: &str, meter: &mut Meter) -> CallResult<Dentry> {
    fs.resolve(&Dentry::ROOT, path, Follow::Always, meter)?.existing()
}

/// Returns the first `max` entries of a directory. An error ends the list early.
fn children(fs: &FileSystem, directory: &Dentry, max: usize) -> Vec<Dentry> {
    let mut children: Vec<Dentry> = Vec::new();
    while children.len() < max
        && let Ok(Some(child)) =
            fs.child_after(directory, children.last().map_or("", Dentry::name), &mut Meter::unmetered(0))
    {
        children.push(child);
    }
    children
}

fn write(fs: &mut FileSystem, parents: &[&str], name: &str, data: &[u8], meter: &mut Meter) -> CallResult {
    let mut path = String::from(WORKSPACE);
    for parent in parents {
        path = path + "/" + parent;
        match fs.create_directory(&Dentry::ROOT, &path, meter) {
            Ok(()) | Err(CallError::Errno(Errno::Exist)) => {}
            Err(error) => return Err(error),
        }
    }
    let options = OpenOptions { write: true, create: true, truncate: true, ..OpenOptions::default() };
    let file = fs.open(&Dentry::ROOT, &(path + "/" + name), options, meter)?;
    fs.write_at(&file.content()?, 0, data, meter)
}

/// As [`embedder_error`], for a file that should exist already.
fn lookup_error(name: &str, error: CallError) -> Error {
    match error {
        CallError::Errno(Errno::Noent | Errno::Notdir) => Error::NotFound(name.into()),
        other => embedder_error(name, other),
    }
}

/// Converts a failed call into an error for the embedder.
fn embedder_error(name: &str, error: CallError) -> Error {
    let reason = match error {
        CallError::Stop(Stop::Disk) => return Error::DiskFull,
        CallError::Errno(Errno::Notdir) => return Error::in_the_way(name, "one of its parents is a file"),
        CallError::Errno(Errno::Isdir) => return Error::in_the_way(name, "a folder has that name"),
        CallError::Errno(Errno::Rofs) => {
            "that part of /workspace is read-only; mount it writable, or elsewhere"
        }
        CallError::Errno(Errno::Nametoolong) => "it is too long",
        CallError::Errno(Errno::Loop) => "a symbolic link is in the way",
        CallError::Errno(Errno::Inval) => "a mount holds only names that Windows allows too",
        CallError::Errno(Errno::Exist) => "the mount has a name that differs from it only in case",
        _ => "the file cannot be opened",
    };
    Error::bad_name(name, reason)
}
