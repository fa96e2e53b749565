//! Installing ahead of the first run, and moving an installation to other machines.

use std::path::Path;
use std::sync::Arc;

use crate::install::{Cache, bundle, fetch_wheel};
use crate::javascript::{self, JavaScript};
use crate::python::{Python, manifest};
use crate::sandbox::lock;
use crate::strict::suggest;
use crate::{Engine, Error, Result};

const JAVASCRIPT: &str = "javascript";

impl Engine {
    /// The names of the warm images, Python's from the smallest to the largest, and then `javascript`.
    pub fn images(&self) -> Vec<&'static str> {
        manifest().images.iter().map(|image| image.name.as_str()).chain([JAVASCRIPT]).collect()
    }

    /// Builds the images with these names, and installs their guests; or, given a `wheel`, just that guest. Whatever of that
    /// the cache already holds is read in full, and replaced if it is damaged.
    pub fn setup(&self, wheel: Option<&Path>, images: &[&str]) -> Result<()> {
        self.install(self.cache().clone(), wheel, images)
    }

    /// Sets up, and writes the guest, its compiled code and these images to one file for [`Engine::import`].
    pub fn export(&self, path: &Path, images: &[&str]) -> Result<()> {
        let (mut cache, used) = (self.cache().clone(), Arc::default());
        cache.used = Some(Arc::clone(&used));
        self.install(cache, None, images)?;
        self.cache().reporter.step("Writing the export", None, || bundle::export(path, &lock(&used)))
    }

    /// Installs from a file that the same release exported on the same kind of machine, without downloading or
    /// compiling. The file holds machine code that this process will run: import only one that you trust.
    pub fn import(&self, path: &Path) -> Result<()> {
        let (names, mut images) = (bundle::names(path)?, self.images());
        images.retain(|image| names.iter().any(|name| name.ends_with(&format!("-{image}.image"))));
        let mut cache = self.cache().clone();
        cache.bundle = Some(path.to_owned());
        self.cache().reporter.step("Importing", None, || self.install(cache, None, &images))
    }

    fn install(&self, mut cache: Cache, wheel: Option<&Path>, images: &[&str]) -> Result<()> {
        let unknown =
            |name| Error::request(format!("there is no image `{name}`; {}", suggest(name, self.images())));
        let with_javascript = images.contains(&JAVASCRIPT);
        let images = images
            .iter()
            .filter(|name| **name != JAVASCRIPT)
            .map(|name| manifest().image_named(name).ok_or_else(|| unknown(name)));
        let images = images.collect::<Result<Vec<_>>>()?;
        cache.thorough = true;
        let given_javascript = wheel.filter(|path| javascript::wheel().names(path));
        // Whoever brings one wheel may be unable to download the other.
        if given_javascript.is_some() || with_javascript && wheel.is_none() {
            fetch_wheel(&cache, javascript::wheel(), given_javascript)?;
            JavaScript::load(&cache)?;
            if images.is_empty() || given_javascript.is_some() {
                return Ok(());
            }
        }
        fetch_wheel(&cache, &manifest().wheel.pin, wheel)?;
        let python = Python::load(cache)?;
        images.into_iter().try_for_each(|image| python.image(image).map(drop))
    }
}
