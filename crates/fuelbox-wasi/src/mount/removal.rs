//! Removing and renaming on the host, with the detours that make Windows do as Linux does.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_fs_ext::DirExt;

use super::Mount;
use super::names::{ASIDE, fold_case};
use crate::stat::Kind;

/// An unused name at the top of the mount, which no guest can see.
fn aside() -> PathBuf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{ASIDE}{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)).into()
}

impl Mount {
    pub(super) fn remove_on_host(&self, path: &str, kind: Kind) -> io::Result<()> {
        let remove = |path: &Path| self.folder.remove_file_or_symlink(path);
        match kind {
            Kind::Folder => self.folder.remove_dir(self.relative(path)),
            // Windows may keep the name of an open file taken until it is closed.
            _ if cfg!(windows) && self.ledger.is_open(path) => self.by_way_of_aside(path, remove),
            _ => remove(self.relative(path)),
        }
    }

    pub(super) fn rename_on_host(&self, from: &str, to: &str, kind: Kind, replaces: bool) -> io::Result<()> {
        let rename = |from: &Path| self.folder.rename(from, &self.folder, self.relative(to));
        if cfg!(windows) {
            if replaces && (kind == Kind::Folder || self.ledger.is_open(to)) {
                self.remove_on_host(to, kind)?;
            } else if fold_case(from) == fold_case(to) {
                return self.by_way_of_aside(from, rename);
            }
        }
        rename(self.relative(from))
    }

    /// Moves an entry aside to act on it there, and moves it back if that fails.
    fn by_way_of_aside(&self, path: &str, act: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let (path, aside) = (self.relative(path), aside());
        self.folder.rename(path, &self.folder, &aside)?;
        act(&aside).inspect_err(|_| _ = self.folder.rename(&aside, &self.folder, path))
    }
}
