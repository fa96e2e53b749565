//! The state of a run, and how a store is kept in step with it.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use fuelbox_wasi::{Fuel, Stop, World};
use wasmtime::{AsContextMut, Caller, Engine, Memory, Store};

use super::{Conversation, Ending, Halt, MemoryBudget};
use crate::memory::WASM_PAGE;
use crate::running::Gauge;
use crate::{Bytes, Error, Result};

/// A guest hands control back after this much fuel, some tens of microseconds, and the deadline is checked then.
pub(crate) const YIELD_INTERVAL: u64 = 200_000;

/// What a language keeps on the host during a run. One that needs nothing uses `()`.
pub(crate) trait Guest: Sized + Send + 'static {
    /// Whether its module came from [`prepare`](crate::install::prepare), and so has one memory and fixed tables.
    const PREPARED: bool = true;

    /// Called often, at points that depend only on the guest's own doing. `now` is its monotonic clock.
    fn tick(&mut self, _memory: &mut [u8], _fuel: u64, _now: u64) {}

    /// Called when the guest calls the host, where its fuel is known exactly.
    fn calling(&mut self, _memory: &[u8], _fuel: u64) {}

    /// Called before the memory grows by this many bytes.
    fn growing(&mut self, _bytes: usize) {}

    /// Answers a message of a kind that only this language has.
    fn answer(_run: &mut Run<Self>, _kind: u32, _message: &[u8]) -> wasmtime::Result<Option<Bytes>> {
        Ok(None)
    }
}

impl Guest for () {}

/// One execution, or one turn of a session.
pub(crate) struct Run<G> {
    pub(crate) world: World,
    pub(crate) fuel: Fuel,
    pub(crate) memory: MemoryBudget,
    pub(crate) conversation: Conversation,
    pub(crate) guest: G,
    pub(super) gauge: Arc<Gauge>,
}

impl<G: Guest> Run<G> {
    pub(crate) fn now(&self) -> u64 {
        self.world.monotonic_ns(self.fuel.used)
    }

    pub(crate) fn tick(&mut self, memory: &mut [u8]) {
        let now = self.now();
        self.gauge.set(self.fuel.used, self.memory.growth());
        self.guest.tick(memory, self.fuel.used, now);
    }

    /// Notes that the guest has used another interval of fuel. Fails if it is to stop.
    pub(crate) fn yielded(&mut self) -> Result<(), Stop> {
        // The store has the exact count, and is out of reach while it runs. This is a little less.
        self.fuel.used = (self.fuel.used + YIELD_INTERVAL).min(self.fuel.limit);
        self.world.watch().check()
    }
}

/// Each of a guest's threads has its own store, and they share the run. Only one of them runs at a time.
pub(crate) type Shared<G> = Arc<Mutex<Run<G>>>;

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The data of a store.
pub(crate) struct Host<G> {
    pub(super) run: Option<Shared<G>>,
    pub(super) memory: Option<Memory>,
    /// Whether the store, and not the run, has the current count of fuel.
    holds_fuel: bool,
}

impl<G: Guest> Host<G> {
    pub(super) fn store(engine: &Engine) -> wasmtime::Result<Store<Self>> {
        let mut store = Store::new(engine, Self { run: None, memory: None, holds_fuel: false });
        store.limiter(|host| host);
        store.set_fuel(u64::MAX)?;
        store.fuel_async_yield_interval(Some(YIELD_INTERVAL))?;
        Ok(store)
    }

    pub(crate) fn run(&self) -> wasmtime::Result<Shared<G>> {
        self.run.clone().ok_or_else(|| Halt::Misuse("a host call during start-up").into())
    }

    /// Readies a store for guest code, after another store or a reset may have changed the memory's length.
    pub(crate) fn enter(mut store: impl AsContextMut<Data = Self>) -> wasmtime::Result<()> {
        let run = store.as_context().data().run()?;
        if let Some(memory) = store.as_context().data().memory.filter(|_| G::PREPARED) {
            // Growing by nothing makes the instance read the length again.
            let pages = memory.grow(&mut store, 0)?;
            // A slot that could not be mapped has no pages, and its addresses may be someone else's.
            if pages == 0 || memory.data_size(&store) != pages as usize * WASM_PAGE {
                return Err(Error::host("wasmtime did not take up the memory's new length").into());
            }
        }
        Self::give_fuel(store, &lock(&run).fuel)
    }

    /// Does the work of a host call, with the run's fuel up to date. If that gives no answer, the guest is to wait,
    /// and [`Host::enter`] resumes it.
    pub(super) fn visit<T>(
        caller: &mut Caller<'_, Self>,
        work: impl FnOnce(&mut Run<G>, &mut [u8]) -> wasmtime::Result<Option<T>>,
    ) -> wasmtime::Result<Option<T>> {
        let run = caller.data().run()?;
        let run = &mut *lock(&run);
        Self::take_fuel(&mut *caller, &mut run.fuel)?;
        if caller.data().memory.is_none() {
            caller.data_mut().memory = caller.get_export("memory").and_then(wasmtime::Extern::into_memory);
        }
        let bytes = caller.data().memory.map(|memory| memory.data_mut(&mut *caller)).unwrap_or_default();
        run.guest.calling(bytes, run.fuel.used);
        let answer = work(run, bytes)?;
        if answer.is_some() {
            // Setting fuel starts the yield interval again, so a loop of host calls would never see a tick otherwise.
            run.tick(bytes);
            Self::give_fuel(caller, &run.fuel)?;
        }
        Ok(answer)
    }

    /// Gives the store one unit more than is left, since wasmtime traps on reaching zero and not on passing it.
    fn give_fuel(mut store: impl AsContextMut<Data = Self>, fuel: &Fuel) -> wasmtime::Result<()> {
        store.as_context_mut().data_mut().holds_fuel = true;
        store.as_context_mut().set_fuel((fuel.limit + 1).saturating_sub(fuel.used))
    }

    /// Takes the count back from the store. Fails if the guest has passed its limit.
    pub(super) fn take_fuel(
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

/// Polls a future of wasmtime's to its end, calling `between` each time that it yields.
pub(super) fn finish<T>(
    future: impl Future<Output = wasmtime::Result<T>>,
    mut between: impl FnMut() -> Result<(), Stop>,
) -> wasmtime::Result<T> {
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => return result,
            Poll::Pending => between()?,
        }
    }
}

/// Runs a guest that has one thread until it ends or a limit stops it.
pub(crate) fn drive_alone<G: Guest>(
    run: &Shared<G>,
    guest: impl Future<Output = wasmtime::Result<()>>,
) -> Result<Ending> {
    Ending::of(finish(guest, || {
        let run = &mut *lock(run);
        run.yielded().map(|()| run.tick(&mut []))
    }))
}
