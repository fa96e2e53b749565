//! The packages that the host adds: wheels, folders and requirements.
//!
//! Each is compiled to bytecode once. The cache keeps that, and the images that hold such packages, in a folder of
//! bounded size.

mod files;
mod image;
mod requirements;

use std::sync::Arc;

pub(super) use files::imports_of;
use fuelbox_fork::ForkSafeMutex;

use super::library::cached_pack;
use super::{GuestSpec, PythonGuest};
use crate::api::Package;
use crate::cache::Cache;
use crate::guests::Job;
use crate::util::{Result, digest};

/// The folder of the cache.
const FOLDER: &str = "packages";

/// The values that this process has used most recently, by their keys.
pub(super) struct Recent<T>(ForkSafeMutex<Vec<(String, T)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(ForkSafeMutex::new(Vec::new()))
    }
}

impl<T: Clone> Recent<T> {
    const CAPACITY: usize = 32;

    fn get_or_load(&self, key: &str, load: impl FnOnce() -> Result<T>) -> Result<T> {
        let known = self.0.with(|entries| {
            let at = entries.iter().rposition(|(own, _)| own == key)?;
            entries[at..].rotate_left(1);
            entries.last().map(|(_, value)| value.clone())
        });
        if let Some(value) = known {
            return Ok(value);
        }
        let value = load()?;
        self.0.with(|entries| {
            entries.drain(..entries.len().saturating_sub(Self::CAPACITY - 1));
            entries.push((key.to_owned(), value.clone()));
        });
        Ok(value)
    }
}

impl PythonGuest {
    /// The job's packages with their bytecode, and last, as one more, the wheels that its requirements resolve to.
    pub(in crate::guests) fn install_added(
        self: &Arc<Self>,
        cache: &Cache,
        job: &Job,
    ) -> Result<Vec<Package>> {
        let mut installed = Vec::new();
        for package in job.granted_packages() {
            installed.push(self.added_packages.get_or_load(&package.digest, || {
                let (guest, package) = (self.newest(), package.clone());
                cache.interruptibly(move |cache| {
                    guest.compile_added(cache, &package.digest, || Ok(package.clone()))
                })
            })?);
        }
        let requirements = job.requirements();
        if !requirements.is_empty() {
            installed.push(self.added_packages.get_or_load(&digest(&requirements), || {
                let guest = self.newest();
                let requirements: Vec<_> = requirements.iter().map(|&text| text.to_owned()).collect();
                cache.interruptibly(move |cache| guest.install_requirements(cache, &requirements))
            })?);
        }
        Ok(installed)
    }

    /// A guest of the newest ABI. One of an earlier ABI only continues saved sessions, and cannot do the jobs here.
    fn newest(self: &Arc<Self>) -> Arc<Self> {
        let newest = GuestSpec::newest();
        if self.spec.abi == newest.abi { Arc::clone(self) } else { Self::new(newest) }
    }

    /// The package with this digest, as the guest gets it. `read` is called only if the cache lacks that.
    fn compile_added(
        self: &Arc<Self>,
        cache: &Cache,
        digest: &str,
        read: impl FnOnce() -> Result<Package>,
    ) -> Result<Package> {
        let entry = format!("{}{}.pack", self.entry_prefix(), &digest[..32]);
        let pack =
            cached_pack(&cache.bounded_subfolder(FOLDER)?, &entry, || files::prepare(self, cache, &read()?))?;
        Ok(Package { pack, digest: digest.into(), wheels: Arc::default() })
    }
}
