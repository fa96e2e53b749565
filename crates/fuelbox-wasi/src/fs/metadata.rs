//! Reading a file's attributes and setting its timestamps.

use super::FileSystem;
use super::descriptors::OpenFile;
use super::node::{Backend, Dentry, WritableBackend};
use crate::errno::CallResult;
use crate::fuel::Meter;
use crate::mount::Metadata;
use crate::stat::{FileType, Times};

/// The timestamp of every file that never changes: 1 January 2020. Because it is constant, the caches in an
/// image stay valid whatever time a run starts at.
const FIXED_TIME: u64 = 1_577_836_800_000_000_000;

pub(crate) struct Stat {
    pub(crate) kind: FileType,
    pub(crate) ino: u64,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) accessed: u64,
    pub(crate) modified: u64,
    pub(crate) changed: u64,
}

impl Stat {
    /// The attributes of a file that has one link and whose timestamps never change.
    pub(crate) fn fixed(kind: FileType, ino: u64, size: u64) -> Stat {
        Stat { kind, ino, links: 1, size, accessed: FIXED_TIME, modified: FIXED_TIME, changed: FIXED_TIME }
    }

    fn on_host(dentry: &Dentry, Metadata { size, modified }: Metadata) -> Stat {
        Stat {
            accessed: modified,
            modified,
            changed: modified,
            ..Stat::fixed(dentry.node.kind, dentry.inode_number(), size)
        }
    }
}

impl FileSystem {
    pub(crate) fn stat(&self, dentry: &Dentry, meter: &mut Meter) -> CallResult<Stat> {
        let defaults = Stat::fixed(dentry.node.kind, dentry.inode_number(), 0);
        Ok(match &dentry.node.backend {
            Backend::Synthetic | Backend::Device(_) => defaults,
            Backend::Pack(pack, item) => Stat { size: pack.contents(item).len() as u64, ..defaults },
            Backend::Host(mount) => Stat::on_host(dentry, mount.metadata(&dentry.path, meter)?),
            Backend::Memory(ino) => match self.tree.get(*ino) {
                Some(inode) => Stat {
                    links: inode.links,
                    size: inode.size(),
                    accessed: inode.accessed,
                    modified: inode.modified,
                    changed: inode.changed,
                    ..defaults
                },
                None => Stat { links: 0, ..defaults },
            },
        })
    }

    pub(crate) fn stat_open_file(&self, open_file: &OpenFile, meter: &mut Meter) -> CallResult<Stat> {
        let OpenFile { dentry, removed, host } = open_file;
        match (host, &dentry.node.backend) {
            (Some(file), _) => {
                let links = if *removed { 0 } else { 1 };
                Ok(Stat { links, ..Stat::on_host(dentry, file.metadata(meter)?) })
            }
            (None, Backend::Host(_)) if *removed => {
                Ok(Stat { links: 0, ..Stat::fixed(dentry.node.kind, dentry.inode_number(), 0) })
            }
            (None, _) => self.stat(dentry, meter),
        }
    }

    pub(crate) fn set_times(&mut self, dentry: &Dentry, times: Times, meter: &mut Meter) -> CallResult {
        match dentry.node.writable()? {
            WritableBackend::Host(mount) => mount.set_times(&dentry.path, times, meter)?,
            WritableBackend::Memory(ino) => self.tree.update(ino, meter.now, |inode| {
                inode.accessed = times.accessed.unwrap_or(inode.accessed);
                inode.modified = times.modified.unwrap_or(inode.modified);
            }),
        }
        Ok(())
    }

    pub(crate) fn set_times_open_file(
        &mut self,
        open_file: &OpenFile,
        times: Times,
        meter: &mut Meter,
    ) -> CallResult {
        match open_file.dentry.node.backend {
            // A removed host file is left alone, because its path may now belong to another file.
            Backend::Host(_) if open_file.removed => Ok(()),
            _ => self.set_times(&open_file.dentry, times, meter),
        }
    }
}
