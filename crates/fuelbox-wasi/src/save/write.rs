//! Saving a world.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use super::{MAGIC, Record, SavedBody, SavedDescriptor, SavedTarget, VERSION};
use crate::fs::{Descriptor, Ino, Inode, InodeBody, Target, Tree};
use crate::stat::FileType;
use crate::{Stream, World};

impl World {
    /// Writes the in-memory files, the descriptors, the clock and the random generator's state. Call it
    /// between turns.
    ///
    /// The bytes are the same on every system. Of packs and mounts they contain only the guest paths of open
    /// descriptors. They have no checksum. `out` receives many small writes, so it should be buffered.
    pub fn save(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        out.write_all(&[VERSION])?;
        let tree = self.fs.tree();
        let mut writer = Writer { out, tree, written: HashSet::new() };
        let (seed, position) = self.random.state();
        writer.record(&Record::Start { clock: self.clock, seed, position, next_ino: tree.next_ino() })?;

        let mut directories = vec![Tree::WORKSPACE, Tree::TMP];
        for &root in &directories {
            writer.inode(root)?;
        }
        while let Some(directory) = directories.pop() {
            for (name, &ino) in tree.entries(directory).into_iter().flatten() {
                writer.inode(ino)?;
                writer.record(&Record::Entry { directory, name, ino })?;
                if tree.entries(ino).is_some() {
                    directories.push(ino);
                }
            }
        }
        for (fd, descriptor) in self.fs.descriptors.iter() {
            // A file that is open but unlinked was not reached by the walk above.
            if let Some(ino) = descriptor.memory_file() {
                writer.inode(ino)?;
            }
            let &Descriptor { read, write, preopen, flags, offset, group, is_pipe, .. } = descriptor;
            let target = target(descriptor);
            let cursor = Cow::Borrowed(&descriptor.cursor);
            let saved = SavedDescriptor { fd, target, read, write, preopen, flags, offset, cursor };
            writer.record(&Record::Descriptor(saved))?;
            if group.is_some() || is_pipe {
                writer.record(&Record::Sharing { group, is_pipe })?;
            }
        }
        writer.record(&Record::End)
    }
}

fn target(descriptor: &Descriptor) -> SavedTarget<'_> {
    if let Some(ino) = descriptor.memory_file() {
        return SavedTarget::Memory(ino);
    }
    match &descriptor.target {
        Target::Stdin => SavedTarget::Stdin,
        Target::Output(Stream::Stdout) => SavedTarget::Stdout,
        Target::Output(Stream::Stderr) => SavedTarget::Stderr,
        Target::OpenFile(open_file) if !open_file.removed => SavedTarget::Path {
            path: Cow::Borrowed(&open_file.dentry.path),
            directory: open_file.dentry.node.kind == FileType::Directory,
        },
        Target::Saved { path, directory } => {
            SavedTarget::Path { path: Cow::Borrowed(path), directory: *directory }
        }
        Target::OpenFile(_) | Target::Stale => SavedTarget::Stale,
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

    /// Writes an inode and its contents, unless they have been written already.
    fn inode(&mut self, ino: Ino) -> io::Result<()> {
        let tree = self.tree;
        let Some(inode) = tree.get(ino) else { return Ok(()) };
        if !self.written.insert(ino) {
            return Ok(());
        }
        let &Inode { accessed, modified, changed, .. } = inode;
        let body = match &inode.body {
            InodeBody::File(data) => SavedBody::File { size: data.size() },
            InodeBody::Directory(_) => SavedBody::Directory,
            InodeBody::Symlink(target) => SavedBody::Symlink(Cow::Borrowed(target)),
        };
        self.record(&Record::Inode { ino, body, accessed, modified, changed })?;
        if let InodeBody::File(data) = &inode.body {
            for (index, bytes) in data.chunks() {
                self.record(&Record::Chunk { index, bytes })?;
            }
        }
        Ok(())
    }
}
