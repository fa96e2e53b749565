//! Builds images. That happens in the simulated world, with a fixed seed and time, so they are the same everywhere.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fuelbox_wasi::{Cancel, Fuel, Stdin, Turn, Watch, World};

use super::memory::{Image, write_sparse};
use super::{Channel, Ending, GuestReport, MemoryBudget, Run, RunHooks, Sandbox, SharedRun};
use crate::api::Bytes;
use crate::cache::Cache;
use crate::util::{Error, Result, lock};

/// No image is larger than this.
pub(crate) const MAX_IMAGE_BYTES: usize = 384 << 20;
/// Several times what the largest image takes. It ends the import of an added package that would never end.
const MAX_FUEL: u64 = 500_000_000_000;
/// 2025-01-01, in nanoseconds.
const BUILD_TIME: u64 = 1_735_689_600_000_000_000;

/// The image in the cache's entry of this name. If there is none, it is the memory of the sandbox that `build` gives.
pub(crate) fn cached_image(
    cache: &Cache,
    entry: &str,
    build: impl FnOnce() -> Result<Sandbox>,
) -> Result<Arc<Image>> {
    let path = cache.get_or_build(entry, |entry| {
        let slot = build()?.slot;
        entry.write(|file| write_sparse(file, slot.bytes(), slot.len()))
    })?;
    File::open(path).and_then(Image::new).map(Arc::new).map_err(|error| cache.error(error))
}

/// An image of these bytes, which lasts only as long as it is used.
pub(crate) fn temporary_image(cache: &Cache, memory: &[u8]) -> Result<Arc<Image>> {
    Image::temporary(cache.dir()?, memory, memory.len()).map(Arc::new).map_err(|error| cache.error(error))
}

/// The cause of the error of a [`TrustedRun`] whose guest did not end as it should.
#[derive(Debug, thiserror::Error)]
#[error("the guest failed")]
pub(crate) struct GuestFailed;

/// A run that fills the cache. It has generous limits, and must end by sending `READY`.
pub(crate) struct TrustedRun {
    pub(crate) run: SharedRun,
}

impl TrustedRun {
    pub(crate) fn new(
        args: &[&str],
        job: Bytes,
        hooks: impl RunHooks,
        mount_files: impl FnOnce(&mut World) -> Result<()>,
    ) -> Result<Self> {
        let mut world = World::new(0, BUILD_TIME);
        mount_files(&mut world)?;
        world.begin(Turn {
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            env: Vec::new(),
            stdin: Stdin::Bytes(Arc::default()),
            sink: None,
            watch: Watch { deadline: Instant::now() + Duration::from_secs(3600), cancel: Cancel::new() },
            output_limit: 256 << 20,
            disk_limit: 256 << 20,
            real_sleep: false,
        });
        let mut channel = Channel::default();
        channel.job = job;
        let run = Run {
            world,
            fuel: Fuel { used: 0, limit: MAX_FUEL },
            memory: MemoryBudget::new(0, 0, MAX_IMAGE_BYTES),
            channel,
            hooks: Box::new(hooks),
            gauge: Arc::default(),
            paused: Duration::ZERO,
        };
        Ok(Self { run: Arc::new(Mutex::new(run)) })
    }

    /// What the guest reported, if it ended as it should. `language` is for the message.
    pub(crate) fn finish(self, language: &str, mut ending: Ending) -> Result<GuestReport> {
        let run = &mut *lock(&self.run);
        if run.hooks.has_threads() {
            ending = Ending::Trapped("a thread was left running".to_owned());
        }
        if matches!(ending, Ending::Returned) && run.channel.report.entry.is_some() {
            return Ok(std::mem::take(&mut run.channel.report));
        }
        let stderr = String::from_utf8_lossy(&run.world.finish(0).stderr).into_owned();
        Err(Error::install(format!("the {language} guest failed to start ({ending:?}): {stderr}"))
            .caused_by(GuestFailed))
    }
}
