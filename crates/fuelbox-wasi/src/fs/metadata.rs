//! Reading a file's attributes and setting its timestamps.

use super::FileSystem;
use super::descriptors::Opened;
use super::node::{Place, Store, Writable};
use crate::errno::Answer;
use crate::fuel::Meter;
use crate::mount::Facts;
use crate::stat::{Kind, Times};

/// The timestamp of every file that never changes: 1 January 2020. Because it is constant, the caches in an
/// image stay valid whatever time a run starts at.
const FIXED_TIME: u64 = 1_577_836_800_000_000_000;

pub(crate) struct Stat {
    pub(crate) kind: Kind,
    pub(crate) number: u64,
    pub(crate) links: u64,
    pub(crate) size: u64,
    pub(crate) accessed: u64,
    pub(crate) modified: u64,
    pub(crate) changed: u64,
}

impl Stat {
    /// The attributes of a file that has one link and whose timestamps never change.
    pub(crate) fn fixed(kind: Kind, number: u64, size: u64) -> Stat {
        Stat { kind, number, links: 1, size, accessed: FIXED_TIME, modified: FIXED_TIME, changed: FIXED_TIME }
    }

    fn on_host(place: &Place, Facts { size, modified }: Facts) -> Stat {
        Stat {
            accessed: modified,
            modified,
            changed: modified,
            ..Stat::fixed(place.node.kind, place.number(), size)
        }
    }
}

impl FileSystem {
    pub(crate) fn stat(&self, place: &Place, meter: &mut Meter) -> Answer<Stat> {
        let defaults = Stat::fixed(place.node.kind, place.number(), 0);
        Ok(match &place.node.store {
            Store::Scaffold | Store::Device(_) => defaults,
            Store::Pack(pack, item) => Stat { size: pack.contents(item).len() as u64, ..defaults },
            Store::Host(mount) => Stat::on_host(place, mount.facts(&place.path, meter)?),
            Store::Memory(ino) => match self.tree.get(*ino) {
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

    pub(crate) fn stat_opened(&self, opened: &Opened, meter: &mut Meter) -> Answer<Stat> {
        let Opened { place, removed, host } = opened;
        match (host, &place.node.store) {
            (Some(file), _) => {
                let links = if *removed { 0 } else { 1 };
                Ok(Stat { links, ..Stat::on_host(place, file.facts(meter)?) })
            }
            (None, Store::Host(_)) if *removed => {
                Ok(Stat { links: 0, ..Stat::fixed(place.node.kind, place.number(), 0) })
            }
            (None, _) => self.stat(place, meter),
        }
    }

    pub(crate) fn set_times(&mut self, place: &Place, times: Times, meter: &mut Meter) -> Answer {
        match place.node.writable()? {
            Writable::Host(mount) => mount.set_times(&place.path, times, meter)?,
            Writable::Memory(ino) => self.tree.update(ino, meter.now, |inode| {
                inode.accessed = times.accessed.unwrap_or(inode.accessed);
                inode.modified = times.modified.unwrap_or(inode.modified);
            }),
        }
        Ok(())
    }

    pub(crate) fn set_times_opened(&mut self, opened: &Opened, times: Times, meter: &mut Meter) -> Answer {
        match opened.place.node.store {
            // A removed host file is left alone, because its path may now belong to another file.
            Store::Host(_) if opened.removed => Ok(()),
            _ => self.set_times(&opened.place, times, meter),
        }
    }
}
