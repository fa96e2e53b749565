//! The files of `abiN/linking`: the guest's parts, its pinned packages and their extension modules.
//!
//! They are numbered in one sequence. The core is 0, the parts come next, and then each package is followed by its
//! extension modules.

use std::ops::Range;

use fuelbox_guests::{file, files_in};
use serde::Deserialize;

use crate::cache::Wheel;
use crate::transform::{Api, Layout};
use crate::util::digest;
use crate::vm::memory::words::word;

/// The folder of `guest-runtimes` with the modules of our own that pinned packages hold.
const ADAPTERS: &str = "python/adapters";

#[derive(Default)]
pub(in crate::guests::python) struct Catalog {
    folder: String,
    /// The address of the first of the guest's words that say what is needed.
    words: u32,
    pub(super) layout: Layout,
    packages: Vec<Package>,
    units: Vec<Unit>,
    /// The size of the table, with the slots of every extension module.
    pub(super) table_slots: u32,
}

/// What a number stands for. The others are indices into `packages`, and into that package's `extensions`.
pub(super) enum Unit {
    Core,
    /// A part, with the numbers of the parts that it needs.
    Part(Vec<usize>),
    Package(usize),
    Extension(usize, usize),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackagesFile {
    platform: String,
    first_slot: u32,
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::guests::python) struct Package {
    pub(super) name: String,
    /// Its top-level modules. Any of them that is a folder of `guest-runtimes/python/adapters` comes from there.
    pub(in crate::guests::python) imports: Vec<String>,
    #[serde(default)]
    pub(in crate::guests::python) wheels: Vec<Wheel>,
    #[serde(default)]
    pub(super) extensions: Vec<Extension>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extension {
    /// The name that Python imports it by.
    pub(super) module: String,
    #[serde(skip)]
    pub(super) first_slot: u32,
    pub(super) slots: u32,
    pub(super) bytes: u32,
    #[serde(default)]
    pub(super) unlinked: Vec<String>,
}

impl Package {
    /// Where the guest finds its files.
    pub(super) fn folder(&self) -> String {
        format!("/usr/packages/{}", self.name)
    }

    /// The path and the source of each of our own modules in it.
    pub(super) fn adapters(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_own = |path: &str| self.imports.iter().any(|name| path.split('/').next() == Some(name));
        files_in(ADAPTERS, "py").into_iter().filter(move |(path, _)| is_own(path))
    }
}

impl Extension {
    /// Its path in its wheel, up to the tag of its platform.
    pub(super) fn stem(&self) -> String {
        self.module.replace('.', "/") + "."
    }

    /// The path of the empty file that stands for it in its package, so that Python finds it.
    pub(super) fn marker(&self) -> String {
        self.stem() + "so"
    }
}

impl Catalog {
    /// Reads the files in a folder of `guest-runtimes`. `words` is the address of the guest's words.
    pub(in crate::guests::python) fn read(folder: &str, words: u32) -> Self {
        let layout: Layout = parse(folder, "parts.toml");
        let PackagesFile { platform, first_slot: mut next_slot, package: mut packages } =
            parse(folder, "packages.toml");
        let parts = (1..=layout.parts.len()).map(|number| Unit::Part(layout.needs(number)[1..].to_vec()));
        let mut units: Vec<_> = [Unit::Core].into_iter().chain(parts).collect();
        for (index, package) in packages.iter_mut().enumerate() {
            units.push(Unit::Package(index));
            for wheel in package.wheels.iter_mut().filter(|_| !package.extensions.is_empty()) {
                wheel.platform = Some(platform.clone());
            }
            for (position, extension) in package.extensions.iter_mut().enumerate() {
                units.push(Unit::Extension(index, position));
                extension.first_slot = next_slot;
                next_slot += extension.slots;
            }
        }
        Self { folder: folder.to_owned(), words, layout, packages, units, table_slots: next_slot }
    }

    /// Whether the guest is cut into parts. If not, there is nothing to link.
    pub(super) fn is_split(&self) -> bool {
        !self.units.is_empty()
    }

    /// How many numbers there are.
    pub(in crate::guests::python) fn len(&self) -> usize {
        self.units.len().max(1)
    }

    pub(super) fn api(&self) -> Api {
        parse(&self.folder, "api.toml")
    }

    /// Identifies what the guest's compiled parts depend on here.
    pub(in crate::guests::python) fn layout_digest(&self) -> String {
        let names = ["parts.toml", "api.toml"].into_iter().filter(|_| self.is_split());
        let texts = names.map(|name| file(&format!("{}/{name}", self.folder)));
        digest(texts.chain([&*self.table_slots.to_string()]))
    }

    /// Identifies the pinned packages, with our own modules in them.
    pub(in crate::guests::python) fn packages_digest(&self) -> String {
        if !self.is_split() {
            return String::new();
        }
        let adapters = files_in(ADAPTERS, "py").into_iter().flat_map(|(path, text)| [path, text]);
        digest(adapters.chain([file(&format!("{}/packages.toml", self.folder))]))
    }

    pub(super) fn unit(&self, number: usize) -> &Unit {
        self.units.get(number).unwrap_or(&Unit::Core)
    }

    /// The numbers of the parts.
    pub(in crate::guests::python) fn parts(&self) -> Range<usize> {
        1..self.layout.parts.len() + 1
    }

    /// Each package, with its number.
    pub(in crate::guests::python) fn packages(&self) -> impl Iterator<Item = (usize, &Package)> {
        self.units.iter().enumerate().filter_map(|(number, unit)| match unit {
            Unit::Package(index) => Some((number, &self.packages[*index])),
            _ => None,
        })
    }

    /// The package with this number, or that has the extension module with this number.
    pub(super) fn package(&self, number: usize) -> &Package {
        match self.unit(number) {
            Unit::Package(index) | Unit::Extension(index, _) => &self.packages[*index],
            _ => unreachable!("{number} is a part of the guest"),
        }
    }

    pub(super) fn extension(&self, number: usize) -> Option<&Extension> {
        let Unit::Extension(package, position) = self.unit(number) else { return None };
        Some(&self.packages[*package].extensions[*position])
    }

    /// Whether a package has a top-level module of this name.
    pub(in crate::guests::python) fn has_module(&self, name: &str) -> bool {
        self.packages.iter().any(|package| package.imports.iter().any(|own| own == name))
    }

    /// The number of the package that has a top-level module or a distribution of this name.
    pub(super) fn find_package(&self, name: &str) -> Option<usize> {
        let has_it = |package: &Package| {
            package.imports.iter().any(|own| own == name)
                || package.wheels.iter().any(|wheel| wheel.is_called(name))
        };
        self.packages().find(|(_, package)| has_it(package)).map(|(number, _)| number)
    }

    /// The extension module whose marker has this path in the guest, with its number.
    pub(super) fn find_extension(&self, path: &str) -> Option<(usize, &Extension)> {
        let mut all = (0..self.units.len()).filter_map(|number| Some((number, self.extension(number)?)));
        all.find(|(number, extension)| {
            path == format!("{}/{}", self.package(*number).folder(), extension.marker())
        })
    }

    /// The address of the word that says whether the module or package with this number is needed.
    pub(super) fn word_of(&self, number: usize) -> u32 {
        self.words + 4 * number as u32
    }

    /// The side modules that a memory needs, in ascending order. Each is its number, and the address of its data.
    pub(super) fn needed_modules(&self, memory: &[u8]) -> Vec<(usize, u32)> {
        let mut needed = Vec::new();
        for (number, unit) in self.units.iter().enumerate() {
            match (unit, word(memory, self.word_of(number))) {
                (_, 0) | (Unit::Core | Unit::Package(_), _) => {}
                (Unit::Part(needs), _) => needed.extend(needs.iter().chain([&number]).map(|&part| (part, 0))),
                (Unit::Extension(..), address) => needed.push((number, address)),
            }
        }
        needed.sort_unstable();
        needed.dedup();
        needed
    }

    /// The numbers of the packages that a memory needs.
    pub(in crate::guests::python) fn needed_packages(&self, memory: &[u8]) -> impl Iterator<Item = usize> {
        self.packages().map(|(number, _)| number).filter(|&number| word(memory, self.word_of(number)) != 0)
    }
}

fn parse<T: serde::de::DeserializeOwned>(folder: &str, name: &str) -> T {
    toml::from_str(file(&format!("{folder}/{name}"))).expect("the built-in files for linking are valid")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::{Cache, Reporter, folders};
    use crate::guests::python::{GuestSpec, library};
    use crate::transform::initial_memory;

    #[test]
    fn each_exception_of_the_api_points_to_the_class_of_its_name() {
        const TYPE_NAME: u32 = 12;
        let spec = GuestSpec::newest();
        let cache = Cache::new(&folders::cache_dir().unwrap(), Reporter::default());
        let memory = initial_memory(&library::module(&cache, spec.wheel()).unwrap()).unwrap();
        let mut checked = 0;
        for (symbol, address) in spec.catalog().api().data {
            let Some(name) = symbol.strip_prefix("PyExc_") else { continue };
            let text = word(&memory, word(&memory, address) + TYPE_NAME) as usize;
            assert_eq!(std::ffi::CStr::from_bytes_until_nul(&memory[text..]).unwrap().to_str(), Ok(name));
            checked += 1;
        }
        assert!(checked > 50);
    }

    #[test]
    fn the_words_of_all_modules_fit_below_the_stacks() {
        let catalog = GuestSpec::newest().catalog();
        assert!(catalog.word_of(catalog.len()) <= 4096);
    }
}
