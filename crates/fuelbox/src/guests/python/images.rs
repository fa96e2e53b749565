//! Builds images: the memory after the runner has started and some libraries are imported.

use std::sync::Arc;

use fuelbox_guests::{python_files, shell_modules};
use serde_json::{Value, json};

use super::cpython::SYMBOLS;
use super::door::Door;
use super::manifest::source;
use super::{Python, library, manifest};
use crate::install::initial_memory;
use crate::memory::Image;
use crate::memory::words::{set_word, word};
use crate::runtime::{Adapter, get_or_make};
use crate::sandbox::{Builder, Ending, Sandbox, Shared, Worker, cached_image, image_of, lock};
use crate::{Error, Result};

/// The free heap that an image keeps, so that a small program need not grow the memory. No limit counts it.
const SPARE_HEAP: u32 = 768 << 10;
/// The C stacks, above the page that holds our own words. Between calls they hold nothing.
const STACKS: std::ops::Range<usize> = 4 << 10..16 << 20;

impl Python {
    /// An image, built now if this machine has not needed it before.
    pub(crate) fn image(&self, index: usize) -> Result<&Arc<Image>> {
        get_or_make(&self.images[index], || {
            let name = &manifest().images[index].name;
            cached_image(&self.cache, &format!("python-{}-{name}.image", manifest().runtime_id()), || {
                let parent = manifest().parent(index).map(|parent| self.image(parent)).transpose()?;
                let step = format!("Preparing the {name} image, once");
                self.cache.reporter.step(&step, None, || self.build(name, parent))
            })
        })
    }

    fn build(&self, name: &str, parent: Option<&Arc<Image>>) -> Result<Sandbox> {
        let mut sandbox = parent.map_or_else(|| self.boot(), |parent| self.sandbox(Arc::clone(parent)))?;
        let entry = word(sandbox.slot.bytes(), SYMBOLS.entry);
        self.trusted(
            &mut sandbox,
            json!({ "warm": source(&format!("warm/{name}.py")) }),
            async |main, run| {
                main.call::<u32, u32>(run, "fuelbox_enter", entry).await?;
                use_up_heap(main, run).await
            },
        )?;
        sandbox.slot.bytes_mut()[STACKS].fill(0);
        Ok(sandbox)
    }

    /// Starts the interpreter, and loads the runner into it.
    fn boot(&self) -> Result<Sandbox> {
        let memory = initial_memory(&library::module(&self.cache)?).map_err(Error::install)?;
        let mut sandbox = self.sandbox(image_of(&self.cache, &memory)?)?;
        let runner = python_files("runner", "py").into_iter().map(|(name, text)| (name.to_owned(), text));
        let (boot, modules) = (source("boot.py"), Value::from_iter(runner.chain(shell_modules())));
        let entry = self.trusted(&mut sandbox, modules, async |main, run| {
            main.call::<(), ()>(run, "_initialize", ()).await?;
            let address = main.call::<u32, u32>(run, "fuelbox_malloc", boot.len() as u32).await?;
            main.write(address, boot.as_bytes())?;
            main.call::<(u32, u32), u32>(run, "turn", (address, boot.len() as u32)).await.map(drop)
        })?;
        set_word(sandbox.slot.bytes_mut(), SYMBOLS.entry, entry);
        Ok(sandbox)
    }

    /// Runs code of our own, which must end by announcing the runner's entry function. Returns its address.
    fn trusted(
        &self,
        sandbox: &mut Sandbox,
        job: Value,
        main: impl AsyncFnOnce(&mut Worker<Door>, &Shared<Door>) -> wasmtime::Result<()>,
    ) -> Result<u32> {
        let furnish = |world: &mut _| self.furnish(world);
        let builder = Builder::<Door>::new(&["/usr/local/bin/python.wasm"], job.to_string().into(), furnish)?;
        let mut ending = self.drive(sandbox, &builder.0, async |worker| main(worker, &builder.0).await)?;
        if lock(&builder.0).guest.scheduler.others() > 0 {
            ending = Ending::Trapped("a thread was left running".to_owned());
        }
        builder.finish("Python", ending)
    }
}

/// Allocates all free heap but the spare, or a program could use it without the memory limit noticing.
async fn use_up_heap(main: &mut Worker<Door>, run: &Shared<Door>) -> wasmtime::Result<()> {
    let spare = main.call::<u32, u32>(run, "fuelbox_malloc", SPARE_HEAP).await?;
    lock(run).memory.forbid_growth();
    let blocks = (4..24).rev().map(|power| ("fuelbox_malloc", 1 << power));
    let objects = (1..=64).rev().map(|class| ("fuelbox_object_malloc", 8 * class));
    for (allocator, size) in blocks.chain(objects) {
        while main.call::<u32, u32>(run, allocator, size).await? != 0 {}
    }
    main.call::<u32, u32>(run, "fuelbox_free", spare).await.map(drop)
}
