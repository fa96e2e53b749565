//! Writing a pack.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use super::{MAGIC, RECORD};
use crate::Error;
use crate::path::split_relative;

/// Collects files for a [`Pack`](crate::Pack). The same files always produce the same bytes, in whatever
/// order they are added.
#[derive(Default)]
pub struct PackBuilder {
    root: Directory,
}

type Directory = BTreeMap<String, Entry>;

enum Entry {
    File(Vec<u8>),
    Directory(Directory),
}

impl PackBuilder {
    /// Creates a builder with no files.
    pub fn new() -> PackBuilder {
        PackBuilder::default()
    }

    /// Adds a file at a relative, `/`-separated path, replacing an earlier file there.
    pub fn add(&mut self, path: &str, data: Vec<u8>) -> Result<(), Error> {
        let (parents, name) = split_relative(path)?;
        let mut directory = &mut self.root;
        for parent in parents {
            match directory.entry(parent.into()).or_insert_with(|| Entry::Directory(Directory::new())) {
                Entry::Directory(inner) => directory = inner,
                Entry::File(_) => return Err(Error::bad_name(path, "one of its parents is a file")),
            }
        }
        if let Some(Entry::Directory(_)) = directory.get(name) {
            return Err(Error::bad_name(path, "a folder has that name"));
        }
        directory.insert(name.into(), Entry::File(data));
        Ok(())
    }

    /// Writes the pack.
    pub fn write(self, out: impl Write) -> io::Result<()> {
        let root = Entry::Directory(self.root);
        // List the nodes breadth first, so that each directory's children are adjacent.
        let mut nodes = vec![("", &root)];
        let mut visited = 0;
        while let Some(&(_, entry)) = nodes.get(visited) {
            if let Entry::Directory(children) = entry {
                nodes.extend(children.iter().map(|(name, child)| (name.as_str(), child)));
            }
            visited += 1;
        }

        let mut out = BufWriter::new(out);
        out.write_all(MAGIC)?;
        let mut next_child = 1;
        let mut next_name = MAGIC.len() + nodes.len() * RECORD;
        let mut next_data = next_name + nodes.iter().map(|(name, _)| name.len()).sum::<usize>();
        for (name, entry) in &nodes {
            let (kind, next, length) = match entry {
                Entry::File(data) => (0, &mut next_data, data.len()),
                Entry::Directory(children) => (1, &mut next_child, children.len()),
            };
            for field in [kind, next_name, name.len(), *next, length] {
                out.write_all(&(field as u64).to_le_bytes())?;
            }
            *next += length;
            next_name += name.len();
        }
        for (name, _) in &nodes {
            out.write_all(name.as_bytes())?;
        }
        for (_, entry) in &nodes {
            if let Entry::File(data) = entry {
                out.write_all(data)?;
            }
        }
        out.flush()
    }
}
