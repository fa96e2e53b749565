//! Making `/workspace` the preopen, and choosing the directory that a guest's path is relative to.

use super::FileSystem;
use super::descriptors::{Opened, Target};
use super::node::Place;
use crate::errno::{Answer, Errno, require};
use crate::path::WORKSPACE;

impl FileSystem {
    pub(crate) fn preopen_workspace(&mut self) {
        self.confined = true;
        let preopen = self.descriptors.0.iter_mut().flatten().find(|descriptor| descriptor.preopen);
        if let Some(preopen) = preopen
            && let Some(node) = self.grafts.get(WORKSPACE)
        {
            preopen.target =
                Target::Opened(Opened::new(Place { path: WORKSPACE.to_owned(), node: node.clone() }));
        }
    }

    /// Returns the directory that `path` is relative to when the guest passes it with the descriptor `fd`.
    pub(crate) fn base(&self, fd: u32, path: &str) -> Answer<Place> {
        let folder = self.descriptors.folder(fd)?;
        if !self.confined {
            return Ok(folder.clone());
        }
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        require(!escapes(names.clone()), Errno::Perm)?;
        // Top-level mount points, such as `/tmp`, stay reachable through the preopen.
        let at_root = self.descriptors.get(fd)?.preopen
            && names.next().is_some_and(|first| self.grafts.get(&format!("/{first}")).is_some());
        Ok(if at_root { Place::ROOT } else { folder.clone() })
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
