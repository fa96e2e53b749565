//! The file of the program that is running. It appears in `/workspace` only once the program asks for it by name, so
//! that any other program finds just its own files there.

use std::sync::Arc;

use super::FileData;
use super::FileSystem;
use super::node::{Backend, Node};
use super::resolve::Lookup;
use super::tree::{Inode, InodeBody, Tree};
use crate::errno::{CallResult, Errno};
use crate::fuel::Meter;
use crate::path::entry_cost;
use crate::{Pack, PackBuilder, prices};

#[derive(Clone)]
pub(crate) struct Script {
    pub(crate) path: String,
    pub(crate) source: Arc<[u8]>,
}

impl FileSystem {
    /// Makes the script's file if that is what a lookup has failed to find.
    pub(crate) fn reveal_script(&mut self, mut lookup: Lookup, meter: &mut Meter) -> CallResult<Lookup> {
        let Some(script) = self.script.take_if(|script| lookup.node.is_none() && script.path == lookup.path)
        else {
            return Ok(lookup);
        };
        meter.charge_each(prices::BYTE, script.source.len())?;
        lookup.node = if matches!(lookup.parent.backend, Backend::Memory(Tree::WORKSPACE)) {
            self.add_unreported(lookup.name(), &script.source, meter.now)?
        } else {
            // Nothing is written to the host's folder.
            let node = read_only_file(&script.source).ok_or(Errno::Io)?;
            self.mount_table.insert(script.path, node.clone());
            Some(node)
        };
        Ok(lookup)
    }

    /// Adds a file to `/workspace` as if it had been there when the turn began.
    fn add_unreported(&mut self, name: &str, bytes: &[u8], now: u64) -> CallResult<Option<Node>> {
        self.reserve(entry_cost(name) + bytes.len() as u64)?;
        let mut data = FileData::default();
        data.write(0, bytes);
        let inode = Inode::new(InodeBody::File(data), now);
        let ino = self.tree.add(inode.clone());
        self.tree.link(Tree::WORKSPACE, name, ino, now);
        if let Some(baseline) = &mut self.journal.baseline {
            baseline.insert(ino, inode);
            baseline.link(Tree::WORKSPACE, name, ino, now);
        }
        Ok(self.tree.node(ino))
    }
}

fn read_only_file(bytes: &[u8]) -> Option<Node> {
    let mut builder = PackBuilder::new();
    builder.add("file", bytes.to_vec()).ok()?;
    let mut packed = Vec::new();
    builder.write(&mut packed).ok()?;
    let pack = Pack::new(Arc::new(packed)).ok()?;
    Some(Node::in_pack(&pack, pack.child(&pack.root()?, "file")?))
}
