//! Loading a world from untrusted bytes.

use std::collections::{BTreeSet, HashMap};
use std::io::{ErrorKind, Read};

use super::{MAGIC, Record, SavedBody, SavedDescriptor, SavedTarget, VERSION};
use crate::fs::{
    CHUNK, Dentry, Descriptor, FileData, FileSystem, Ino, Inode, InodeBody, MAX_DESCRIPTORS, MAX_DISK_USAGE,
    OpenFile, Target, Tree,
};
use crate::random::Random;
use crate::stat::FileType;
use crate::{Error, Stream, World, path};

const DAMAGED: Error = Error::BadSave("they are damaged");

fn check(condition: bool) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(DAMAGED) }
}

impl World {
    /// Reads exactly the bytes that [`World::save`] wrote. Fails with [`Error::DiskFull`] if the files exceed
    /// `disk_limit`.
    ///
    /// Attach the packs and add the mounts again before the first [`World::begin`], which reopens the
    /// descriptors for their files by guest path. A descriptor whose path no longer exists gives `EBADF` from
    /// then on.
    pub fn load(mut input: impl Read, disk_limit: u64) -> Result<World, Error> {
        let mut buffer = vec![0; MAGIC.len() + 1];
        read_exact(&mut input, &mut buffer)?;
        match buffer.strip_prefix(MAGIC) {
            Some([VERSION]) => {}
            Some(_) => return Err(Error::BadSave("they are in a newer format; upgrade Fuelbox")),
            None => return Err(Error::BadSave("they were not saved by Fuelbox")),
        }
        let Record::Start { clock, seed, position, next_ino } = read_record(&mut input, &mut buffer)? else {
            return Err(DAMAGED);
        };
        let mut loader = Loader::new(next_ino, disk_limit)?;
        loop {
            match read_record(&mut input, &mut buffer)? {
                Record::Start { .. } => return Err(DAMAGED),
                Record::Inode { ino, body, accessed, modified, changed } => {
                    loader.inode(ino, body, [accessed, modified, changed])?;
                }
                Record::Chunk { index, bytes } => loader.chunk(index, bytes)?,
                Record::Entry { directory, name, ino } => loader.entry(directory, name, ino)?,
                Record::Descriptor(descriptor) => loader.descriptor(descriptor)?,
                Record::Sharing { group, is_pipe } => loader.sharing(group, is_pipe)?,
                Record::End => {
                    let random = Random::restore(seed, position);
                    return Ok(World::between_turns(loader.finish()?, clock, random));
                }
            }
        }
    }
}

fn read_exact(input: &mut impl Read, buffer: &mut [u8]) -> Result<(), Error> {
    input.read_exact(buffer).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Error::BadSave("they are cut short"),
        _ => error.into(),
    })
}

fn read_record<'a>(input: &mut impl Read, buffer: &'a mut Vec<u8>) -> Result<Record<'a>, Error> {
    let mut length = [0; 4];
    read_exact(input, &mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    check(length <= 2 * CHUNK)?;
    buffer.resize(length, 0);
    read_exact(input, buffer)?;
    match postcard::take_from_bytes(buffer) {
        Ok((read_record, [])) => Ok(read_record),
        _ => Err(DAMAGED),
    }
}

/// Rebuilds a file system from records. Each record that it accepts consumes disk quota or a descriptor
/// number, so a hostile file cannot make it use unbounded memory.
struct Loader {
    tree: Tree,
    limit: u64,
    /// The paths of the directories that have been linked so far.
    directories: HashMap<Ino, String>,
    /// The inodes that no directory entry or descriptor refers to yet.
    unreferenced: BTreeSet<Ino>,
    /// Each inode's access, modification and change times. They are applied last, because building the tree
    /// changes them.
    times: HashMap<Ino, [u64; 3]>,
    /// The most recent inode, and the lowest index that its next chunk may have.
    current_file: (Ino, u64),
    descriptors: Vec<(u32, Descriptor)>,
}

impl Loader {
    fn new(next_ino: Ino, limit: u64) -> Result<Loader, Error> {
        check(next_ino > Tree::TMP && next_ino < 1 << 50)?;
        Ok(Loader {
            tree: Tree::new(0).with_next_ino(next_ino),
            limit: limit.min(MAX_DISK_USAGE),
            directories: [(Tree::WORKSPACE, path::WORKSPACE.into()), (Tree::TMP, path::TMP.into())].into(),
            unreferenced: BTreeSet::new(),
            times: HashMap::new(),
            current_file: (0, 0),
            descriptors: Vec::new(),
        })
    }

    fn reserve(&self, growth: u64) -> Result<(), Error> {
        if self.tree.used().saturating_add(growth) > self.limit { Err(Error::DiskFull) } else { Ok(()) }
    }

    fn inode(&mut self, ino: Ino, body: SavedBody, times: [u64; 3]) -> Result<(), Error> {
        check((Tree::WORKSPACE..self.tree.next_ino()).contains(&ino))?;
        let is_new = self.times.insert(ino, times).is_none();
        check(is_new)?;
        self.current_file = (ino, 0);
        let body = match body {
            // `/workspace` and `/tmp` exist already, and must be directories.
            SavedBody::Directory if ino <= Tree::TMP => return Ok(()),
            _ if ino <= Tree::TMP => return Err(DAMAGED),
            SavedBody::Directory => InodeBody::Directory(Default::default()),
            SavedBody::File { size } => InodeBody::File(FileData::hole(size)),
            SavedBody::Symlink(target) => {
                check((1..=path::PATH_MAX).contains(&target.len()) && !target.contains('\0'))?;
                InodeBody::Symlink(target.into())
            }
        };
        let inode = Inode::new(body, 0);
        self.reserve(inode.size())?;
        self.tree.insert(ino, inode);
        self.unreferenced.insert(ino);
        check(self.unreferenced.len() <= MAX_DESCRIPTORS)
    }

    fn chunk(&mut self, index: u64, bytes: &[u8]) -> Result<(), Error> {
        let (ino, lowest) = self.current_file;
        let size = self.tree.data(ino).ok_or(DAMAGED)?.size();
        let offset = index.saturating_mul(CHUNK as u64);
        check(index >= lowest && (1..=CHUNK).contains(&bytes.len()))?;
        check(offset.saturating_add(bytes.len() as u64) <= size)?;
        self.tree.update_data(ino, 0, |data| data.write(offset, bytes));
        self.current_file = (ino, index + 1);
        Ok(())
    }

    fn entry(&mut self, directory: Ino, name: &str, ino: Ino) -> Result<(), Error> {
        let path = [self.directories.get(&directory).ok_or(DAMAGED)?, "/", name].concat();
        check(path::is_name(name) && path::within_limits(&path))?;
        check(self.tree.entries(directory).is_some_and(|entries| !entries.contains_key(name)))?;
        let inode = self.tree.get(ino).ok_or(DAMAGED)?;
        let is_first_link = self.unreferenced.remove(&ino);
        if inode.kind() == FileType::Directory {
            check(is_first_link)?;
            self.directories.insert(ino, path);
        }
        // The inode's own record paid for its first link. Each further link counts its size again.
        let extra_copy = if is_first_link { 0 } else { inode.size() };
        self.reserve(path::entry_cost(name) + extra_copy)?;
        self.tree.link(directory, name, ino, 0);
        Ok(())
    }

    fn descriptor(&mut self, saved: SavedDescriptor) -> Result<(), Error> {
        let SavedDescriptor { fd, target, read, write, preopen, flags, offset, cursor } = saved;
        check((fd as usize) < MAX_DESCRIPTORS)?;
        check(self.descriptors.last().is_none_or(|&(last, _)| last < fd))?;
        check(i64::try_from(offset).is_ok() && cursor.is_valid())?;
        let target = match target {
            SavedTarget::Stdin => Target::Stdin,
            SavedTarget::Stdout => Target::Output(Stream::Stdout),
            SavedTarget::Stderr => Target::Output(Stream::Stderr),
            SavedTarget::Stale => Target::Stale,
            SavedTarget::Memory(ino) => {
                let node = self.tree.node(ino).filter(|node| node.kind == FileType::File).ok_or(DAMAGED)?;
                self.unreferenced.remove(&ino);
                // An in-memory file is identified by its inode, so it needs no path.
                Target::OpenFile(OpenFile {
                    removed: true,
                    ..OpenFile::new(Dentry { path: String::new(), node })
                })
            }
            SavedTarget::Path { path, directory } => {
                check(path::is_canonical(&path))?;
                Target::Saved { path: path.into(), directory }
            }
        };
        let cursor = cursor.into_owned();
        let descriptor =
            Descriptor { preopen, flags, offset, cursor, ..Descriptor::new(target, read, write) };
        self.descriptors.push((fd, descriptor));
        Ok(())
    }

    fn sharing(&mut self, group: Option<u32>, is_pipe: bool) -> Result<(), Error> {
        let (_, descriptor) = self.descriptors.last_mut().ok_or(DAMAGED)?;
        let is_first = descriptor.group.is_none() && !descriptor.is_pipe;
        check(is_first && (group.is_some() || is_pipe) && (!is_pipe || descriptor.memory_file().is_some()))?;
        descriptor.group = group;
        descriptor.is_pipe = is_pipe;
        Ok(())
    }

    fn finish(mut self) -> Result<FileSystem, Error> {
        check(self.unreferenced.is_empty())?;
        for (ino, [accessed, modified, changed]) in self.times {
            self.tree.update(ino, changed, |inode| {
                inode.accessed = accessed;
                inode.modified = modified;
            });
        }
        Ok(FileSystem::restore(self.tree, self.descriptors))
    }
}
