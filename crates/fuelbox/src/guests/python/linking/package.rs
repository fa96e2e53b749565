//! Makes the files of a pinned package from its wheels.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use fuelbox_wasi::{Pack, World};
use zip::ZipArchive;

use super::catalog::Package;
use crate::cache::Cache;
use crate::guests::python::PythonGuest;
use crate::guests::python::bytecode::{Files, builder};
use crate::guests::python::library::cached_pack;
use crate::util::{Error, Result, get_or_try_init};

impl PythonGuest {
    /// The files of the package with this number. They are fetched now if this machine has not needed them before.
    pub(super) fn package(self: &Arc<Self>, cache: &Cache, number: usize) -> Result<&Pack> {
        let package = self.spec.catalog().package(number);
        get_or_try_init(&self.compiled(cache)?.packages[number], || {
            cached_pack(cache, &format!("{}{}.pack", self.entry_prefix(), package.name), || {
                let mut files = read_wheels(cache, package, |path| !path.ends_with(".so") && !is_data(path))?;
                files.extend(package.extensions.iter().map(|extension| (extension.marker(), Vec::new())));
                files.extend(package.adapters().map(|(path, source)| (path.to_owned(), source.into())));
                let step = format!("Preparing {}, once", package.name);
                let bytecode =
                    cache.reporter.step(&step, None, || self.bytecode(cache, &package.folder(), &files))?;
                builder(files.into_iter().chain(bytecode))
            })
        })
    }

    /// Puts the files of the package with this number into a world.
    pub(in crate::guests::python) fn mount_package(
        self: &Arc<Self>,
        cache: &Cache,
        number: usize,
        world: &mut World,
    ) -> Result<()> {
        let folder = self.spec.catalog().package(number).folder();
        world.attach(&folder, self.package(cache, number)?.clone()).map_err(|error| {
            Error::request(format!(
                "cannot mount a package at {folder}: {error}. Mount nothing of your own there"
            ))
        })
    }

    /// Fetches and compiles all of the package with this number.
    pub(in crate::guests::python) fn install_package(
        self: &Arc<Self>,
        cache: &Cache,
        number: usize,
    ) -> Result<()> {
        let package = self.spec.catalog().package(number);
        for wheel in &package.wheels {
            wheel.fetch_among(cache, &package.wheels)?;
        }
        self.package(cache, number)?;
        let modules = &self.compiled(cache)?.large_stack;
        (1..=package.extensions.len())
            .try_for_each(|after| self.side_module(cache, modules, number + after).map(drop))
    }
}

/// The wanted files in a package's wheels.
pub(super) fn read_wheels(
    cache: &Cache,
    package: &Package,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Files> {
    let mut files = Files::new();
    for wheel in &package.wheels {
        let path = wheel.fetch_among(cache, &package.wheels)?;
        let mut read = || -> io::Result<()> {
            let mut archive = ZipArchive::new(File::open(&path)?)?;
            for index in 0..archive.len() {
                let mut file = archive.by_index(index)?;
                let name = file.name()?.into_owned();
                if file.is_file() && is_wanted(&name) {
                    let mut content = Vec::new();
                    file.read_to_end(&mut content)?;
                    files.push((name, content));
                }
            }
            Ok(())
        };
        read().map_err(|error| cache.error(error))?;
    }
    Ok(files)
}

/// Whether an installer would put this file of a wheel outside the folder of packages.
fn is_data(path: &str) -> bool {
    path.split('/').next().is_some_and(|top| top.ends_with(".data"))
}
