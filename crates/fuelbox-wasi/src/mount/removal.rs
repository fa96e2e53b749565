//! Removing and renaming on the host, with the workarounds that make Windows behave like Linux.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_fs_ext::DirExt;

use super::HostMount;
use super::names::{TEMP_PREFIX, fold_case};
use crate::stat::FileType;

/// Returns an unused temporary name in the mount's top directory. No guest can see it.
fn temp_name() -> PathBuf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{TEMP_PREFIX}{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)).into()
}

impl HostMount {
    pub(super) fn remove_on_host(&self, path: &str, kind: FileType) -> io::Result<()> {
        let remove = |path: &Path| self.directory.remove_file_or_symlink(path);
        match kind {
            FileType::Directory => self.directory.remove_dir(self.relative(path)),
            // Windows may keep the name of a deleted file reserved until the file is closed.
            _ if cfg!(windows) && self.usage.is_open(path) => self.via_temp_name(path, remove),
            _ => remove(self.relative(path)),
        }
    }

    pub(super) fn rename_on_host(
        &self,
        from: &str,
        to: &str,
        kind: FileType,
        replaces: bool,
    ) -> io::Result<()> {
        let rename = |from: &Path| self.directory.rename(from, &self.directory, self.relative(to));
        if cfg!(windows) {
            if replaces && (kind == FileType::Directory || self.usage.is_open(to)) {
                self.remove_on_host(to, kind)?;
            } else if fold_case(from) == fold_case(to) {
                return self.via_temp_name(from, rename);
            }
        }
        rename(self.relative(from))
    }

    /// Renames an entry to a temporary name and calls `act` with that name. If `act` fails, the entry is
    /// renamed back.
    fn via_temp_name(&self, path: &str, act: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let path = self.relative(path);
        let temp = temp_name();
        self.directory.rename(path, &self.directory, &temp)?;
        let result = act(&temp);
        if result.is_err() {
            let _ = self.directory.rename(&temp, &self.directory, path);
        }
        result
    }
}
