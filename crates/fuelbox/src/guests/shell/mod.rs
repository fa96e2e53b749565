//! The shell. It is written in Python, in `guest-runtimes/shell`, and runs in the Python guest.
//!
//! It is not in Python's images, so a change to it does not change Python's `runtime_id`. Each of those images has a
//! twin with the shell loaded.

mod code;
mod select;

use std::sync::Arc;

pub(super) use code::{bytecode, runner_id};
use fuelbox_wasi::World;

use super::language::{OptionalKey, Traits};
use super::python::{self, Python, PythonGuest, manifest};
use super::{BaseImage, Job, Language, Packages, Template, runtime_id};
use crate::api::{Package, Request, Runtime};
use crate::cache::Cache;
use crate::util::Result;
use crate::vm::{Ending, Run, Sandbox, SharedRun};

pub(super) struct Shell(pub(super) Arc<PythonGuest>);

impl Language for Shell {
    fn traits(&self) -> &'static Traits {
        &Traits {
            runtime: Runtime::Shell,
            session_runtime: Runtime::Python,
            extensions: &["sh"],
            magic: None,
            optional_keys: &[
                OptionalKey::Profile,
                OptionalKey::Preload,
                OptionalKey::Notebook,
                OptionalKey::Tools,
            ],
            has_plugins: false,
            compiles_requests: false,
        }
    }

    fn code_id(&self) -> &'static str {
        self.0.spec.code_id()
    }

    fn runner_id(&self) -> &'static str {
        runner_id()
    }

    fn sibling(&self, runtime: Runtime) -> Option<Arc<dyn Language>> {
        (runtime == Runtime::Python).then(|| Arc::new(Python(Arc::clone(&self.0))) as _)
    }

    fn images(&self) -> Vec<&'static str> {
        manifest()
            .images
            .iter()
            .filter(|image| image.prebuild_shell)
            .map(|image| image.name.as_str())
            .collect()
    }

    fn install(&self, cache: &Cache, images: &[&str], _: Packages) -> Result<()> {
        bytecode(&self.0, cache)?;
        for index in images.iter().filter_map(|name| manifest().image_named(name)) {
            self.image(cache, index)?;
        }
        Ok(())
    }

    fn cache_entries(&self) -> Vec<String> {
        vec![code::bytecode_entry(), format!("shell-{}-", runtime_id(self, None))]
    }

    fn is_ready(&self, request: &Request) -> bool {
        self.0.shell_images.get(python::likely_image(request)).is_some()
    }

    fn install_packages(&self, cache: &Cache, job: &Job) -> Result<Vec<Package>> {
        self.0.install_added(cache, job)
    }

    fn mount_stdlib(&self, cache: &Cache, world: &mut World) -> Result<()> {
        self.0.mount_stdlib(cache, world)
    }

    fn template(&self, cache: &Cache, job: &Job, world: &World) -> Result<(Template, BaseImage)> {
        let index = select::choose_image(job, world);
        let shell_code = || bytecode(&self.0, cache).cloned();
        if let Some(template) = self.0.added_template(cache, job, index, Some((runner_id(), &shell_code)))? {
            return Ok(template);
        }
        let image = match self.0.shell_images.get(index) {
            Some(image) => Arc::clone(image),
            None => {
                let shell = Self(Arc::clone(&self.0));
                cache.interruptibly(move |cache| shell.image(cache, index).cloned())?
            }
        };
        self.0.template(cache, index, &image)
    }

    fn begin(&self, cache: &Cache, job: &Job, run: &mut Run, sandbox: Option<&Sandbox>) -> Result<()> {
        let code = match job.saved_runner {
            Some(runner) => &runner.deferred_code,
            None => bytecode(&self.0, cache)?,
        };
        self.0.begin(cache, python::job::for_shell(job)?, code.clone(), job, run, sandbox);
        Ok(())
    }

    fn drive(&self, cache: &Cache, _: &Job, run: &SharedRun, sandbox: &mut Sandbox) -> Result<Ending> {
        self.0.run_job(cache, run, sandbox)
    }

    fn stopped_line(&self, run: &Run, memory: &[u8]) -> Option<u32> {
        python::stopped_line(run, memory)
    }
}
