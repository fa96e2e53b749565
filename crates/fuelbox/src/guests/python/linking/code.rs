//! Compiles and loads the core, the other parts and the extension modules.

use std::path::PathBuf;

use wasmtime::Engine;

use super::catalog::{Extension, Package, Unit};
use super::package::read_wheels;
use crate::cache::Cache;
use crate::guests::python::guest::Modules;
use crate::guests::python::{GuestSpec, PythonGuest, library};
use crate::transform::{Placement, Split, prepare};
use crate::util::{Error, Result, digest, load_once};
use crate::vm::{SideModule, code_entry, compile};

impl PythonGuest {
    /// The side module with this number. It is compiled now if this machine has not needed it before.
    pub(in crate::guests::python) fn side_module<'a>(
        &self,
        cache: &Cache,
        modules: &'a Modules,
        number: usize,
    ) -> Result<&'a SideModule> {
        if let Some(loaded) = modules.sides[number].get() {
            return Ok(loaded);
        }
        if let Unit::Part(needs) = self.spec.catalog().unit(number) {
            needs.iter().try_for_each(|&part| self.side_module(cache, modules, part).map(drop))?;
        }
        let code = compile_module(cache, self.spec, modules.engine(), number)?;
        let exporter = |number: usize| match number {
            0 => Some(modules.core.module()),
            _ => Some(&modules.sides.get(number)?.get()?.module),
        };
        load_once(&modules.sides[number], || SideModule::load(modules.engine(), &code, exporter))
    }
}

/// What the user knows the module with this number as.
fn name(spec: &GuestSpec, number: usize) -> &str {
    let catalog = spec.catalog();
    match (catalog.unit(number), catalog.extension(number)) {
        (_, Some(extension)) => &extension.module,
        (Unit::Part(_), _) => &catalog.layout.parts[number - 1].name,
        _ => "Python",
    }
}

/// How the name of the cache's entry for the module with this number starts.
pub(in crate::guests::python) fn compiled_entry(spec: &GuestSpec, number: usize) -> String {
    let prefix = name(spec, number).to_lowercase();
    let Some(extension) = spec.catalog().extension(number) else {
        return code_entry(&prefix, spec.guest_id());
    };
    let wheels = spec.catalog().package(number).wheels.iter().map(|wheel| wheel.sha256.as_str());
    let placement =
        format!("{:?}", (extension.first_slot, extension.slots, extension.bytes, &extension.unlinked));
    code_entry(&prefix, &digest(wheels.chain([spec.guest_id(), &placement])))
}

/// The cache's compiled code for the module with this number.
pub(in crate::guests::python) fn compile_module(
    cache: &Cache,
    spec: &GuestSpec,
    engine: &Engine,
    number: usize,
) -> Result<PathBuf> {
    let catalog = spec.catalog();
    let name = name(spec, number);
    compile(cache, engine, &compiled_entry(spec, number), name, |pool| {
        let extension = match catalog.extension(number) {
            Some(extension) => Some((extension, shared_library(cache, catalog.package(number), extension)?)),
            None => None,
        };
        let original = library::module(cache, spec.wheel())?;
        let transform = || {
            if !catalog.is_split() {
                return prepare(&original, &spec.recipe());
            }
            let api = catalog.api();
            let split = Split::new(&original, &spec.recipe(), &catalog.layout, &api, catalog.table_slots)?;
            let Some((extension, library)) = &extension else { return split.part(number) };
            let Extension { module, first_slot, slots, bytes, unlinked } = extension;
            let entry = format!("PyInit_{}", module.rsplit('.').next().unwrap_or_default());
            let placement =
                Placement { first_slot: *first_slot, slots: *slots, bytes: *bytes, entry: &entry, unlinked };
            split.extension(library, &placement)
        };
        pool.install(transform)
            .map_err(|error| Error::install(format!("cannot prepare {name}: {error:#}")).caused_by(error))
    })
}

/// An extension module as its wheel has it.
fn shared_library(cache: &Cache, package: &Package, extension: &Extension) -> Result<Vec<u8>> {
    let stem = extension.stem();
    let mut found = read_wheels(cache, package, |path| path.starts_with(&stem) && path.ends_with(".so"))?;
    let missing = || Error::install(format!("no wheel of {} has {}", package.name, extension.module));
    Ok(found.pop().ok_or_else(missing)?.1)
}
