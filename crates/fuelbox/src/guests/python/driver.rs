//! Polls a guest's threads, one at a time, until the main one ends or a limit stops them all.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::Python;
use super::door::Door;
use super::threads::MAIN;
use crate::Result;
use crate::memory::Slot;
use crate::sandbox::{Ending, Sandbox, Shared, Worker, lock};

/// One thread at a time gets a C stack as large as the main thread's, from the spare part of the stack area:
/// its lowest address and its size. The others get a small one from the heap.
const LARGE_STACK: (u32, u32) = (4 << 20, 4 << 20);
const SMALL_STACK: (u32, u32) = (0, 128 << 10);

type Task<'a> = Pin<Box<dyn Future<Output = wasmtime::Result<()>> + 'a>>;

impl Python {
    /// Runs `main` on the sandbox's main thread. Other threads that are alive when it ends are dropped.
    pub(super) fn drive(
        &self,
        sandbox: &mut Sandbox,
        run: &Shared<Door>,
        main: impl AsyncFnOnce(&mut Worker<Door>) -> wasmtime::Result<()>,
    ) -> Result<Ending> {
        let (slot, worker) = sandbox.parts();
        let tasks = BTreeMap::from([(MAIN, Box::pin(main(worker)) as Task)]);
        Ending::of(Driver { python: self, slot, run, tasks, large: None }.finish())
    }
}

struct Driver<'a> {
    python: &'a Python,
    slot: &'a mut Slot,
    run: &'a Shared<Door>,
    tasks: BTreeMap<u32, Task<'a>>,
    /// The thread that has, or last had, the large stack.
    large: Option<u32>,
}

impl Driver<'_> {
    fn finish(mut self) -> wasmtime::Result<()> {
        let mut current = MAIN;
        while let Some(task) = self.tasks.get_mut(&current) {
            let ended = match task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) if current == MAIN || result.is_err() => return result,
                Poll::Ready(_) => self.tasks.remove(&current).is_some(),
                Poll::Pending => false,
            };
            let run = &mut *lock(self.run);
            let (scheduler, memory) = (&mut run.guest.scheduler, self.slot.bytes_mut());
            match scheduler.asked.take() {
                None if !ended => {
                    run.yielded()?;
                    run.guest.profiler.iter_mut().for_each(|profiler| profiler.yielded(memory));
                    run.tick(memory);
                }
                wait => {
                    current = scheduler.switch(wait, memory, &mut run.world, run.fuel.used)?;
                    if let Some(at) = scheduler.unborn.iter().position(|(id, _)| *id == current) {
                        self.begin(scheduler.unborn.swap_remove(at))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, (id, argument): (u32, u32)) -> Result<()> {
        let (linked, (low, size)) = if self.large.is_some_and(|owner| self.tasks.contains_key(&owner)) {
            (self.python.small()?, SMALL_STACK)
        } else {
            self.large = Some(id);
            (&self.python.large, LARGE_STACK)
        };
        let (mut worker, run) = (Worker::new(linked, self.slot)?, self.run);
        let thread = async move { worker.call(run, "fuelbox_thread", (argument, low, size)).await };
        self.tasks.insert(id, Box::pin(thread));
        Ok(())
    }
}
