//! Making `/workspace` the preopen, and choosing the directory that a guest's path is relative to.

use super::FileSystem;
use super::descriptors::{OpenFile, Target};
use super::node::Dentry;
use crate::errno::{CallResult, Errno, require};
use crate::path::WORKSPACE;

impl FileSystem {
    pub(crate) fn preopen_workspace(&mut self) {
        self.confined = true;
        let preopen = self.descriptors.0.iter_mut().flatten().find(|descriptor| descriptor.preopen);
        if let Some(preopen) = preopen
            && let Some(node) = self.mount_table.get(WORKSPACE)
        {
            preopen.target =
                Target::OpenFile(OpenFile::new(Dentry { path: WORKSPACE.to_owned(), node: node.clone() }));
        }
    }

    /// Returns the directory that `path` is relative to when the guest passes it with the descriptor `fd`.
    pub(crate) fn base(&self, fd: u32, path: &str) -> CallResult<Dentry> {
        let directory = self.descriptors.directory(fd)?;
        if !self.confined {
            return Ok(directory.clone());
        }
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        require(!escapes(names.clone()), Errno::Perm)?;
        // Top-level mount points, such as `/tmp`, stay reachable through the preopen.
        let at_root = self.descriptors.get(fd)?.preopen
            && names.next().is_some_and(|first| self.mount_table.get(&format!("/{first}")).is_some());
        Ok(if at_root { Dentry::ROOT } else { directory.clone() })
    }
}

/// Whether the `..` components of a path ever climb above the directory that it starts in.
fn escapes<'a>(components: impl Iterator<Item = &'a str>) -> bool {
    let mut depth = 0_usize;
    for component in components {
        match component {
            ".." if depth == 0 => return true,
            ".." => depth -= 1,
            _ => depth += 1,
        }
    }
    false
}
