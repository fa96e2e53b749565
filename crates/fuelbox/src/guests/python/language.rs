//! Python as a [`Language`].

use std::path::Path;
use std::sync::Arc;

use fuelbox_wasi::World;

use super::{PythonGuest, choose_image, job, likely_image, manifest, runner_id, stopped_line};
use crate::api::{Bytes, Request, Runtime};
use crate::cache::Cache;
use crate::guests::language::{OptionalKey, Traits};
use crate::guests::shell::{self, Shell};
use crate::guests::{BaseImage, Job, Language, Runner, Saving, Template, decode_source};
use crate::util::Result;
use crate::vm::{Ending, GuestModule, Run, Sandbox, SharedRun};

pub(in crate::guests) struct Python(pub(in crate::guests) Arc<PythonGuest>);

impl Language for Python {
    fn traits(&self) -> &'static Traits {
        &Traits {
            runtime: Runtime::Python,
            session_runtime: Runtime::Python,
            extensions: &["py"],
            magic: None,
            optional_keys: &[
                OptionalKey::Globals,
                OptionalKey::Profile,
                OptionalKey::Preload,
                OptionalKey::NamedResult,
            ],
            has_plugins: true,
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
        (runtime == Runtime::Shell).then(|| Arc::new(Shell(Arc::clone(&self.0))) as _)
    }

    fn decode_file(&self, bytes: &[u8]) -> Result<String> {
        decode_source(bytes)
    }

    fn images(&self) -> Vec<&'static str> {
        manifest().images.iter().map(|image| image.name.as_str()).collect()
    }

    fn owns_wheel(&self, path: &Path) -> bool {
        self.0.spec.wheel().pin.is_named_by(path)
    }

    fn install(&self, cache: &Cache, wheel: Option<&Path>, images: &[&str]) -> Result<()> {
        self.0.spec.wheel().pin.fetch(cache, wheel)?;
        self.0.compiled(cache)?;
        for index in images.iter().filter_map(|name| manifest().image_named(name)) {
            self.0.image(cache, index)?;
        }
        Ok(())
    }

    fn is_ready(&self, request: &Request) -> bool {
        self.0.images.is_loaded(likely_image(request))
    }

    fn mount_stdlib(&self, cache: &Cache, world: &mut World) -> Result<()> {
        self.0.mount_stdlib(cache, world)
    }

    fn template(&self, cache: &Cache, job: &Job, world: &World) -> Result<(Template, BaseImage)> {
        let index = choose_image(job, world, || true);
        self.0.template(cache, index, self.0.image(cache, index)?)
    }

    fn begin(&self, _: &Cache, job: &Job, run: &mut Run, sandbox: Option<&Sandbox>) -> Result<()> {
        self.0.begin(job::for_python(job, &mut run.world)?, Bytes::default(), job, run, sandbox);
        Ok(())
    }

    fn drive(&self, cache: &Cache, _: &Job, run: &SharedRun, sandbox: &mut Sandbox) -> Result<Ending> {
        self.0.run_job(cache, run, sandbox)
    }

    fn stopped_line(&self, run: &Run, memory: &[u8]) -> Option<u32> {
        stopped_line(run, memory)
    }

    fn saving(&self) -> Option<&dyn Saving> {
        Some(self)
    }
}

impl Saving for Python {
    fn abi(&self) -> u32 {
        self.0.spec.abi
    }

    fn wheel_digest(&self) -> &'static str {
        &self.0.spec.wheel().pin.sha256
    }

    fn job_keys(&self) -> &'static [String] {
        self.0.spec.job_keys()
    }

    fn runner(&self, cache: &Cache) -> Result<Runner> {
        let ids = [(Runtime::Python, runner_id()), (Runtime::Shell, shell::runner_id())];
        Ok(Runner {
            ids: ids.into_iter().map(|(runtime, id)| (runtime.name().to_owned(), id.to_owned())).collect(),
            job_keys: self.job_keys().to_vec(),
            // A later build's shell might not work on this runner, so the file carries this one.
            deferred_code: shell::bytecode(&self.0, cache)?.clone(),
        })
    }

    fn module(&self, cache: &Cache) -> Result<GuestModule> {
        Ok(self.0.compiled(cache)?.large_stack.clone())
    }
}
