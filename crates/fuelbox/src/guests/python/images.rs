//! Builds images: the guest's memory after the runner has started and some libraries are imported.

use std::sync::{Arc, OnceLock};

use fuelbox_guests::file;
use fuelbox_wasi::Pack;
use serde_json::{Map, Value, json};

use super::hostcall::PythonHooks;
use super::manifest::{runner_id, runner_modules};
use super::{PythonGuest, library, manifest};
use crate::api::Bytes;
use crate::cache::Cache;
use crate::guests::language::combine_ids;
use crate::transform::initial_memory;
use crate::util::{Error, Result, get_or_try_init, lock};
use crate::vm::memory::Image;
use crate::vm::memory::words::{set_word, word};
use crate::vm::{GuestInstance, GuestReport, Sandbox, SharedRun, TrustedRun, cached_image, temporary_image};

/// The free heap that an image keeps, so that a small program need not grow the memory. No limit counts it.
const SPARE_HEAP: u32 = 768 << 10;
/// The C stacks, above the page that holds our own words. Between calls they hold nothing.
const STACKS: std::ops::Range<usize> = 4 << 10..16 << 20;

/// The images that this process has opened, by their index in the manifest.
#[derive(Default)]
pub(in crate::guests) struct Images(OnceLock<Vec<OnceLock<Arc<Image>>>>);

impl Images {
    pub(in crate::guests) fn get_or_load(
        &self,
        index: usize,
        load: impl FnOnce() -> Result<Arc<Image>>,
    ) -> Result<&Arc<Image>> {
        let cells = self.0.get_or_init(|| vec![OnceLock::new(); manifest().images.len()]);
        get_or_try_init(&cells[index], load)
    }

    /// The image at this index, if it has been loaded.
    pub(in crate::guests) fn get(&self, index: usize) -> Option<&Arc<Image>> {
        self.0.get()?[index].get()
    }
}

impl PythonGuest {
    /// The image at this index of the manifest, with the modules that it needs. They are built now if this machine has
    /// not needed them before.
    pub(in crate::guests) fn image(self: &Arc<Self>, cache: &Cache, index: usize) -> Result<&Arc<Image>> {
        self.images.get_or_load(index, || {
            let name = &manifest().images[index].name;
            let image = cached_image(cache, &format!("{}{name}.image", self.entry_prefix()), || {
                self.compiled(cache)?;
                let parent = manifest().parent(index).map(|parent| self.image(cache, parent)).transpose()?;
                let step = format!("Preparing the {name} image, once");
                cache.reporter.step(&step, None, || self.warm_up(cache, parent, name, Bytes::default()))
            })?;
            self.install_needed(cache, image.bytes())?;
            Ok(image)
        })
    }

    /// How the names start of the entries that this build's runner makes: images, and packages with their bytecode.
    pub(super) fn entry_prefix(&self) -> String {
        format!("python-{}-", combine_ids(self.spec.code_id(), runner_id()))
    }

    /// Runs the script `warm/NAME.py` on top of `parent`, or in a new interpreter, and leaves the memory ready to be
    /// saved as an image. `shell_code` is the reply if the script asks for the shell.
    pub(in crate::guests) fn warm_up(
        self: &Arc<Self>,
        cache: &Cache,
        parent: Option<&Arc<Image>>,
        name: &str,
        shell_code: Bytes,
    ) -> Result<Sandbox> {
        let job = json!({ "warm": file(&format!("python/warm/{name}.py")) });
        self.warm_up_with(cache, parent, &job, &[], shell_code)
    }

    /// The same for any job, with packs mounted at these folders.
    pub(super) fn warm_up_with(
        self: &Arc<Self>,
        cache: &Cache,
        parent: Option<&Arc<Image>>,
        job: &Value,
        mounts: &[(String, Pack)],
        shell_code: Bytes,
    ) -> Result<Sandbox> {
        let mut sandbox = match parent {
            Some(parent) => Sandbox::new(&self.snapshot(cache, parent)?)?,
            None => self.boot(cache)?,
        };
        let entry = word(sandbox.slot.bytes(), self.spec.cpython().entry);
        self.run_trusted(cache, &mut sandbox, job, shell_code, async |main, run| {
            mount(run, mounts)?;
            main.call::<u32, u32>(run, "fuelbox_enter", entry).await?;
            use_up_heap(main, run).await
        })?;
        sandbox.slot.bytes_mut()[STACKS].fill(0);
        Ok(sandbox)
    }

    /// Has the guest compile modules of our own, given by path and source. Returns their code, marshalled.
    pub(in crate::guests) fn compile_modules(
        self: &Arc<Self>,
        cache: &Cache,
        modules: Vec<(&str, &str)>,
    ) -> Result<Bytes> {
        let sources: Map<_, _> =
            modules.into_iter().map(|(path, text)| (path.to_owned(), text.into())).collect();
        let mut buffers = self.run_build_job(cache, &json!({ "compile": sources }), &[])?;
        buffers.pop().ok_or_else(|| Error::install("the Python guest returned no compiled code"))
    }

    /// Runs a job on the smallest image, with packs mounted at these folders. Returns the job's buffers.
    pub(super) fn run_build_job(
        self: &Arc<Self>,
        cache: &Cache,
        job: &Value,
        mounts: &[(String, Pack)],
    ) -> Result<Vec<Bytes>> {
        let mut sandbox = Sandbox::new(&self.snapshot(cache, self.image(cache, 0)?)?)?;
        let entry = word(sandbox.slot.bytes(), self.spec.cpython().entry);
        let report = self.run_trusted(cache, &mut sandbox, job, Bytes::default(), async |main, run| {
            mount(run, mounts)?;
            main.call::<u32, u32>(run, "fuelbox_enter", entry).await?;
            Ok(())
        })?;
        Ok(report.buffers)
    }

    /// Starts the interpreter, and loads the runner into it.
    fn boot(self: &Arc<Self>, cache: &Cache) -> Result<Sandbox> {
        let memory = initial_memory(&library::module(cache, self.spec.wheel())?).map_err(Error::install)?;
        let mut sandbox = Sandbox::new(&self.snapshot(cache, &temporary_image(cache, &memory)?)?)?;
        let boot = file("python/boot.py");
        let job = Value::from_iter(runner_modules());
        let report = self.run_trusted(cache, &mut sandbox, &job, Bytes::default(), async |main, run| {
            main.call::<(), ()>(run, "_initialize", ()).await?;
            let address = main.call::<u32, u32>(run, "fuelbox_malloc", boot.len() as u32).await?;
            main.write(address, boot.as_bytes())?;
            // `turn` is the guest's own export, which runs source text.
            main.call::<(u32, u32), u32>(run, "turn", (address, boot.len() as u32)).await?;
            Ok(())
        })?;
        set_word(sandbox.slot.bytes_mut(), self.spec.cpython().entry, report.entry.unwrap_or_default());
        Ok(sandbox)
    }

    fn run_trusted(
        self: &Arc<Self>,
        cache: &Cache,
        sandbox: &mut Sandbox,
        job: &Value,
        shell_code: Bytes,
        main: impl AsyncFnOnce(&mut GuestInstance, &SharedRun) -> wasmtime::Result<()>,
    ) -> Result<GuestReport> {
        let hooks = PythonHooks::new(self, cache, shell_code);
        let args = ["/usr/local/bin/python.wasm"];
        let trusted =
            TrustedRun::new(&args, job.to_string().into(), hooks, |world| self.mount_stdlib(cache, world))?;
        let run = &trusted.run;
        let ending = self.compiled(cache)?.drive(sandbox, run, async |instance| main(instance, run).await)?;
        trusted.finish("Python", ending)
    }
}

fn mount(run: &SharedRun, mounts: &[(String, Pack)]) -> wasmtime::Result<()> {
    Ok(mounts.iter().try_for_each(|(folder, pack)| lock(run).world.attach(folder, pack.clone()))?)
}

/// Allocates all of the free heap but the spare. Otherwise a program could use it without the memory limit noticing.
async fn use_up_heap(main: &mut GuestInstance, run: &SharedRun) -> wasmtime::Result<()> {
    let spare = main.call::<u32, u32>(run, "fuelbox_malloc", SPARE_HEAP).await?;
    lock(run).memory.forbid_growth();
    let blocks = (4..24).rev().map(|power| ("fuelbox_malloc", 1 << power));
    let objects = (1..=64).rev().map(|class| ("fuelbox_object_malloc", 8 * class));
    for (allocator, size) in blocks.chain(objects) {
        while main.call::<u32, u32>(run, allocator, size).await? != 0 {}
    }
    main.call::<u32, u32>(run, "fuelbox_free", spare).await?;
    Ok(())
}
