//! The sorted names of host folders: for listings, and for holding every host to exact case.
//!
//! Whether a folder is cached, or has to be read to settle a name's case, depends on the host. So only the
//! reading that starts a guest's listing costs fuel.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::ops::Bound;

use super::names::{ASIDE, fold_case, swap_case};
use super::{Mount, kind_of};
use crate::errno::{Answer, Errno, require};
use crate::fuel::Meter;
use crate::stat::Kind;
use crate::util::lock;
use crate::{path, prices};

/// About the most memory that one listing takes, and that the others take together.
const MOST_WEIGHT: usize = 64 << 20;

fn weight(name: &str) -> usize {
    64 + name.len()
}

#[derive(Default)]
struct Listing {
    kinds: BTreeMap<String, Kind>,
    /// The names that folding changes, each after its folded form.
    folded: BTreeSet<(String, String)>,
}

impl Listing {
    /// Returns the weight added.
    fn insert(&mut self, name: &str, kind: Kind) -> usize {
        self.kinds.insert(name.into(), kind);
        let folded = fold_case(name);
        let copies = if folded != name && self.folded.insert((folded, name.into())) { 3 } else { 1 };
        copies * weight(name)
    }

    fn remove(&mut self, name: &str) {
        self.kinds.remove(name);
        self.folded.remove(&(fold_case(name), name.into()));
    }

    /// Whether a name other than `except` is this one but for case.
    fn has_twin(&self, name: &str, except: Option<&str>) -> bool {
        let folded = fold_case(name);
        let mixed =
            self.folded.range((folded.clone(), String::new())..).take_while(|(other, _)| *other == folded);
        let plain = self.kinds.get_key_value(&folded).map(|(name, _)| name);
        mixed.map(|(_, name)| name).chain(plain).any(|twin| Some(twin.as_str()) != except)
    }
}

/// By the folder's guest path.
#[derive(Default)]
pub(super) struct Listings {
    folders: BTreeMap<String, Listing>,
    /// All that was added since the cache was last emptied.
    weight: usize,
}

impl Listings {
    pub(super) fn note_creation(&mut self, path: &str, kind: Kind) {
        let (folder, name) = path::split(path);
        self.weight += self.folders.get_mut(folder).map_or(0, |listing| listing.insert(name, kind));
    }

    pub(super) fn note_removal(&mut self, path: &str) {
        let (folder, name) = path::split(path);
        if let Some(listing) = self.folders.get_mut(folder) {
            listing.remove(name);
        }
        self.folders.remove(path);
        self.folders.extract_if(path::descendants(path), |_, _| true).for_each(drop);
    }
}

impl Mount {
    /// The first entry whose name sorts after `name`. From the empty name, the folder is read afresh.
    pub(crate) fn child_after(
        &self,
        folder: &str,
        name: &str,
        meter: &mut Meter,
    ) -> Answer<Option<(String, Kind)>> {
        let next = |listing: &Listing| {
            let mut later = listing.kinds.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
            later.next().map(|(name, &kind)| (name.clone(), kind))
        };
        if !name.is_empty() {
            return self.cached(folder, meter, next);
        }
        meter.charge(4 * prices::HOST_LOOK)?;
        self.afresh(folder, prices::HOST_ENTRY, meter, next)
    }

    /// Whether something that the host found at `path` has that very name, and not one in another case or form.
    pub(super) fn is_spelt_exactly(&self, path: &str, meter: &mut Meter) -> Answer<bool> {
        let (folder, name) = path::split(path);
        let missing = |other: String| {
            let found = self.folder.symlink_metadata(self.relative(path).with_file_name(other));
            found.is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let listed = |listing: &Listing| listing.kinds.contains_key(name);
        // A host that misses the name in the opposite case tells cases apart, and needs no listing.
        Ok(swap_case(name).is_some_and(missing)
            || self.cached(folder, meter, listed)?
            || self.afresh(folder, 0, meter, listed)?)
    }

    /// Refuses a new name that a host which ignores case would take for an old one, other than `leaving`.
    pub(super) fn require_no_twin(&self, path: &str, leaving: Option<&str>, meter: &mut Meter) -> Answer {
        let (folder, name) = path::split(path);
        let except = leaving.map(path::split).filter(|(other, _)| *other == folder).map(|(_, name)| name);
        let taken = |listing: &Listing| listing.has_twin(name, except);
        require(!(self.cached(folder, meter, taken)? && self.afresh(folder, 0, meter, taken)?), Errno::Exist)
    }

    fn cached<T>(&self, folder: &str, meter: &mut Meter, look: impl Fn(&Listing) -> T) -> Answer<T> {
        let seen = lock(&self.listings).folders.get(folder).map(&look);
        seen.map_or_else(|| self.afresh(folder, 0, meter, look), Ok)
    }

    fn afresh<T>(
        &self,
        folder: &str,
        price: u64,
        meter: &mut Meter,
        look: impl Fn(&Listing) -> T,
    ) -> Answer<T> {
        let (mut listing, mut added) = (Listing::default(), 8 * weight(folder));
        for entry in self.folder.read_dir(self.relative(folder))? {
            meter.watch.check()?;
            let entry = entry?;
            if let Some(name) = entry.file_name().to_str().filter(|name| !name.starts_with(ASIDE)) {
                meter.charge(price)?;
                let mut kind = entry.file_type().map_or(Kind::Other, kind_of);
                if kind == Kind::Other {
                    // Some file systems give no types in a listing.
                    kind = entry.metadata().map_or(kind, |metadata| kind_of(metadata.file_type()));
                }
                added += listing.insert(name, kind);
                require(added <= MOST_WEIGHT, Errno::Overflow)?;
            }
        }
        let seen = look(&listing);
        let mut listings = lock(&self.listings);
        if listings.weight > MOST_WEIGHT {
            *listings = Listings::default();
        }
        listings.weight += added;
        listings.folders.insert(folder.into(), listing);
        Ok(seen)
    }
}
