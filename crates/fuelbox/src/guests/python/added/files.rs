//! Turns the files of an added package into those that the guest sees.

use std::collections::BTreeSet;
use std::sync::Arc;

use fuelbox_wasi::PackBuilder;

use crate::api::{NATIVE_MARK, Package, recorded_paths};
use crate::cache::{Cache, normalise};
use crate::guests::python::PythonGuest;
use crate::guests::python::bytecode::{Files, builder};
use crate::util::Result;

/// The file of ours that lists the modules which a package imports. They help to choose the image.
const IMPORTS_FILE: &str = ".imports";
/// CPython corrects the paths in bytecode that is loaded from another folder.
const COMPILED_AT: &str = "/packages/0";

pub(super) fn prepare(guest: &Arc<PythonGuest>, cache: &Cache, package: &Package) -> Result<PackBuilder> {
    let all = package.pack.files();
    let replaced = replaced_files(guest, cache, &all)?;
    let is_kept = |path: &str| !replaced.contains(path.strip_suffix(NATIVE_MARK).unwrap_or(path));
    let kept = all.iter().filter(|(path, _)| is_kept(path));
    let mut files: Files = kept.map(|(path, content)| (path.clone(), content.to_vec())).collect();
    files.sort();
    let imports = list_imports(&files);
    let compile = || guest.bytecode(cache, COMPILED_AT, &files);
    let source_bytes: usize = sources(&files).map(<[u8]>::len).sum();
    let bytecode = match source_bytes {
        ..500_000 => compile(),
        _ => cache.reporter.step("Compiling the added packages, once", None, compile),
    }?;
    builder(files.into_iter().chain(bytecode).chain([(IMPORTS_FILE.to_owned(), imports.into_bytes())]))
}

/// A line of Python that imports the modules which a prepared package does.
pub(in crate::guests::python) fn imports_of(package: &Package) -> &str {
    package.pack.read(IMPORTS_FILE).and_then(|line| str::from_utf8(line).ok()).unwrap_or_default()
}

fn sources(files: &Files) -> impl Iterator<Item = &[u8]> {
    files.iter().filter(|(path, _)| path.ends_with(".py")).map(|(_, source)| &source[..])
}

/// Only top-level imports count. Inside functions, libraries import many modules that they can do without.
fn list_imports(files: &Files) -> String {
    let mut modules = BTreeSet::new();
    for source in sources(files) {
        for line in String::from_utf8_lossy(source).lines() {
            let names = match line.split_once(' ') {
                Some(("import", names)) => names,
                Some(("from", rest)) => rest.split(' ').next().unwrap_or_default(),
                _ => continue,
            };
            let top_level = |name: &str| name.trim().split(['.', ' ', ';', '#']).next().map(str::to_owned);
            modules.extend(names.split(',').filter_map(top_level));
        }
    }
    format!("import {}", Vec::from_iter(modules).join(" "))
}

/// The files of each distribution that has native code and that the guest has too. The guest's takes its place.
fn replaced_files(guest: &PythonGuest, cache: &Cache, files: &[(String, &[u8])]) -> Result<BTreeSet<String>> {
    let native: BTreeSet<_> = files.iter().filter_map(|(path, _)| path.strip_suffix(NATIVE_MARK)).collect();
    let records = files.iter().filter_map(|(path, record)| {
        let name = path.strip_suffix(".dist-info/RECORD")?.split('-').next()?;
        Some((normalise(name), recorded_paths(record)))
    });
    let records: Vec<_> = records.collect();
    let has_native_code = |name: &String| {
        records
            .iter()
            .any(|(own, paths)| own == name && paths.iter().any(|path| native.contains(path.as_str())))
    };
    let mut replaced = BTreeSet::new();
    // The distributions of a pinned package work only with each other, so they are replaced together.
    for group in guest.distributions(cache)? {
        let names: Vec<_> = group.into_iter().map(|(name, _)| name).collect();
        if names.iter().any(has_native_code) {
            let own = records.iter().filter(|(name, _)| names.contains(name));
            replaced.extend(own.flat_map(|(_, paths)| paths.iter().cloned()));
        }
    }
    Ok(replaced)
}
