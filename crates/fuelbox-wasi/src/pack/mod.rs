//! Packs: read-only trees of files, each stored in one contiguous buffer that all sandboxes share.
//!
//! A pack consists of [`MAGIC`], one record per node, all the names, and then all the contents. A record is
//! five little-endian `u64`s: 1 for a directory or 0 for a file, the offset and length of the name, and the
//! offset and length of the contents. For a directory, the last two are the index of its first child's record
//! and the number of children, whose records are adjacent and sorted by name. Record 0 is the root.

mod builder;

use std::ops::Range;
use std::sync::Arc;

pub use builder::PackBuilder;

use crate::Error;

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"FBXPACK\x01";
const RECORD: usize = 40;

/// A read-only tree of files written by [`PackBuilder`]. Damage past the header results in missing or wrong
/// files, never in a panic.
#[derive(Clone)]
pub struct Pack(Arc<dyn AsRef<[u8]> + Send + Sync>);

/// A file or directory of a pack.
#[derive(Clone, Debug)]
pub(crate) enum PackNode {
    /// A file, with the range of bytes that holds its contents.
    File(Range<usize>),
    /// A directory, with the range of records that holds its children.
    Directory(Range<usize>),
}

impl Pack {
    /// Opens a pack, in constant time.
    pub fn new(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Pack, Error> {
        let pack = Pack(bytes);
        let valid = pack.bytes().starts_with(MAGIC) && matches!(pack.root(), Some(PackNode::Directory(_)));
        if valid { Ok(pack) } else { Err(Error::BadPack) }
    }

    /// Returns the contents of the file at a relative, `/`-separated path.
    pub fn read(&self, path: &str) -> Option<&[u8]> {
        match self.find(path)? {
            PackNode::File(range) => self.bytes().get(range),
            PackNode::Directory(_) => None,
        }
    }

    /// Returns the names at its top level, sorted.
    pub fn names(&self) -> Vec<&str> {
        self.names_in("")
    }

    /// Returns the names in the directory at a relative path, sorted.
    pub fn names_in(&self, path: &str) -> Vec<&str> {
        self.find(path)
            .into_iter()
            .flat_map(|directory| self.children(directory))
            .map(|(name, _)| name)
            .collect()
    }

    fn find(&self, path: &str) -> Option<PackNode> {
        path.split_terminator('/').try_fold(self.root()?, |directory, name| self.child(&directory, name))
    }

    /// Returns the path and the contents of every file. The pack must be one that is known to be undamaged.
    pub fn files(&self) -> Vec<(String, &[u8])> {
        let mut files = Vec::new();
        let mut directories = Vec::from_iter(self.root().map(|root| (String::new(), root)));
        while let Some((prefix, directory)) = directories.pop() {
            for (name, item) in self.children(directory) {
                match item {
                    PackNode::File(_) => files.push((format!("{prefix}{name}"), self.contents(&item))),
                    PackNode::Directory(_) => directories.push((format!("{prefix}{name}/"), item)),
                }
            }
        }
        files
    }

    fn children(&self, directory: PackNode) -> impl Iterator<Item = (&str, PackNode)> {
        let records = if let PackNode::Directory(records) = directory { records } else { 0..0 };
        records
            .map_while(|index| self.record(index))
            .filter_map(|(name, item)| Some((str::from_utf8(name).ok()?, item)))
    }

    pub(crate) fn root(&self) -> Option<PackNode> {
        Some(self.record(0)?.1)
    }

    /// Returns a file's contents, or an empty slice for a directory.
    pub(crate) fn contents(&self, item: &PackNode) -> &[u8] {
        match item {
            PackNode::File(range) => self.bytes().get(range.clone()).unwrap_or_default(),
            PackNode::Directory(_) => &[],
        }
    }

    pub(crate) fn child(&self, directory: &PackNode, name: &str) -> Option<PackNode> {
        let (found, item) = self.first_child(directory, |other| other >= name.as_bytes())?;
        (found == name.as_bytes()).then_some(item)
    }

    pub(crate) fn child_after(&self, directory: &PackNode, name: &str) -> Option<(&str, PackNode)> {
        let (found, item) = self.first_child(directory, |other| other > name.as_bytes())?;
        Some((str::from_utf8(found).ok()?, item))
    }

    /// Finds the first child whose name satisfies `reached`, by binary search.
    fn first_child(
        &self,
        directory: &PackNode,
        reached: impl Fn(&[u8]) -> bool,
    ) -> Option<(&[u8], PackNode)> {
        let PackNode::Directory(children) = directory else { return None };
        let mut low = children.start;
        let mut high = children.end;
        let mut first = None;
        while low < high {
            let middle = low.midpoint(high);
            let record = self.record(middle)?;
            if reached(record.0) {
                high = middle;
                first = Some(record);
            } else {
                low = middle + 1;
            }
        }
        first
    }

    /// Decodes the record at `index` into a name and a node. Returns `None` if the record is damaged.
    fn record(&self, index: usize) -> Option<(&[u8], PackNode)> {
        let bytes = self.bytes();
        let start = index.checked_mul(RECORD)?.checked_add(MAGIC.len())?;
        let (fields, _) = bytes.get(start..)?.get(..RECORD)?.as_chunks();
        let field = |n: usize| usize::try_from(u64::from_le_bytes(fields[n])).ok();
        let range = |n: usize| Some(field(n)?..field(n)?.checked_add(field(n + 1)?)?);
        let name = bytes.get(range(1)?).filter(|name| name.len() <= crate::path::NAME_MAX)?;
        let is_directory = field(0)? == 1;
        let contents = range(3)?;
        let item = if is_directory { PackNode::Directory(contents) } else { PackNode::File(contents) };
        Some((name, item))
    }

    fn bytes(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}
