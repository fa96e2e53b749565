//! A guest's memory, with the instance that runs in it.

use std::sync::Arc;

use wasmtime::Val;

use super::ending::wasmtime_fault;
use super::memory::{Image, Slot};
use super::{GuestInstance, GuestModule};
use crate::util::{Error, Result};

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
}

impl Sandbox {
    pub(crate) fn new(snapshot: &Snapshot) -> Result<Self> {
        let mut slot = Slot::new(Arc::clone(&snapshot.image)).map_err(Error::no_memory)?;
        let main = snapshot.module.instantiate(&mut slot)?;
        Ok(Self { main, slot, module: snapshot.module.clone() })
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

    /// Frees the main thread's native stack if a run has made it large, by replacing the instance that keeps it.
    pub(crate) fn release_stack(&mut self) -> Result<()> {
        if self.main.has_large_stack()? {
            self.replace_instance()?;
        }
        Ok(())
    }

    /// Gives the main thread a new instance, without side modules.
    pub(crate) fn replace_instance(&mut self) -> Result<()> {
        self.main = self.module.instantiate(&mut self.slot)?;
        Ok(())
    }
}
