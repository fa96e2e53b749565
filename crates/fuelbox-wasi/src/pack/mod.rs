//! A read-only tree of files in one flat run of bytes, shared by every sandbox.
//!
//! The layout is [`MAGIC`], one record a node, all the names, then all the contents. A record is five
//! little-endian `u64`s: 1 for a folder or 0 for a file, the offset and length of its name, and the offset and
//! length of its contents. For a folder the last two count records: its children are adjacent and sorted.
//! Record 0 is the root.

mod builder;

use std::ops::Range;
use std::sync::Arc;

pub use builder::PackBuilder;

use crate::Error;

/// The last byte is the format's version.
const MAGIC: &[u8; 8] = b"FBXPACK\x01";
const RECORD: usize = 40;

/// A tree written by [`PackBuilder`]. Damage past the header shows as missing or wrong files, never as a panic.
#[derive(Clone)]
pub struct Pack(Arc<dyn AsRef<[u8]> + Send + Sync>);

/// A file or folder of a pack.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// A range of bytes.
    File(Range<usize>),
    /// A range of records.
    Folder(Range<usize>),
}

impl Pack {
    /// Opens a pack, in constant time.
    pub fn new(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Result<Pack, Error> {
        let pack = Pack(bytes);
        let valid = pack.bytes().starts_with(MAGIC) && matches!(pack.root(), Some(Item::Folder(_)));
        if valid { Ok(pack) } else { Err(Error::BadPack) }
    }

    /// The contents of the file at a relative, `/`-separated path.
    pub fn read(&self, path: &str) -> Option<&[u8]> {
        match path.split('/').try_fold(self.root()?, |folder, name| self.child(&folder, name))? {
            Item::File(range) => self.bytes().get(range),
            Item::Folder(_) => None,
        }
    }

    pub(crate) fn root(&self) -> Option<Item> {
        Some(self.record(0)?.1)
    }

    /// Nothing, for a folder.
    pub(crate) fn contents(&self, item: &Item) -> &[u8] {
        match item {
            Item::File(range) => self.bytes().get(range.clone()).unwrap_or_default(),
            Item::Folder(_) => &[],
        }
    }

    pub(crate) fn child(&self, folder: &Item, name: &str) -> Option<Item> {
        let (found, item) = self.first_child(folder, |other| other >= name.as_bytes())?;
        (found == name.as_bytes()).then_some(item)
    }

    pub(crate) fn child_after(&self, folder: &Item, name: &str) -> Option<(&str, Item)> {
        let (found, item) = self.first_child(folder, |other| other > name.as_bytes())?;
        Some((str::from_utf8(found).ok()?, item))
    }

    /// A binary search for the first name that is far enough along.
    fn first_child(&self, folder: &Item, reached: impl Fn(&[u8]) -> bool) -> Option<(&[u8], Item)> {
        let Item::Folder(children) = folder else { return None };
        let (mut low, mut high, mut first) = (children.start, children.end, None);
        while low < high {
            let middle = low.midpoint(high);
            let record = self.record(middle)?;
            if reached(record.0) {
                (high, first) = (middle, Some(record));
            } else {
                low = middle + 1;
            }
        }
        first
    }

    fn record(&self, index: usize) -> Option<(&[u8], Item)> {
        let bytes = self.bytes();
        let start = index.checked_mul(RECORD)?.checked_add(MAGIC.len())?;
        let (fields, _) = bytes.get(start..)?.get(..RECORD)?.as_chunks();
        let field = |n: usize| usize::try_from(u64::from_le_bytes(fields[n])).ok();
        let range = |n: usize| Some(field(n)?..field(n)?.checked_add(field(n + 1)?)?);
        let name = bytes.get(range(1)?).filter(|name| name.len() <= crate::path::NAME_MAX)?;
        Some((name, if field(0)? == 1 { Item::Folder(range(3)?) } else { Item::File(range(3)?) }))
    }

    fn bytes(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}
