//! Chooses a program's image from its text alone, so that the choice, and with it the fuel, is the same everywhere.

use std::collections::BTreeSet;

use fuelbox_wasi::World;
use serde_json::Value;

use super::added::imports_of;
use super::manifest::{Manifest, manifest};
use crate::api::{Request, Tools};
use crate::guests::Job;

/// The words that make a line worth reading for module names.
const IMPORTING: [&str; 3] = ["import", "__import__", "import_module"];

/// The image for a program, from its source, the Python files around it, its globals, and what is to be preloaded.
///
/// `uses_workspace` says whether the files of a mounted workspace count. It is asked only if there may be any.
pub(crate) fn choose_image(job: &Job, world: &World, uses_workspace: impl FnOnce() -> bool) -> usize {
    let request = job.request;
    let has_mounts = job.mounts().next().is_some() || job.options.workspace.is_some();
    let mounted = if has_mounts && uses_workspace() { world.workspace_sources(".py") } else { Vec::new() };
    let given = request.files.iter().filter(|(name, _)| name.ends_with(".py")).map(|(_, content)| &**content);
    let files: Vec<_> = given.chain(mounted.iter().map(Vec::as_slice)).map(String::from_utf8_lossy).collect();
    let packages = job.packages().map(|(_, package)| imports_of(package));
    let stubs = job.options.tools.as_ref().map(Tools::stubs);
    let sources =
        files.iter().map(|text| &**text).chain(packages).chain(stubs).chain([request.code.as_str()]);
    // A package of the host's takes the place of the guest's, which then need not be fetched.
    let is_added = |module: &str| job.packages().any(|(_, package)| package.pack.names().contains(&module));
    manifest().select_without(sources, modules_to_preload(request, &job.preload), is_added)
}

/// The image that a request's own source, globals and `preload` call for, without its files and its policy.
pub(in crate::guests) fn likely_image(request: &Request) -> usize {
    manifest().select([request.code.as_str()], modules_to_preload(request, &request.preload))
}

fn modules_to_preload<'a>(request: &'a Request, preload: &'a [String]) -> Vec<&'a str> {
    let mut modules: Vec<&str> = preload.iter().map(String::as_str).collect();
    for value in request.globals.values() {
        add_decoders(value, &mut modules);
    }
    modules
}

/// Adds the modules that it takes to decode a value.
fn add_decoders<'a>(value: &'a Value, modules: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_decoders(item, modules)),
        Value::Object(keys) => {
            let module = keys.get("$fuelbox").and_then(|kind| match kind.as_str()? {
                "module" => keys.get("name")?.as_str(),
                kind => manifest().values.get(kind).map(String::as_str),
            });
            // Comparing with only the last one keeps this linear, however many modules a request names.
            modules.extend(module.filter(|module| modules.last() != Some(module)));
            keys.values().for_each(|item| add_decoders(item, modules));
        }
        _ => {}
    }
}

impl Manifest {
    /// The first image that has the most of the modules that `sources` seem to need, and of those in `preload`.
    pub(in crate::guests) fn select<'a>(
        &'a self,
        sources: impl IntoIterator<Item = &'a str>,
        preload: impl IntoIterator<Item = &'a str>,
    ) -> usize {
        self.select_without(sources, preload, |_| false)
    }

    /// As [`Manifest::select`], but the modules for which `is_added` holds do not count.
    fn select_without<'a>(
        &'a self,
        sources: impl IntoIterator<Item = &'a str>,
        preload: impl IntoIterator<Item = &'a str>,
        is_added: impl Fn(&str) -> bool,
    ) -> usize {
        let mut needed: BTreeSet<&str> =
            preload.into_iter().flat_map(|name| name.split('.').next()).collect();
        for source in sources {
            for line in source.lines().filter(|line| line.contains("import")) {
                let code = line.split('#').next().unwrap_or_default();
                let words = || code.split(|c: char| !c.is_alphanumeric() && c != '_');
                if words().any(|word| IMPORTING.contains(&word)) {
                    needed.extend(words());
                }
            }
            let hinted =
                self.hints.iter().filter(|(_, signs)| signs.iter().any(|sign| source.contains(sign)));
            needed.extend(hinted.map(|(module, _)| module.as_str()));
        }
        needed.retain(|module| {
            self.images.iter().any(|image| image.provides.iter().any(|name| name == module))
        });
        needed.retain(|module| !is_added(module));
        let missing = |&image: &usize| needed.iter().filter(|module| !self.provides(image, module)).count();
        (0..self.images.len()).min_by_key(missing).unwrap_or_default()
    }

    pub(super) fn provides(&self, image: usize, module: &str) -> bool {
        self.images[image].provides.iter().any(|name| name == module)
            || self.parent(image).is_some_and(|parent| self.provides(parent, module))
    }
}

#[cfg(test)]
mod tests {
    use super::manifest;

    fn image(source: &str, preload: &[&str]) -> &'static str {
        &manifest().images[manifest().select([source], preload.iter().copied())].name
    }

    #[test]
    fn the_smallest_image_that_has_every_import_is_chosen() {
        assert_eq!(image("import math, json", &[]), "bare");
        assert_eq!(image("x = 1; from random import choice", &[]), "stdlib");
        assert_eq!(image("def f():\r\n\timport os, numpy.linalg as la", &[]), "numpy");
        assert_eq!(image("import numpy\npd = __import__('pandas')", &[]), "pandas");
        assert_eq!(image("print(await f())", &[]), "stdlib");
        assert_eq!(image("", &["pandas.io"]), "pandas");
    }

    #[test]
    fn a_mere_mention_is_no_import() {
        assert_eq!(
            image("print('pandas are important')\nimport os  # not numpy\n# import pandas", &[]),
            "bare"
        );
    }

    #[test]
    fn a_pinned_package_gives_way_to_the_larger_libraries() {
        assert_eq!(image("import pydantic, datetime", &[]), "pydantic");
        assert_eq!(image("import pydantic, pandas", &[]), "pandas");
    }

    #[test]
    fn the_full_image_has_everything_that_needs_no_download() {
        let images = manifest().images.iter().filter(|image| image.name != "pydantic");
        let modules: Vec<_> = images.flat_map(|image| &image.provides).map(String::as_str).collect();
        let full = manifest().image_named("full").unwrap();
        assert!(modules.iter().all(|module| manifest().provides(full, module)));
        assert_eq!(image("", &modules), "full");
    }
}
