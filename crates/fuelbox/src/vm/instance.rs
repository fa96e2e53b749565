//! Instances of a guest, and the sandbox that holds one with its memory.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use wasmtime::{Engine, Instance, InstancePre, Linker, Store, WasmParams, WasmResults};

use super::host::finish;
use super::wasi::link_wasi;
use super::{Guest, Host, Shared, lock};
use crate::memory::{Image, Slot, load_code};
use crate::{Error, Result};

/// A run that used more fuel than this may have touched much native stack, so its instance is not used again.
const LONG_RUN: u64 = 30_000_000;

/// A compiled guest, ready to instantiate.
pub(crate) struct Linked<G: Guest>(InstancePre<Host<G>>);

impl<G: Guest> Linked<G> {
    /// `link` adds the imports that are not WASI.
    pub(crate) fn load(
        engine: &Engine,
        code: &Path,
        link: fn(&mut Linker<Host<G>>) -> wasmtime::Result<()>,
    ) -> Result<Self> {
        let load = || {
            let (module, mut linker) = (load_code(engine, code)?, Linker::new(engine));
            link_wasi(&mut linker)?;
            link(&mut linker)?;
            linker.instantiate_pre(&module)
        };
        load().map(Self).map_err(|error| {
            let path = code.display();
            Error::install(format!(
                "cannot load {path}: {error:#}. Lift `ulimit -v` if set, or run `fuelbox setup`"
            ))
        })
    }

    /// Makes an instance with memories of its own and calls one export, all as part of a run.
    pub(crate) async fn run_once(&self, run: &Shared<G>, export: &str) -> wasmtime::Result<()> {
        let mut store = Host::store(self.0.module().engine())?;
        as_part_of(run, &mut store, async |store| {
            let instance = self.0.instantiate_async(&mut *store).await?;
            instance.get_typed_func::<(), ()>(&mut *store, export)?.call_async(store, ()).await
        })
        .await
    }
}

/// A memory, and the instance that runs its main thread.
pub(crate) struct Sandbox {
    pub(crate) slot: Slot,
    /// A [`Worker`] of whichever guest made the sandbox.
    main: Box<dyn Any + Send + Sync>,
}

impl Sandbox {
    pub(crate) fn new<G: Guest>(linked: &Linked<G>, image: Arc<Image>) -> Result<Self> {
        let mut slot = Slot::new(image).map_err(Error::no_memory)?;
        Ok(Self { main: Box::new(Worker::new(linked, &mut slot)?), slot })
    }

    pub(crate) fn parts<G: Guest>(&mut self) -> (&mut Slot, &mut Worker<G>) {
        (&mut self.slot, self.main.downcast_mut().expect("a sandbox is run by the adapter that made it"))
    }

    /// After a long run, makes a new instance, and so frees whatever the native stack has grown to.
    pub(crate) fn renew_after<G: Guest>(&mut self, fuel: u64, linked: &Linked<G>) -> Result<()> {
        if fuel > LONG_RUN {
            self.main = Box::new(Worker::new(linked, &mut self.slot)?);
        }
        Ok(())
    }
}

/// An instance over a slot: the main thread of a sandbox, or one of its other threads.
pub(crate) struct Worker<G: Guest> {
    pub(crate) store: Store<Host<G>>,
    pub(crate) instance: Instance,
}

impl<G: Guest> Worker<G> {
    pub(crate) fn new(linked: &Linked<G>, slot: &mut Slot) -> Result<Self> {
        let mut store = Host::store(linked.0.module().engine()).map_err(Error::no_memory)?;
        let instance = slot.lend(|| finish(linked.0.instantiate_async(&mut store), || Ok(())));
        let instance = instance.map_err(Error::no_memory)?;
        store.data_mut().memory = instance.get_memory(&mut store, "memory");
        Ok(Self { store, instance })
    }

    pub(crate) fn write(&mut self, address: u32, bytes: &[u8]) -> wasmtime::Result<()> {
        let memory =
            self.store.data().memory.ok_or_else(|| wasmtime::format_err!("the guest has no memory"))?;
        Ok(memory.write(&mut self.store, address as usize, bytes)?)
    }

    /// Calls an export as part of a run.
    pub(crate) async fn call<P: WasmParams + Sync, R: WasmResults + Sync>(
        &mut self,
        run: &Shared<G>,
        name: &str,
        params: P,
    ) -> wasmtime::Result<R> {
        let function = self.instance.get_typed_func::<P, R>(&mut self.store, name)?;
        self.enter(run, async |store| function.call_async(store, params).await).await
    }

    /// Runs guest code as part of a run.
    pub(crate) async fn enter<T>(
        &mut self,
        run: &Shared<G>,
        code: impl AsyncFnOnce(&mut Store<Host<G>>) -> wasmtime::Result<T>,
    ) -> wasmtime::Result<T> {
        as_part_of(run, &mut self.store, code).await
    }
}

/// However the guest's code ends, or if it is dropped, the run has its fuel afterwards.
async fn as_part_of<G: Guest, T>(
    run: &Shared<G>,
    store: &mut Store<Host<G>>,
    code: impl AsyncFnOnce(&mut Store<Host<G>>) -> wasmtime::Result<T>,
) -> wasmtime::Result<T> {
    store.data_mut().run = Some(run.clone());
    let call = InCall(store);
    Host::enter(&mut *call.0)?;
    let result = code(&mut *call.0).await;
    // Fuel is checked only at loops and calls, so a guest can pass its limit and then end in some other way.
    Host::take_fuel(&mut *call.0, &mut lock(run).fuel).and(result)
}

struct InCall<'a, G: Guest>(&'a mut Store<Host<G>>);

impl<G: Guest> Drop for InCall<'_, G> {
    fn drop(&mut self) {
        if let Some(run) = self.0.data_mut().run.take() {
            let _ = Host::take_fuel(&mut *self.0, &mut lock(&run).fuel);
        }
    }
}
