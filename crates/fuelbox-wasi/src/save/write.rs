//! Saving a world.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use super::{MAGIC, Record, SavedBody, SavedDescriptor, SavedTarget, VERSION};
use crate::fs::{Body, Descriptor, Ino, Inode, Target, Tree};
use crate::stat::Kind;
use crate::{Stream, World};

impl World {
    /// Writes the files in memory, the descriptors, the clock and the random stream. Call it between turns.
    ///
    /// The bytes are the same on every system, and hold nothing of a pack or a mount but the guest paths of open
    /// descriptors. They carry no checksum. `out` gets many small writes, so it should be buffered.
    pub fn save(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        out.write_all(&[VERSION])?;
        let tree = self.fs.tree();
        let mut writer = Writer { out, tree, written: HashSet::new() };
        let (seed, position) = self.random.state();
        writer.record(&Record::Start { clock: self.clock, seed, position, next_ino: tree.next() })?;

        let mut folders = vec![Tree::WORKSPACE, Tree::TMP];
        folders.iter().try_for_each(|&root| writer.inode(root))?;
        while let Some(folder) = folders.pop() {
            for (name, &ino) in tree.entries(folder).into_iter().flatten() {
                writer.inode(ino)?;
                writer.record(&Record::Entry { folder, name, ino })?;
                folders.extend(tree.entries(ino).map(|_| ino));
            }
        }
        for (fd, descriptor) in self.fs.descriptors.iter() {
            descriptor.memory_file().map_or(Ok(()), |ino| writer.inode(ino))?;
            let &Descriptor { read, write, preopen, flags, offset, .. } = descriptor;
            let (target, cursor) = (target(descriptor), Cow::Borrowed(&descriptor.cursor));
            let saved = SavedDescriptor { fd, target, read, write, preopen, flags, offset, cursor };
            writer.record(&Record::Descriptor(saved))?;
        }
        writer.record(&Record::End)
    }
}

fn target(descriptor: &Descriptor) -> SavedTarget<'_> {
    match &descriptor.target {
        _ if let Some(ino) = descriptor.memory_file() => SavedTarget::Memory(ino),
        Target::Stdin => SavedTarget::Stdin,
        Target::Output(Stream::Stdout) => SavedTarget::Stdout,
        Target::Output(Stream::Stderr) => SavedTarget::Stderr,
        Target::Opened(opened) if !opened.removed => SavedTarget::Path {
            path: Cow::Borrowed(&opened.place.path),
            folder: opened.place.node.kind == Kind::Folder,
        },
        Target::Saved { path, folder } => SavedTarget::Path { path: Cow::Borrowed(path), folder: *folder },
        Target::Opened(_) | Target::Lost => SavedTarget::Lost,
    }
}

struct Writer<'a, W> {
    out: W,
    tree: &'a Tree,
    written: HashSet<Ino>,
}

impl<W: Write> Writer<'_, W> {
    fn record(&mut self, record: &Record) -> io::Result<()> {
        let bytes = postcard::to_stdvec(record).map_err(io::Error::other)?;
        self.out.write_all(&(bytes.len() as u32).to_le_bytes())?;
        self.out.write_all(&bytes)
    }

    /// Writes an inode and its contents, the first time that it is met.
    fn inode(&mut self, ino: Ino) -> io::Result<()> {
        let tree = self.tree;
        let Some(inode) = tree.get(ino).filter(|_| self.written.insert(ino)) else { return Ok(()) };
        let &Inode { accessed, modified, changed, .. } = inode;
        let body = match &inode.body {
            Body::File(data) => SavedBody::File { size: data.size() },
            Body::Folder(_) => SavedBody::Folder,
            Body::Link(target) => SavedBody::Link(Cow::Borrowed(target)),
        };
        self.record(&Record::Inode { ino, body, accessed, modified, changed })?;
        let mut chunks = tree.data(ino).into_iter().flat_map(|data| data.chunks());
        chunks.try_for_each(|(index, bytes)| self.record(&Record::Chunk { index, bytes }))
    }
}
