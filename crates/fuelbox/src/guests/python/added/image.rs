//! Images that are built with the host's packages in place.
//!
//! A job gets one if it preloads a module that no built-in image has. It also gets one if a library in its built-in image
//! looks for a module that a package has: that library has to be imported again, where it can find the package.

use std::collections::BTreeSet;
use std::sync::Arc;

use fuelbox_guests::file;
use fuelbox_wasi::Pack;
use serde_json::{Value, json};

use crate::api::Bytes;
use crate::cache::Cache;
use crate::guests::python::{PythonGuest, job, manifest};
use crate::guests::{BaseImage, Job, Template};
use crate::util::{Error, FieldError, Result, digest};
use crate::vm::{GuestFailed, Sandbox, cached_image};

const MAX_PRELOADED: usize = 32;

/// The id of the shell, and a function that gives its bytecode.
type Shell<'a> = (&'a str, &'a dyn Fn() -> Result<Bytes>);

impl PythonGuest {
    /// The template for a job that would otherwise get the built-in image at `index`, if it needs an image of its own.
    /// With `shell`, the shell is loaded too.
    pub(in crate::guests) fn added_template(
        self: &Arc<Self>,
        cache: &Cache,
        job: &Job,
        index: usize,
        shell: Option<Shell>,
    ) -> Result<Option<(Template, BaseImage)>> {
        if job.preload.is_empty() && job.packages().next().is_none() {
            return Ok(None);
        }
        let names = job.packages().flat_map(|(_, package)| package.pack.names());
        let added: BTreeSet<_> = names.map(|name| name.strip_suffix(".py").unwrap_or(name)).collect();
        let is_cold = |module: &&String| {
            let top = module.split('.').next().unwrap_or_default();
            added.contains(top) || self.spec.catalog().has_module(top) && !manifest().provides(index, top)
        };
        let preloaded: BTreeSet<_> = job.preload.iter().filter(is_cold).collect();
        if preloaded.len() > MAX_PRELOADED {
            let message =
                format!("`preload` names over {MAX_PRELOADED} modules of added packages; name fewer");
            return Err(FieldError::new("preload", message).into());
        }

        let lineage = manifest().lineage(index);
        let is_unaware =
            |&&image: &&usize| !manifest().images[image].looks_for.iter().any(|name| added.contains(&**name));
        let usable = lineage.iter().take_while(is_unaware).count().max(1);
        if preloaded.is_empty() && usable == lineage.len() {
            return Ok(None);
        }
        let base = lineage[usable - 1];
        let images = lineage[usable..].iter().map(|&image| manifest().images[image].name.as_str());
        let scripts: Vec<_> = images.chain(shell.map(|_| "shell")).collect();
        let arguments =
            json!({ "folders": job::package_folders(job), "scripts": scripts, "modules": preloaded });
        let digests = job.packages().map(|(_, package)| &*package.digest);
        let shell_id = shell.map_or("", |(id, _)| id);
        let key = digest(digests.chain([&*manifest().images[base].name, &arguments.to_string(), shell_id]));

        let image = self.added_images.get_or_load(&key, || {
            let mounts: Vec<_> =
                job.packages().map(|(folder, package)| (folder, package.pack.clone())).collect();
            let shell_code = shell.map(|(_, code)| code()).transpose()?.unwrap_or_default();
            let (guest, entry) = (Arc::clone(self), format!("{}{}.image", self.entry_prefix(), &key[..32]));
            let mut arguments = arguments.clone();
            arguments["scripts"] =
                scripts.iter().map(|name| file(&format!("python/warm/{name}.py"))).collect();
            cache.interruptibly(move |cache| {
                let image = cached_image(&cache.bounded_subfolder(super::FOLDER)?, &entry, || {
                    guest.warm_added(cache, base, &arguments, &mounts, shell_code.clone())
                })?;
                guest.install_needed(cache, image.bytes())?;
                Ok(image)
            })
        })?;
        let name = format!("{}+packages", manifest().images[index].name);
        Ok(Some((
            Template::Snapshot(self.snapshot(cache, &image)?),
            BaseImage::new(&name, image.bytes().len()),
        )))
    }

    fn warm_added(
        self: &Arc<Self>,
        cache: &Cache,
        base: usize,
        arguments: &Value,
        mounts: &[(String, Pack)],
        shell_code: Bytes,
    ) -> Result<Sandbox> {
        let parent = self.image(cache, base)?;
        let job = json!({ "warm": file("python/warm/added.py"), "arguments": arguments });
        let warm = || self.warm_up_with(cache, Some(parent), &job, mounts, shell_code);
        cache.reporter.step("Preparing an image with the added packages, once", None, warm).map_err(|error| {
            if !error.is_caused_by::<GuestFailed>() {
                return error;
            }
            Error::request(format!(
                "cannot preload {}; leave it out of `preload`: {error}",
                arguments["modules"]
            ))
        })
    }
}
