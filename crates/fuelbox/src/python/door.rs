//! The guest's one import that is not WASI. `abi1/door.wat` lists its operations.

use std::task::Poll;

use wasmtime::{Caller, Linker};

use super::cpython;
use super::messages::{Conversation, answer};
use super::profile::Profiler;
use super::threads::{Scheduler, Wait};
use crate::sandbox::{Guest, Halt, Host, Run, lock};

const CALL_FUEL: u64 = 500;
/// A wait makes the scheduler look at every thread, and a new thread is a new instance.
const FUEL_PER_THREAD_SEEN: u64 = 20;
const SPAWN_FUEL: u64 = 400_000;
/// The deadline is checked between the pieces of a long reply.
const PIECE: usize = 1 << 20;

/// The host's side of a Python run.
#[derive(Default)]
pub(super) struct Door {
    pub(super) conversation: Conversation,
    pub(super) scheduler: Scheduler,
    pub(super) profiler: Option<Profiler>,
}

impl Guest for Door {
    fn tick(&mut self, memory: &mut [u8], fuel: u64, now: u64) {
        self.scheduler.tick(memory, fuel, now);
    }

    fn calling(&mut self, memory: &[u8], fuel: u64) {
        self.profiler.iter_mut().for_each(|profiler| profiler.settle(memory, fuel));
    }

    fn growing(&mut self, bytes: usize) {
        self.profiler.iter_mut().for_each(|profiler| profiler.growing(bytes));
    }
}

pub(super) fn link_door(linker: &mut Linker<Host<Door>>) -> wasmtime::Result<()> {
    linker.func_wrap_async("host", "call", |caller, arguments| Box::new(knock(caller, arguments)))?;
    Ok(())
}

async fn knock(mut caller: Caller<'_, Host<Door>>, arguments: (u32, u32, u32, u32)) -> wasmtime::Result<u32> {
    let (shared, memory) = caller.data().parts()?;
    {
        let run = &mut *lock(&shared);
        Host::take_fuel(&mut caller, &mut run.fuel)?;
        run.fuel.charge(CALL_FUEL)?;
        run.world.watch().check()?;
        let bytes = memory.data_mut(&mut caller);
        run.guest.calling(bytes, run.fuel.used);
        if let Some(answer) = operate(run, bytes, arguments)? {
            run.tick(bytes);
            Host::give_fuel(&mut caller, &run.fuel)?;
            return Ok(answer);
        }
    }
    // The driver sees what this thread has asked for, and polls it again when its turn has come.
    let mut polled = false;
    std::future::poll_fn(
        |_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
    Host::enter(&mut caller)?;
    Ok(lock(&shared).guest.scheduler.wake as u32)
}

/// The answer, or `None` if the thread must wait for it.
fn operate(
    run: &mut Run<Door>,
    memory: &mut [u8],
    (operation, a, b, c): (u32, u32, u32, u32),
) -> wasmtime::Result<Option<u32>> {
    let time = u64::from(c) << 32 | u64::from(b);
    let wait = match operation {
        1 => {
            let message = cpython::slice(memory, b, c).ok_or(Halt::Misuse("a message outside the memory"))?;
            run.fuel.charge(c.into())?;
            let reply = answer(run, a, message)?;
            let length = i32::try_from(reply.len()).map_err(|_| Halt::Memory)?;
            run.guest.conversation.reply = reply;
            return Ok(Some(length as u32));
        }
        2 => return take_reply(run, memory, a).map(|()| Some(0)),
        3 => return Err(Halt::Memory.into()),
        4 => Wait { word: Some(a), until: (time as i64 >= 0).then(|| run.now().saturating_add(time)) },
        5 => Wait { word: None, until: Some(time) },
        6 => {
            run.fuel.charge(SPAWN_FUEL)?;
            return Ok(Some(run.guest.scheduler.spawn(a).unwrap_or(0)));
        }
        7 => Wait::YIELD,
        _ => return Err(Halt::Misuse("an unknown request to the host").into()),
    };
    run.fuel.charge(FUEL_PER_THREAD_SEEN * run.guest.scheduler.others() as u64)?;
    run.guest.scheduler.asked = Some(wait);
    Ok(None)
}

fn take_reply(run: &mut Run<Door>, memory: &mut [u8], address: u32) -> wasmtime::Result<()> {
    let reply = std::mem::take(&mut run.guest.conversation.reply);
    let target = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..reply.len()));
    let target = target.ok_or(Halt::Misuse("a reply outside the memory"))?;
    for (to, from) in target.chunks_mut(PIECE).zip(reply.chunks(PIECE)) {
        run.fuel.charge(from.len() as u64)?;
        run.world.watch().check()?;
        to.copy_from_slice(from);
    }
    Ok(())
}
