//! An instance of the guest over a slot: the main thread of a sandbox, or one of its other threads.

use std::path::Path;

use wasmtime::{Engine, Instance, InstancePre, Linker, Store, WasmParams, WasmResults};

use super::door::{Door, link_door};
use crate::memory::{Slot, load_code};
use crate::sandbox::{Host, Shared, block_on, link_wasi, lock};
use crate::{Error, Result};

/// The compiled guest, ready to instantiate.
pub(super) struct Linked(InstancePre<Host<Door>>);

impl Linked {
    pub(super) fn load(engine: &Engine, code: &Path) -> Result<Self> {
        let link = || {
            let mut linker = Linker::new(engine);
            link_wasi(&mut linker)?;
            link_door(&mut linker)?;
            linker.instantiate_pre(&load_code(engine, code)?)
        };
        link().map(Self).map_err(|error| {
            let path = code.display();
            Error::install(format!(
                "cannot load {path}: {error:#}. Lift `ulimit -v` if set, or run `fuelbox setup`"
            ))
        })
    }
}

pub(super) struct Worker {
    store: Store<Host<Door>>,
    instance: Instance,
}

impl Worker {
    pub(super) fn new(linked: &Linked, slot: &mut Slot) -> Result<Self> {
        let mut store = Host::store(linked.0.module().engine()).map_err(Error::no_memory)?;
        let instance =
            slot.lend(|| block_on(linked.0.instantiate_async(&mut store))).map_err(Error::no_memory)?;
        store.data_mut().memory = instance.get_memory(&mut store, "memory");
        Ok(Self { store, instance })
    }

    pub(super) fn write(&mut self, address: u32, bytes: &[u8]) -> wasmtime::Result<()> {
        let memory =
            self.store.data().memory.ok_or_else(|| wasmtime::format_err!("the guest has no memory"))?;
        Ok(memory.write(&mut self.store, address as usize, bytes)?)
    }

    /// Calls an export as part of a run. However it ends, or if it is dropped, the run has its fuel afterwards.
    pub(super) async fn call<P: WasmParams + Sync, R: WasmResults + Sync>(
        &mut self,
        run: &Shared<Door>,
        name: &str,
        params: P,
    ) -> wasmtime::Result<R> {
        let function = self.instance.get_typed_func::<P, R>(&mut self.store, name)?;
        self.store.data_mut().run = Some(run.clone());
        let call = InCall(&mut self.store);
        Host::enter(&mut *call.0)?;
        let result = function.call_async(&mut *call.0, params).await;
        // Fuel is checked only at loops and calls, so a guest can pass its limit and then end in some other way.
        Host::take_fuel(&mut *call.0, &mut lock(run).fuel).and(result)
    }
}

struct InCall<'a>(&'a mut Store<Host<Door>>);

impl Drop for InCall<'_> {
    fn drop(&mut self) {
        if let Some(run) = self.0.data_mut().run.take() {
            let _ = Host::take_fuel(&mut *self.0, &mut lock(&run).fuel);
        }
    }
}
