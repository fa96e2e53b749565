//! Building images. It happens in the simulated world, with a fixed seed and time, so they are the same everywhere.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox_wasi::{Cancel, Fuel, Stdin, Turn, Watch, World};

use super::{Conversation, Ending, Guest, MemoryBudget, Run, Sandbox, Shared, lock};
use crate::install::Cache;
use crate::limits::{MAX_IMAGE_BYTES, UNLIMITED_FUEL};
use crate::memory::{Image, write_sparse};
use crate::{Bytes, Error, Result};

/// 2025-01-01, in nanoseconds.
const BUILD_TIME: u64 = 1_735_689_600_000_000_000;

/// The image in the cache's entry of this name. If there is none, it is the memory of the sandbox that `build` gives.
pub(crate) fn cached_image(
    cache: &Cache,
    entry: &str,
    build: impl FnOnce() -> Result<Sandbox>,
) -> Result<Arc<Image>> {
    let path = cache.ensure(entry, |entry| {
        let slot = build()?.slot;
        entry.write(|file| write_sparse(file, slot.bytes(), slot.len()))
    })?;
    File::open(path).and_then(Image::new).map(Arc::new).map_err(|error| cache.fault(&error))
}

/// An image of these bytes that lasts as long as it is used.
pub(crate) fn image_of(cache: &Cache, memory: &[u8]) -> Result<Arc<Image>> {
    Image::temporary(cache.dir()?, memory, memory.len()).map(Arc::new).map_err(|error| cache.fault(&error))
}

/// A run of our own code, which must end by saying that it is ready.
pub(crate) struct Builder<G>(pub(crate) Shared<G>);

impl<G: Guest + Default> Builder<G> {
    pub(crate) fn new(
        args: &[&str],
        job: Bytes,
        furnish: impl FnOnce(&mut World) -> Result<()>,
    ) -> Result<Self> {
        let mut world = World::new(0, BUILD_TIME);
        furnish(&mut world)?;
        world.begin(Turn {
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            env: Vec::new(),
            stdin: Stdin::Bytes(Arc::default()),
            sink: None,
            watch: Watch { deadline: Instant::now() + Duration::from_secs(3600), cancel: Cancel::new() },
            output_limit: 1 << 20,
            disk_limit: 256 << 20,
            real_sleep: false,
        });
        Ok(Self(Arc::new(Mutex::new(Run {
            world,
            fuel: Fuel { used: 0, limit: UNLIMITED_FUEL },
            memory: MemoryBudget { size: 0, baseline: 0, limit: MAX_IMAGE_BYTES, soft: false },
            conversation: Conversation { job, ..Conversation::default() },
            guest: G::default(),
            gauge: Arc::default(),
        }))))
    }

    /// The number that the guest sent when it was ready.
    pub(crate) fn finish(self, language: &str, ending: Ending) -> Result<u32> {
        let run = &mut *lock(&self.0);
        match (run.conversation.findings.ready, ending) {
            (Some(number), Ending::Returned) => Ok(number),
            (_, ending) => {
                let said = String::from_utf8_lossy(&run.world.finish(0).stderr).into_owned();
                Err(Error::install(format!("the {language} guest failed to start ({ending:?}): {said}")))
            }
        }
    }
}
