//! The requests and messages that only Python has: threads, timers, CPU time and kernels. `abi1/door.wat` lists the
//! operations, and `runner/door.py` the messages.

use std::task::Poll;

use fuelbox_wasi::FUEL_PER_NS;
use serde_json::json;
use wasmtime::{Caller, Linker};

use super::kernels;
use super::profile::Profiler;
use super::threads::{Scheduler, Timer, Wait};
use crate::Bytes;
use crate::sandbox::{self, Guest, Host, Run, control, lock};

/// A wait makes the scheduler look at every thread, and a new thread is a new instance.
const FUEL_PER_THREAD_SEEN: u64 = 20;
const SPAWN_FUEL: u64 = 400_000;

const TIMER: u32 = 9;
const CPU_TIME: u32 = 10;
const END_THREADS: u32 = 11;

/// The host's side of a Python run.
#[derive(Default)]
pub(super) struct Door {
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

    fn answer(run: &mut Run<Self>, kind: u32, message: &[u8]) -> wasmtime::Result<Option<Bytes>> {
        let now = run.now();
        let scheduler = &mut run.guest.scheduler;
        let reply = match kind {
            TIMER => {
                let left = |timer: Timer| [timer.at.saturating_sub(now).max(1), timer.interval];
                let left = scheduler.timer.map_or([0, 0], left);
                if let Some((delay, interval)) = control::<Option<(u64, u64)>>(message)? {
                    scheduler.timer = (delay > 0).then(|| Timer { at: now.saturating_add(delay), interval });
                }
                json!(left)
            }
            CPU_TIME => json!(run.fuel.used / FUEL_PER_NS),
            END_THREADS => {
                if let Some((ident, doomed)) = control(message)? {
                    scheduler.doom(ident, doomed);
                }
                json!(scheduler.others())
            }
            _ => return Ok(None),
        };
        Ok(Some(reply.to_string().into()))
    }
}

pub(super) fn link_door(linker: &mut Linker<Host<Door>>) -> wasmtime::Result<()> {
    linker.func_wrap_async("host", "call", |caller, arguments| Box::new(knock(caller, arguments)))?;
    Ok(())
}

async fn knock(mut caller: Caller<'_, Host<Door>>, arguments: (u32, u32, u32, u32)) -> wasmtime::Result<u32> {
    if let Some(answer) = sandbox::knock(&mut caller, |run, memory| operate(run, memory, arguments))? {
        return Ok(answer);
    }
    // The driver sees what this thread has asked for, and polls it again when its turn has come.
    let mut polled = false;
    std::future::poll_fn(
        |_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
    Host::enter(&mut caller)?;
    Ok(lock(&*caller.data().run()?).guest.scheduler.wake as u32)
}

/// The answer, or `None` if the thread must wait for it.
pub(super) fn operate(
    run: &mut Run<Door>,
    memory: &mut [u8],
    arguments @ (operation, a, b, c): (u32, u32, u32, u32),
) -> wasmtime::Result<Option<u32>> {
    let long = u64::from(c) << 32 | u64::from(b);
    let wait = match operation {
        4 => Wait { word: Some(a), until: (long as i64 >= 0).then(|| run.now().saturating_add(long)) },
        5 => Wait { word: None, until: Some(long) },
        6 => {
            run.fuel.charge(SPAWN_FUEL)?;
            return Ok(Some(run.guest.scheduler.spawn(a).unwrap_or(0)));
        }
        7 => Wait::YIELD,
        8 => return Ok(Some(kernels::multiply(run, memory, a, f64::from_bits(long))?.into())),
        9 => return Ok(Some(kernels::sort(run, memory, a, b, c != 0)?.into())),
        _ => return sandbox::operate(run, memory, arguments).map(Some),
    };
    run.fuel.charge(FUEL_PER_THREAD_SEEN * run.guest.scheduler.others() as u64)?;
    run.guest.scheduler.asked = Some(wait);
    Ok(None)
}
