//! Installing ahead of the first run, and moving an installation to other machines.

use std::path::Path;
use std::sync::Arc;

use super::Engine;
use crate::api::Runtime;
use crate::cache::{Cache, bundle};
use crate::guests::Languages;
use crate::util::{Error, Result, lock, suggest};

impl Engine {
    /// The names of the warm images: Python's from the smallest to the largest, and then `javascript`.
    pub fn images(&self) -> Vec<&'static str> {
        let _fork_guard = fuelbox_fork::guard();
        let mut names = Vec::new();
        for name in self.languages().iter().flat_map(|language| language.images()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Builds the images with these names, and installs their guests. Given a `wheel`, it installs only that guest.
    ///
    /// Whatever of that the cache already holds is read in full, and replaced if it is damaged.
    pub fn setup(&self, wheel: Option<&Path>, images: &[&str]) -> Result<()> {
        self.check_images(images)?;
        install(self.cache().clone(), wheel, |_, image| images.contains(&image))
    }

    /// Sets up, and writes the guest, its compiled code and these images to one file for [`Engine::import`].
    pub fn export(&self, path: &Path, images: &[&str]) -> Result<()> {
        self.check_images(images)?;
        let used = Arc::default();
        let mut cache = self.cache().clone();
        cache.used = Some(Arc::clone(&used));
        install(cache, None, |_, image| images.contains(&image))?;
        self.cache().reporter.step("Writing the export", None, || bundle::export(path, &lock(&used)))
    }

    /// Installs from a file that the same release exported on the same kind of machine, without downloading or
    /// compiling. The file holds machine code that this process will run: import only one that you trust.
    pub fn import(&self, path: &Path) -> Result<()> {
        let entries = bundle::names(path)?;
        let is_in_bundle = |runtime: Runtime, image: &str| {
            entries
                .iter()
                .any(|entry| entry.starts_with(runtime.name()) && entry.ends_with(&format!("-{image}.image")))
        };
        let mut cache = self.cache().clone();
        cache.bundle = Some(path.to_owned());
        self.cache().reporter.step("Importing", None, || install(cache, None, is_in_bundle))
    }

    fn check_images(&self, images: &[&str]) -> Result<()> {
        let known = self.images();
        match images.iter().find(|name| !known.contains(name)) {
            Some(name) => {
                Err(Error::request(format!("there is no image `{name}`; {}", suggest(name, known))))
            }
            None => Ok(()),
        }
    }
}

/// Installs each language that has a wanted image. If none has, it installs the default one.
fn install(mut cache: Cache, wheel: Option<&Path>, is_wanted: impl Fn(Runtime, &str) -> bool) -> Result<()> {
    let _fork_guard = fuelbox_fork::guard();
    cache.verify = true;
    // These are new, since the engine's own would not look again at what they have already loaded.
    let languages = Languages::default();
    let default = languages.get(Runtime::default());
    let wheel_owner =
        wheel.map(|path| languages.iter().find(|language| language.owns_wheel(path)).unwrap_or(default));
    let mut installed = false;
    for language in languages.iter() {
        let runtime = language.traits().runtime;
        let mut images = language.images();
        images.retain(|image| is_wanted(runtime, image));
        let own_wheel = wheel.filter(|_| wheel_owner.is_some_and(|owner| Arc::ptr_eq(owner, language)));
        // Whoever brings one wheel may be unable to download another.
        let is_available = wheel_owner.is_none_or(|owner| owner.sibling(runtime).is_some());
        if own_wheel.is_some() || is_available && !images.is_empty() {
            language.install(&cache, own_wheel, &images)?;
            installed = true;
        }
    }
    if installed { Ok(()) } else { default.install(&cache, None, &[]) }
}
