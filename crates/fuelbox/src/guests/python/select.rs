//! Chooses a program's image from its text alone, so that the choice, and with it the fuel, is the same everywhere.

use std::collections::BTreeSet;

use super::manifest::Manifest;

/// The words that make a line worth reading for module names.
const IMPORTING: [&str; 3] = ["import", "__import__", "import_module"];

impl Manifest {
    /// The first image that has every module that `sources` seem to need, and those in `preload`.
    pub(super) fn select<'a>(
        &'a self,
        sources: impl IntoIterator<Item = &'a str>,
        preload: impl IntoIterator<Item = &'a str>,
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
        let last = self.images.len() - 1;
        needed.retain(|module| self.provides(last, module));
        (0..last).find(|&image| needed.iter().all(|module| self.provides(image, module))).unwrap_or(last)
    }

    fn provides(&self, image: usize, module: &str) -> bool {
        self.images[image].provides.iter().any(|name| name == module)
            || self.parent(image).is_some_and(|parent| self.provides(parent, module))
    }
}

#[cfg(test)]
mod tests {
    use crate::python::manifest;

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
    fn the_last_image_has_everything() {
        let last = manifest().images.len() - 1;
        for module in manifest().images.iter().flat_map(|image| &image.provides) {
            assert!(manifest().provides(last, module), "{module}");
        }
    }
}
