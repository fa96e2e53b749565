//! The state of a run, and how a store is kept in step with it.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use fuelbox_wasi::{Fuel, Stop, World};
use wasmtime::{AsContextMut, Engine, Memory, ResourceLimiter, Store};

use super::Halt;
use super::compiler::EXCEPTION_HEAP;
use crate::Error;
use crate::install::MAX_PAGES;
use crate::memory::WASM_PAGE;
use crate::running::Gauge;

/// A guest hands control back after this much fuel, some tens of microseconds, and the deadline is checked then.
pub(crate) const YIELD_INTERVAL: u64 = 200_000;

/// What a language keeps on the host during a run.
pub(crate) trait Guest: Send + 'static {
    /// Called often, at points that depend only on the guest's own doing. `now` is its monotonic clock.
    fn tick(&mut self, memory: &mut [u8], fuel: u64, now: u64);

    /// Called when the guest calls the host, where its fuel is known exactly.
    fn calling(&mut self, memory: &[u8], fuel: u64);

    /// Called before the memory grows by this many bytes.
    fn growing(&mut self, bytes: usize);
}

/// How large the linear memory may get, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct MemoryBudget {
    pub(crate) ceiling: usize,
    /// Whether passing the ceiling merely fails the allocation, and does not end the run.
    pub(crate) soft: bool,
}

/// One execution, or one turn of a session.
pub(crate) struct Run<G> {
    pub(crate) world: World,
    pub(crate) fuel: Fuel,
    pub(crate) memory: MemoryBudget,
    pub(crate) guest: G,
    pub(crate) gauge: Arc<Gauge>,
}

impl<G: Guest> Run<G> {
    pub(crate) fn now(&self) -> u64 {
        self.world.monotonic_ns(self.fuel.used)
    }

    pub(crate) fn tick(&mut self, memory: &mut [u8]) {
        let now = self.now();
        self.gauge.set(self.fuel.used, memory.len());
        self.guest.tick(memory, self.fuel.used, now);
    }
}

/// Each of a guest's threads has its own store, and they share the run. Only one of them runs at a time.
pub(crate) type Shared<G> = Arc<Mutex<Run<G>>>;

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The data of a store.
pub(crate) struct Host<G> {
    pub(crate) run: Option<Shared<G>>,
    pub(crate) memory: Option<Memory>,
    /// Whether the store, and not the run, has the current count of fuel.
    holds_fuel: bool,
}

impl<G: Guest> Host<G> {
    pub(crate) fn store(engine: &Engine) -> wasmtime::Result<Store<Self>> {
        let mut store = Store::new(engine, Self { run: None, memory: None, holds_fuel: false });
        store.limiter(|host| host);
        store.set_fuel(u64::MAX)?;
        store.fuel_async_yield_interval(Some(YIELD_INTERVAL))?;
        Ok(store)
    }

    pub(crate) fn parts(&self) -> wasmtime::Result<(Shared<G>, Memory)> {
        self.run.clone().zip(self.memory).ok_or_else(|| Halt::Misuse("a host call during start-up").into())
    }

    /// Readies a store for guest code, after another store or a reset may have changed the memory's length.
    pub(crate) fn enter(mut store: impl AsContextMut<Data = Self>) -> wasmtime::Result<()> {
        let (run, memory) = store.as_context().data().parts()?;
        // Growing by nothing makes the instance read the length again.
        let pages = memory.grow(&mut store, 0)?;
        // A slot that could not be mapped has no pages, and its addresses may be someone else's.
        if pages == 0 || memory.data_size(&store) != pages as usize * WASM_PAGE {
            return Err(Error::host("wasmtime did not take up the memory's new length").into());
        }
        Self::give_fuel(store, &lock(&run).fuel)
    }

    /// Gives the store one unit more than is left, since wasmtime traps on reaching zero and not on passing it.
    pub(crate) fn give_fuel(mut store: impl AsContextMut<Data = Self>, fuel: &Fuel) -> wasmtime::Result<()> {
        store.as_context_mut().data_mut().holds_fuel = true;
        store.as_context_mut().set_fuel((fuel.limit + 1).saturating_sub(fuel.used))
    }

    /// Takes the count back from the store. Fails if the guest has passed its limit.
    pub(crate) fn take_fuel(
        mut store: impl AsContextMut<Data = Self>,
        fuel: &mut Fuel,
    ) -> wasmtime::Result<()> {
        if std::mem::take(&mut store.as_context_mut().data_mut().holds_fuel) {
            fuel.used = fuel.limit + 1 - store.as_context().get_fuel()?;
        }
        if fuel.used > fuel.limit {
            fuel.used = fuel.limit;
            return Err(Stop::Fuel.into());
        }
        Ok(())
    }
}

impl<G: Guest> ResourceLimiter for Host<G> {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if maximum != Some(MAX_PAGES * WASM_PAGE) {
            return Ok(desired <= EXCEPTION_HEAP);
        }
        let Some(mut run) = self.run.as_deref().map(lock) else { return Ok(true) };
        if desired > run.memory.ceiling {
            return if run.memory.soft { Ok(false) } else { Err(Halt::Memory.into()) };
        }
        run.guest.growing(desired - current);
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        // The limit allowed it, so this is the host's fault and not the program's verdict.
        Err(Error::no_memory(error).into())
    }

    fn table_growing(&mut self, current: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if current == 0 { Ok(true) } else { Err(Halt::Misuse("a table cannot grow").into()) }
    }
}

/// Finishes a future of wasmtime's that waits for nothing outside itself.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}
