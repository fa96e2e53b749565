//! Builds images: the memory after the runner has started and some libraries are imported.
//!
//! They are built in the simulated world, with a fixed seed and time, so they are the same on every machine.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox_guests::python_files;
use fuelbox_wasi::{Cancel, Fuel, Stdin, Turn, Watch, World};
use serde_json::{Value, json};

use super::cpython::{self, SYMBOLS};
use super::door::Door;
use super::driver::Sandbox;
use super::manifest::source;
use super::runtime::get_or_make;
use super::worker::Worker;
use super::{Python, library, manifest};
use crate::install::initial_memory;
use crate::limits::{MAX_IMAGE_BYTES, UNLIMITED_FUEL};
use crate::memory::{Image, write_sparse};
use crate::sandbox::{Ending, MemoryBudget, Run, Shared, lock};
use crate::{Error, Result};

/// 2025-01-01, in nanoseconds.
const BUILD_TIME: u64 = 1_735_689_600_000_000_000;
/// The free heap that an image keeps, so that a small program need not grow the memory. No limit counts it.
const SPARE_HEAP: u32 = 768 << 10;
/// The C stacks, above the page that holds our own words. Between calls they hold nothing.
const STACKS: std::ops::Range<usize> = 4 << 10..16 << 20;

impl Python {
    /// An image, built now if this machine has not needed it before.
    pub(crate) fn image(&self, index: usize) -> Result<&Arc<Image>> {
        get_or_make(&self.images[index], || {
            let name = &manifest().images[index].name;
            let path =
                self.cache.ensure(&format!("python-{}-{name}.image", manifest().runtime_id()), |entry| {
                    let parent = manifest().parent(index).map(|parent| self.image(parent)).transpose()?;
                    self.cache.reporter.step(&format!("Preparing the {name} image, once"), None, || {
                        let sandbox = self.build(name, parent)?;
                        entry.write(|file| write_sparse(file, sandbox.slot.bytes(), sandbox.slot.len()))
                    })
                })?;
            File::open(path).and_then(Image::new).map(Arc::new).map_err(|error| self.cache.fault(&error))
        })
    }

    fn build(&self, name: &str, parent: Option<&Arc<Image>>) -> Result<Sandbox> {
        let mut sandbox = parent.map_or_else(|| self.boot(), |parent| self.sandbox(Arc::clone(parent)))?;
        let entry = cpython::word(sandbox.slot.bytes(), SYMBOLS.entry);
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
        let blank = tempfile::tempfile_in(self.cache.dir()?).and_then(|file| {
            write_sparse(&file, &memory[..], memory.len())?;
            Image::new(file)
        });
        let mut sandbox = self.sandbox(Arc::new(blank.map_err(|error| self.cache.fault(&error))?))?;
        let (boot, modules) = (source("boot.py"), Value::from_iter(python_files("runner", "py")));
        let entry = self.trusted(&mut sandbox, modules, async |main, run| {
            main.call::<(), ()>(run, "_initialize", ()).await?;
            let address = main.call::<u32, u32>(run, "fuelbox_malloc", boot.len() as u32).await?;
            main.write(address, boot.as_bytes())?;
            main.call::<(u32, u32), u32>(run, "turn", (address, boot.len() as u32)).await.map(drop)
        })?;
        cpython::set_word(sandbox.slot.bytes_mut(), SYMBOLS.entry, entry);
        Ok(sandbox)
    }

    /// Runs code of our own, which must end by announcing the runner's entry function. Returns its address.
    fn trusted(
        &self,
        sandbox: &mut Sandbox,
        job: Value,
        main: impl AsyncFnOnce(&mut Worker, &Shared<Door>) -> wasmtime::Result<()>,
    ) -> Result<u32> {
        let mut world = World::new(0, BUILD_TIME);
        self.furnish(&mut world)?;
        world.begin(Turn {
            args: vec!["/usr/local/bin/python.wasm".to_owned()],
            env: Vec::new(),
            stdin: Stdin::Bytes(Arc::default()),
            sink: None,
            watch: Watch { deadline: Instant::now() + Duration::from_secs(3600), cancel: Cancel::new() },
            output_limit: 1 << 20,
            disk_limit: 256 << 20,
            real_sleep: false,
        });
        let mut guest = Door::default();
        guest.conversation.job = job.to_string().into();
        let (fuel, ceiling) = (Fuel { used: 0, limit: UNLIMITED_FUEL }, MAX_IMAGE_BYTES);
        let run = Arc::new(Mutex::new(Run {
            world,
            fuel,
            memory: MemoryBudget { ceiling, soft: false },
            guest,
            gauge: Arc::default(),
        }));
        let ending = self.drive(sandbox, &run, async |worker| main(worker, &run).await)?;
        let run = &mut *lock(&run);
        match (run.guest.conversation.findings.entry, ending) {
            (Some(entry), Ending::Returned) if run.guest.scheduler.others() == 0 => Ok(entry),
            (_, ending) => {
                let said = String::from_utf8_lossy(&run.world.finish(0).stderr).into_owned();
                Err(Error::install(format!("the Python guest failed to start ({ending:?}): {said}")))
            }
        }
    }
}

/// Allocates all free heap but the spare, or a program could use it without the memory limit noticing.
async fn use_up_heap(main: &mut Worker, run: &Shared<Door>) -> wasmtime::Result<()> {
    let spare = main.call::<u32, u32>(run, "fuelbox_malloc", SPARE_HEAP).await?;
    lock(run).memory = MemoryBudget { ceiling: 0, soft: true };
    let blocks = (4..24).rev().map(|power| ("fuelbox_malloc", 1 << power));
    let objects = (1..=64).rev().map(|class| ("fuelbox_object_malloc", 8 * class));
    for (allocator, size) in blocks.chain(objects) {
        while main.call::<u32, u32>(run, allocator, size).await? != 0 {}
    }
    main.call::<u32, u32>(run, "fuelbox_free", spare).await.map(drop)
}
