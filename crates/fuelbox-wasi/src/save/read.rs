//! Loading a world from bytes that nobody vouches for.

use std::collections::{BTreeSet, HashMap};
use std::io::{ErrorKind, Read};

use super::{MAGIC, Record, SavedBody, SavedDescriptor, SavedTarget, VERSION};
use crate::fs::{
    Body, CHUNK, Data, Descriptor, FileSystem, Ino, Inode, MOST_DESCRIPTORS, MOST_USED, Opened, Place,
    Target, Tree,
};
use crate::random::Random;
use crate::stat::Kind;
use crate::{Error, Stream, World, path};

const DAMAGED: Error = Error::BadSave("they are damaged");

fn check(condition: bool) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(DAMAGED) }
}

impl World {
    /// Reads what [`World::save`] wrote, and not a byte more. Files over `disk_limit` are [`Error::DiskFull`].
    ///
    /// Attach and mount again before the first [`World::begin`], which reopens the descriptors into packs and
    /// mounts by their guest paths. One whose path is gone gives `EBADF` from then on.
    pub fn load(mut input: impl Read, disk_limit: u64) -> Result<World, Error> {
        let mut buffer = vec![0; MAGIC.len() + 1];
        fill(&mut input, &mut buffer)?;
        match buffer.strip_prefix(MAGIC) {
            Some([VERSION]) => {}
            Some(_) => return Err(Error::BadSave("they are in a newer format; upgrade Fuelbox")),
            None => return Err(Error::BadSave("they were not saved by Fuelbox")),
        }
        let Record::Start { clock, seed, position, next_ino } = record(&mut input, &mut buffer)? else {
            return Err(DAMAGED);
        };
        let mut loader = Loader::new(next_ino, disk_limit)?;
        loop {
            match record(&mut input, &mut buffer)? {
                Record::Start { .. } => return Err(DAMAGED),
                Record::Inode { ino, body, accessed, modified, changed } => {
                    loader.inode(ino, body, [accessed, modified, changed])?;
                }
                Record::Chunk { index, bytes } => loader.chunk(index, bytes)?,
                Record::Entry { folder, name, ino } => loader.entry(folder, name, ino)?,
                Record::Descriptor(descriptor) => loader.descriptor(descriptor)?,
                Record::End => {
                    return Ok(World::between_turns(
                        loader.finish()?,
                        clock,
                        Random::restore(seed, position),
                    ));
                }
            }
        }
    }
}

fn fill(input: &mut impl Read, buffer: &mut [u8]) -> Result<(), Error> {
    input.read_exact(buffer).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Error::BadSave("they are cut short"),
        _ => error.into(),
    })
}

fn record<'a>(input: &mut impl Read, buffer: &'a mut Vec<u8>) -> Result<Record<'a>, Error> {
    let mut length = [0; 4];
    fill(input, &mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    check(length <= 2 * CHUNK)?;
    buffer.resize(length, 0);
    fill(input, buffer)?;
    match postcard::take_from_bytes(buffer) {
        Ok((record, [])) => Ok(record),
        _ => Err(DAMAGED),
    }
}

/// Every record that it takes uses up something bounded: the disk limit, or a descriptor's number.
struct Loader {
    tree: Tree,
    limit: u64,
    /// The paths of the folders that are linked in so far.
    folders: HashMap<Ino, String>,
    /// The inodes that have no name yet.
    nameless: BTreeSet<Ino>,
    /// Building the tree changes times, so they are set last.
    times: HashMap<Ino, [u64; 3]>,
    /// The latest inode, and the lowest index that its next chunk may have.
    filling: (Ino, u64),
    descriptors: Vec<(u32, Descriptor)>,
}

impl Loader {
    fn new(next_ino: Ino, limit: u64) -> Result<Loader, Error> {
        check(next_ino > Tree::TMP && next_ino < 1 << 50)?;
        Ok(Loader {
            tree: Tree::new(0).numbering_from(next_ino),
            limit: limit.min(MOST_USED),
            folders: [(Tree::WORKSPACE, path::WORKSPACE.into()), (Tree::TMP, path::TMP.into())].into(),
            nameless: BTreeSet::new(),
            times: HashMap::new(),
            filling: (0, 0),
            descriptors: Vec::new(),
        })
    }

    fn reserve(&self, growth: u64) -> Result<(), Error> {
        if self.tree.used().saturating_add(growth) > self.limit { Err(Error::DiskFull) } else { Ok(()) }
    }

    fn inode(&mut self, ino: Ino, body: SavedBody, times: [u64; 3]) -> Result<(), Error> {
        check((Tree::WORKSPACE..self.tree.next()).contains(&ino) && self.times.insert(ino, times).is_none())?;
        self.filling = (ino, 0);
        let body = match body {
            SavedBody::Folder if ino <= Tree::TMP => return Ok(()),
            _ if ino <= Tree::TMP => return Err(DAMAGED),
            SavedBody::Folder => Body::Folder(Default::default()),
            SavedBody::File { size } => Body::File(Data::hole(size)),
            SavedBody::Link(target) => {
                check((1..=path::PATH_MAX).contains(&target.len()) && !target.contains('\0'))?;
                Body::Link(target.into())
            }
        };
        let inode = Inode::new(body, 0);
        self.reserve(inode.size())?;
        self.tree.insert(ino, inode);
        self.nameless.insert(ino);
        check(self.nameless.len() <= MOST_DESCRIPTORS)
    }

    fn chunk(&mut self, index: u64, bytes: &[u8]) -> Result<(), Error> {
        let (ino, lowest) = self.filling;
        let size = self.tree.data(ino).ok_or(DAMAGED)?.size();
        let offset = index.saturating_mul(CHUNK as u64);
        check(index >= lowest && (1..=CHUNK).contains(&bytes.len()))?;
        check(offset.saturating_add(bytes.len() as u64) <= size)?;
        self.tree.update_data(ino, 0, |data| data.write(offset, bytes));
        self.filling = (ino, index + 1);
        Ok(())
    }

    fn entry(&mut self, folder: Ino, name: &str, ino: Ino) -> Result<(), Error> {
        let path = [self.folders.get(&folder).ok_or(DAMAGED)?, "/", name].concat();
        check(path::is_name(name) && path::fits(&path))?;
        check(self.tree.entries(folder).is_some_and(|entries| !entries.contains_key(name)))?;
        let inode = self.tree.get(ino).ok_or(DAMAGED)?;
        let first = self.nameless.remove(&ino);
        if inode.kind() == Kind::Folder {
            check(first)?;
            self.folders.insert(ino, path);
        }
        self.reserve(path::entry_cost(name) + if first { 0 } else { inode.size() })?;
        self.tree.link(folder, name, ino, 0);
        Ok(())
    }

    fn descriptor(&mut self, saved: SavedDescriptor) -> Result<(), Error> {
        let SavedDescriptor { fd, target, read, write, preopen, flags, offset, cursor } = saved;
        check(
            (fd as usize) < MOST_DESCRIPTORS && self.descriptors.last().is_none_or(|&(last, _)| last < fd),
        )?;
        check(i64::try_from(offset).is_ok() && cursor.is_plausible())?;
        let target = match target {
            SavedTarget::Stdin => Target::Stdin,
            SavedTarget::Stdout => Target::Output(Stream::Stdout),
            SavedTarget::Stderr => Target::Output(Stream::Stderr),
            SavedTarget::Lost => Target::Lost,
            SavedTarget::Memory(ino) => {
                let node = self.tree.node(ino).filter(|node| node.kind == Kind::File).ok_or(DAMAGED)?;
                self.nameless.remove(&ino);
                // A file in memory is known by its inode, and needs no path.
                Target::Opened(Opened { removed: true, ..Opened::new(Place { path: String::new(), node }) })
            }
            SavedTarget::Path { path, folder } => {
                check(path::is_canonical(&path))?;
                Target::Saved { path: path.into(), folder }
            }
        };
        let cursor = cursor.into_owned();
        self.descriptors.push((fd, Descriptor { target, read, write, preopen, flags, offset, cursor }));
        Ok(())
    }

    fn finish(mut self) -> Result<FileSystem, Error> {
        check(self.nameless.is_empty())?;
        for (ino, [accessed, modified, changed]) in self.times {
            self.tree.update(ino, changed, |inode| (inode.accessed, inode.modified) = (accessed, modified));
        }
        Ok(FileSystem::restore(self.tree, self.descriptors))
    }
}
