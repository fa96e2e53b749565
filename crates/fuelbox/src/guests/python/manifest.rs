//! The guest's manifest and sources, and the digests that identify them.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use fuelbox_guests::{BULK, python_file, python_files, shell_modules};
use serde::Deserialize;

use crate::install::{Recipe, Wheel, digest};
use crate::sandbox::runtime_id;

/// The folder of the patches, and the number of the protocol between host and runner. Saved sessions name it.
pub(crate) const ABI: u32 = 1;

#[derive(Deserialize)]
pub(crate) struct Manifest {
    pub(crate) packages: Vec<String>,
    pub(crate) wheel: Artifacts,
    symbols: BTreeMap<String, u32>,
    #[serde(rename = "image")]
    pub(crate) images: Vec<ImageSpec>,
    pub(crate) hints: BTreeMap<String, Vec<String>>,
    pub(crate) values: BTreeMap<String, String>,
    #[serde(skip)]
    runtime_id: OnceLock<String>,
}

#[derive(Deserialize)]
pub(crate) struct Artifacts {
    #[serde(flatten)]
    pub(crate) pin: Wheel,
    pub(crate) module: String,
    pub(crate) library: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImageSpec {
    pub(crate) name: String,
    pub(crate) parent: Option<String>,
    #[serde(default)]
    pub(crate) provides: Vec<String>,
}

pub(crate) fn manifest() -> &'static Manifest {
    static MANIFEST: LazyLock<Manifest> =
        LazyLock::new(|| toml::from_str(source("manifest.toml")).expect("the built-in manifest is valid"));
    &MANIFEST
}

pub(super) fn source(path: &str) -> &'static str {
    python_file(path).unwrap_or_else(|| panic!("{path} is built in"))
}

fn texts(folder: &str, extension: &str) -> impl Iterator<Item = &'static str> + use<> {
    python_files(folder, extension).into_iter().map(|(_, text)| text)
}

impl Manifest {
    pub(super) fn symbol(&self, name: &str) -> u32 {
        self.symbols[name]
    }

    /// The patches that a saved session's memory depends on.
    fn abi(&self) -> Recipe<'_> {
        let folder = format!("abi{ABI}");
        let functions = [BULK].into_iter().chain(texts(&folder, "wat")).collect();
        Recipe {
            functions,
            patches: texts(&folder, "toml").collect(),
            symbols: &self.symbols,
            door: None,
            tuning: None,
        }
    }

    /// Those, and the ones that only make the guest faster.
    pub(super) fn recipe(&self) -> Recipe<'_> {
        let mut recipe = Recipe { tuning: Some(source("speed/optimise.toml")), ..self.abi() };
        recipe.functions.push(source("speed/kernels.wat"));
        recipe.patches.push(source("speed/kernels.toml"));
        recipe
    }

    fn identify(&self, recipe: Recipe) -> String {
        let symbols = format!("{:?}", self.symbols);
        let texts = recipe.functions.into_iter().chain(recipe.patches).chain(recipe.tuning);
        digest([&*self.wheel.pin.sha256, &symbols].into_iter().chain(texts))
    }

    /// Identifies the module that is compiled.
    pub(crate) fn code_id(&self) -> String {
        self.identify(self.recipe())
    }

    /// Identifies everything that a program's fuel depends on.
    pub(crate) fn runtime_id(&self) -> &str {
        self.runtime_id.get_or_init(|| self.hash_everything())
    }

    fn hash_everything(&self) -> String {
        let code_id = self.code_id();
        let sources = [python_files("runner", "py"), python_files("warm", "py")].concat();
        let shell = shell_modules();
        let sources = sources.into_iter().chain(shell.iter().map(|(name, text)| (name.as_str(), *text)));
        let sources = sources.flat_map(|(name, text)| [name, text]);
        runtime_id([&code_id, source("manifest.toml"), source("boot.py")].into_iter().chain(sources))
    }

    pub(crate) fn image_named(&self, name: &str) -> Option<usize> {
        self.images.iter().position(|image| image.name == name)
    }

    pub(super) fn parent(&self, image: usize) -> Option<usize> {
        self.image_named(self.images[image].parent.as_deref()?)
    }
}

#[cfg(test)]
mod tests {
    /// A saved session's memory is valid only with the code that it ran on. To change a patch or a symbol, copy
    /// `abi1` to `abi2`, raise `ABI`, and go on loading sessions of ABI 1 with the old folder.
    #[test]
    fn the_code_of_abi_1_has_not_changed() {
        let manifest = super::manifest();
        assert_eq!((super::ABI, &manifest.identify(manifest.abi())[..16]), (1, "49749462f6c5deed"));
    }
}
