//! Loads WASI commands, and keeps the latest ones loaded.

use std::collections::VecDeque;

use fuelbox_fork::ForkSafeMutex;

use super::validate::{has_entry, validate};
use super::{load, refusal};
use crate::cache::Cache;
use crate::guests::Job;
use crate::util::Result;
use crate::vm::{GuestModule, MemoryKind};

/// How many modules stay loaded.
const MAX_LOADED: usize = 16;

/// The commands that this process has loaded, each with its hash. The one that was loaded last is at the end.
#[derive(Default)]
pub(super) struct Commands(ForkSafeMutex<VecDeque<(String, GuestModule)>>);

impl Commands {
    /// The job's module, which is checked and compiled if need be.
    pub(super) fn get(&self, cache: &Cache, job: &Job) -> Result<GuestModule> {
        let found = self.0.with(|loaded| loaded.iter().find(|(hash, _)| *hash == job.code_hash).cloned());
        if let Some((_, module)) = found {
            return Ok(module);
        }
        let program = &*job.program;
        let module = load(cache, &job.code_hash, MemoryKind::Own, || {
            if !has_entry(&validate(program)?, "_start") {
                return Err(refusal(
                    "it exports no function `_start`, so it is not a WASI command; load a library as a plugin",
                ));
            }
            Ok(program.to_vec())
        })?;
        self.0.with(|loaded| {
            if loaded.len() == MAX_LOADED {
                loaded.pop_front();
            }
            loaded.push_back((job.code_hash.clone(), module.clone()));
        });
        Ok(module)
    }
}
