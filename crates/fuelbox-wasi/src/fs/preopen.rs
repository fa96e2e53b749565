//! The folder that a guest's path starts from, where the preopen is `/workspace`.

use super::FileSystem;
use super::descriptors::{Opened, Target};
use super::node::Place;
use crate::errno::{Answer, Errno, require};
use crate::path::WORKSPACE;

impl FileSystem {
    pub(crate) fn preopen_workspace(&mut self) {
        self.confined = true;
        let preopen = self.descriptors.0.iter_mut().flatten().find(|descriptor| descriptor.preopen);
        if let Some((preopen, node)) = preopen.zip(self.grafts.get(WORKSPACE)) {
            preopen.target =
                Target::Opened(Opened::new(Place { path: WORKSPACE.to_owned(), node: node.clone() }));
        }
    }

    /// The folder that `path` starts from, when the guest gives it with this descriptor.
    pub(crate) fn base(&self, fd: u32, path: &str) -> Answer<Place> {
        let folder = self.descriptors.folder(fd)?;
        if !self.confined {
            return Ok(folder.clone());
        }
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        let step = |depth: usize, name| if name == ".." { depth.checked_sub(1) } else { Some(depth + 1) };
        require(names.clone().try_fold(0, step).is_some(), Errno::Perm)?;
        let at_root = self.descriptors.get(fd)?.preopen
            && names.next().is_some_and(|first| self.grafts.get(&format!("/{first}")).is_some());
        Ok(if at_root { Place::ROOT } else { folder.clone() })
    }
}
