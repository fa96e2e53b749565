//! A guest's memory, with the instance that runs in it.

use std::sync::Arc;

use wasmtime::Val;

use super::ending::wasmtime_fault;
use super::memory::{Image, Slot};
use super::{GuestInstance, GuestModule};
use crate::util::{Error, Result};

/// A run that used more fuel than this may have touched much native stack, so its instance is not used again.
const LONG_RUN: u64 = 30_000_000;
/// Short runs can recurse deeply too. An instance's stack has no more pages than its runs have faulted in, so the
/// instance is replaced after this many.
const MAX_PAGE_FAULTS: u64 = 1024;

/// All that it takes to make a sandbox: a module, and the memory that it starts from.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) module: GuestModule,
    pub(crate) image: Arc<Image>,
}

pub(crate) struct Sandbox {
    pub(crate) slot: Slot,
    /// The instance of the guest's main thread.
    pub(crate) main: GuestInstance,
    module: GuestModule,
    /// The page faults of all the runs of `main`.
    page_faults: u64,
}

impl Sandbox {
    pub(crate) fn new(snapshot: &Snapshot) -> Result<Self> {
        let mut slot = Slot::new(Arc::clone(&snapshot.image)).map_err(Error::no_memory)?;
        let main = snapshot.module.instantiate(&mut slot)?;
        Ok(Self { main, slot, module: snapshot.module.clone(), page_faults: 0 })
    }

    /// Its module and the image that its slot maps, without what has been written since.
    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot { module: self.module.clone(), image: Arc::clone(self.slot.image()) }
    }

    /// The values of the globals that are part of the guest's state. Only a wasm plugin has any.
    pub(crate) fn globals(&mut self) -> Vec<Val> {
        let GuestInstance { store, state_globals, .. } = &mut self.main;
        state_globals.iter().map(|global| global.get(&mut *store)).collect()
    }

    pub(crate) fn set_globals(&mut self, values: &[Val]) -> Result<()> {
        for (global, value) in self.main.state_globals.iter().zip(values) {
            global.set(&mut self.main.store, *value).map_err(wasmtime_fault)?;
        }
        Ok(())
    }

    /// Takes note of what a run used. If its native stack may have grown large, replaces the main instance to free
    /// that.
    pub(crate) fn release_stack(&mut self, fuel: u64, page_faults: u64) -> Result<()> {
        self.page_faults += page_faults;
        if fuel > LONG_RUN || self.page_faults > MAX_PAGE_FAULTS {
            self.replace_instance()?;
        }
        Ok(())
    }

    /// Gives the main thread a new instance, without side modules.
    pub(crate) fn replace_instance(&mut self) -> Result<()> {
        self.page_faults = 0;
        self.main = self.module.instantiate(&mut self.slot)?;
        Ok(())
    }
}
