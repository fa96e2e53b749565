//! The memory limit.

use wasmtime::ResourceLimiter;

use super::compiler::EXCEPTION_HEAP;
use super::{Guest, Halt, Host, lock};
use crate::Error;
use crate::install::MAX_PAGES;
use crate::memory::WASM_PAGE;

/// What an element of a table counts for, in bytes, on every machine.
pub(crate) const TABLE_ELEMENT: usize = 8;

/// How much memory a guest has and may have, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct MemoryBudget {
    /// It never shrinks during a run, so this is the peak too.
    pub(crate) size: usize,
    /// The part that is the image's, and does not count.
    pub(crate) baseline: usize,
    /// How far it may grow over that.
    pub(crate) limit: usize,
    /// Whether passing the limit merely fails the allocation, and does not end the run.
    pub(super) soft: bool,
}

impl MemoryBudget {
    pub(crate) fn growth(&self) -> usize {
        self.size.saturating_sub(self.baseline)
    }

    /// From now on an allocation that needs more memory fails, and the guest goes on.
    pub(crate) fn forbid_growth(&mut self) {
        (self.limit, self.soft) = (0, true);
    }
}

impl<G: Guest> Host<G> {
    /// `possible` is whether the module's own maximum allows it.
    fn grow(&mut self, bytes: usize, possible: bool) -> wasmtime::Result<bool> {
        let Some(mut run) = self.run.as_deref().map(lock) else { return Ok(true) };
        if run.memory.growth().saturating_add(bytes) > run.memory.limit {
            return if run.memory.soft { Ok(false) } else { Err(Halt::Memory.into()) };
        }
        if possible {
            run.memory.size += bytes;
            run.guest.growing(bytes);
        }
        Ok(possible)
    }
}

impl<G: Guest> ResourceLimiter for Host<G> {
    fn memory_growing(&mut self, now: usize, desired: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        if G::PREPARED && most != Some(MAX_PAGES * WASM_PAGE) {
            return Ok(desired <= EXCEPTION_HEAP);
        }
        self.grow(desired - now, most.is_none_or(|most| desired <= most))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        // The limit allowed it, so this is the host's fault and not the program's verdict.
        Err(Error::no_memory(error).into())
    }

    fn table_growing(&mut self, now: usize, desired: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        if G::PREPARED && self.run.is_some() {
            return Err(Halt::Misuse("a table cannot grow").into());
        }
        self.grow((desired - now).saturating_mul(TABLE_ELEMENT), most.is_none_or(|most| desired <= most))
    }
}
