//! Reading host directories, to serve listings and to make names case-sensitive on every host.

use std::io::ErrorKind;

use super::dir_cache::{DirCache, Listings};
use super::listing::{Listing, MAX_MEMORY_SIZE, memory_size};
use super::names::{TEMP_PREFIX, needs_listing, swap_case};
use super::{HostMount, convert_file_type, depth_price};
use crate::errno::{CallResult, Errno};
use crate::fuel::Meter;
use crate::stat::FileType;
use crate::{path, prices};

/// Returns the listings that belong to whoever `meter` works for.
fn own_listings<'a>(cache: &'a DirCache, meter: &Meter) -> &'a Listings {
    if meter.for_guest { &cache.paid } else { &cache.unpaid }
}

impl HostMount {
    /// Returns the first entry whose name sorts after `name`. An empty `name` starts a listing, so the
    /// directory is read from the host again.
    pub(crate) fn child_after(
        &self,
        directory: &str,
        name: &str,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult<Option<(String, FileType)>> {
        let next = |listing: &Listing| listing.entry_after(name);
        if !name.is_empty() {
            return self.with_listing(directory, cache, meter, next);
        }
        meter.charge(4 * prices::HOST_LOOKUP + depth_price(directory))?;
        self.with_fresh_listing(directory, own_listings(cache, meter), prices::HOST_ENTRY, meter, next)
    }

    /// Whether a listing would show more than `max` names. It reads no further than it takes to tell.
    pub(crate) fn has_more_than(&self, directory: &str, max: usize) -> CallResult<bool> {
        let entries = self.directory.read_dir(self.relative(directory))?.map_while(Result::ok);
        let mut listed = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(|name| !name.starts_with(TEMP_PREFIX)));
        Ok(listed.nth(max).is_some())
    }

    /// Whether the listing of its directory shows `path`.
    pub(crate) fn is_listed(&self, path: &str, cache: &DirCache, meter: &mut Meter) -> CallResult<bool> {
        let (directory, name) = path::split(path);
        self.with_listing(directory, cache, meter, |listing| listing.contains(name))
    }

    /// Reads and charges for the directory of `path` if no host can check the name's spelling without it. This
    /// comes before the lookup, because hosts differ in whether they find a misspelt name.
    pub(super) fn prepare_lookup(&self, path: &str, cache: &DirCache, meter: &mut Meter) -> CallResult {
        let (directory, name) = path::split(path);
        if needs_listing(name) { self.with_listing(directory, cache, meter, |_| ()) } else { Ok(()) }
    }

    /// Whether the entry that the host found at `path` has exactly that name, and not one that differs in
    /// case or Unicode normalisation. Work that only some hosts have to do is not charged.
    pub(super) fn is_spelt_exactly(
        &self,
        path: &str,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult<bool> {
        let (directory, name) = path::split(path);
        let swapped = swap_case(name);
        let is_exact = match &swapped {
            // A host that does not find the name with its case swapped is case-sensitive.
            Some(swapped) => self.is_missing(&[directory, "/", swapped].concat()),
            None => !needs_listing(name),
        };
        if is_exact {
            return Ok(true);
        }
        let spellings = |listing: &Listing| {
            (listing.contains(name), swapped.as_ref().is_some_and(|swapped| listing.contains(swapped)))
        };
        // A name that a listing lacks in every case may be newer than the listing, so the host is asked again.
        let if_known = |listing: &Listing| listing.case_twin(name, None).map(|_| spellings(listing));
        let cached = [&cache.paid, &cache.unpaid]
            .into_iter()
            .find_map(|listings| listings.inspect(directory, if_known)?);
        let (has_name, has_swapped) = match cached {
            Some(found) => found,
            None => self.with_fresh_listing(directory, &cache.unpaid, 0, meter, spellings)?,
        };
        if has_name && has_swapped {
            // Holding both spellings is a property of the mounted files and not of the host, so it can be charged.
            self.with_listing(directory, cache, meter, |_| ())?;
        }
        Ok(has_name)
    }

    /// Fails with `EEXIST` if a case-insensitive host would confuse `path` with an existing entry.
    /// `renamed_from` is the old path of a rename, which does not count as a conflict.
    pub(super) fn require_no_case_conflict(
        &self,
        path: &str,
        renamed_from: Option<&str>,
        cache: &DirCache,
        meter: &mut Meter,
    ) -> CallResult {
        let (directory, name) = path::split(path);
        let except =
            renamed_from.map(path::split).filter(|(other, _)| *other == directory).map(|(_, name)| name);
        while let Some(twin) =
            self.with_listing(directory, cache, meter, |listing| listing.case_twin(name, except))?
        {
            // The host may have removed the twin since the directory was read.
            let twin = [directory, "/", &twin].concat();
            meter.charge(prices::HOST_LOOKUP + depth_price(&twin))?;
            if !self.is_missing(&twin) {
                return Err(Errno::Exist.into());
            }
            cache.on_unlink(&twin);
        }
        Ok(())
    }

    fn is_missing(&self, path: &str) -> bool {
        self.directory
            .symlink_metadata(self.relative(path))
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    /// Calls `inspect` with a directory's listing, which is read and charged for unless this turn has it already.
    fn with_listing<T>(
        &self,
        directory: &str,
        cache: &DirCache,
        meter: &mut Meter,
        inspect: impl Fn(&Listing) -> T,
    ) -> CallResult<T> {
        let listings = own_listings(cache, meter);
        match listings.inspect(directory, &inspect) {
            Some(result) => Ok(result),
            None => self.with_fresh_listing(directory, listings, prices::HOST_SCAN, meter, inspect),
        }
    }

    /// Reads a directory from the host, charging `price` per entry. Calls `inspect` with the listing, and
    /// stores it in `listings`.
    fn with_fresh_listing<T>(
        &self,
        directory: &str,
        listings: &Listings,
        price: u64,
        meter: &mut Meter,
        inspect: impl Fn(&Listing) -> T,
    ) -> CallResult<T> {
        let mut listing = Listing::default();
        let mut added = 8 * memory_size(directory);
        let mut count = 0;
        for entry in self.directory.read_dir(self.relative(directory))? {
            meter.watch.check()?;
            let entry = entry?;
            added += match entry.file_name().to_str() {
                Some(name) if name.starts_with(TEMP_PREFIX) => continue,
                Some(name) => {
                    let mut kind = entry.file_type().map_or(FileType::Other, convert_file_type);
                    if kind == FileType::Other {
                        // Some file systems do not report file types in a listing.
                        kind =
                            entry.metadata().map_or(kind, |metadata| convert_file_type(metadata.file_type()));
                    }
                    listing.insert(name, kind)
                }
                // A name that is not UTF-8 is not listed, but reading it is work all the same.
                None => memory_size(""),
            };
            if added > MAX_MEMORY_SIZE {
                // How many entries came before this one depends on the host's order, so the total is made the same.
                meter.charge_each(price, MAX_MEMORY_SIZE / memory_size("") - count)?;
                return Err(Errno::Overflow.into());
            }
            meter.charge(price)?;
            count += 1;
        }
        let result = inspect(&listing);
        listings.insert(directory, listing, added);
        Ok(result)
    }
}
