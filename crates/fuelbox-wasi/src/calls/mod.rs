//! The functions of WASI preview 1. Each decodes the guest's arguments, acts on the [`World`] and encodes the
//! result.

mod abi;
mod descriptors;
mod io;
mod memory;
mod paths;
mod poll;
mod process;
mod table;

pub use table::{CALLS, DUPLICATE, PIPE};

use crate::clock::Clock;
use crate::errno::{CallError, CallResult};
use crate::fs::FileSystem;
use crate::fuel::Meter;
use crate::random::Random;
use crate::world::Process;
use crate::{Fuel, Stop, World, prices};
use memory::Memory;

/// The WebAssembly type of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// 32 bits.
    I32,
    /// 64 bits.
    I64,
}

/// One function of the import module `wasi_snapshot_preview1`.
#[derive(Debug)]
pub struct Call {
    /// The name that a guest imports.
    pub name: &'static str,
    /// The types of the function's parameters.
    pub params: &'static [Param],
    /// Whether the function returns an errno, as an `i32`. All but `proc_exit` do.
    pub returns: bool,
    handler: fn(&mut CallCtx, &[u64]) -> CallResult,
}

/// The context of one call: the parts of the world, the guest's memory and the fuel meter.
struct CallCtx<'a> {
    fs: &'a mut FileSystem,
    clock: &'a mut Clock,
    random: &'a mut Random,
    process: &'a mut Process,
    memory: Memory<'a>,
    meter: Meter<'a>,
}

impl Call {
    /// Runs the call and returns its errno, which is 0 for success. `i32` arguments must be zero-extended.
    pub fn run(
        &self,
        world: &mut World,
        memory: &mut [u8],
        fuel: &mut Fuel,
        args: &[u64],
    ) -> Result<u16, Stop> {
        let World { fs, clock, random, process, watch } = world;
        fuel.charge(prices::CALL)?;
        watch.check()?;
        let meter = Meter::new(*fuel, watch, clock.realtime(fuel.used));
        let mut ctx = CallCtx { fs, clock, random, process, memory: Memory(memory), meter };
        let result = (self.handler)(&mut ctx, args);
        *fuel = ctx.meter.fuel;
        match result {
            Ok(()) => Ok(0),
            Err(CallError::Errno(errno)) => Ok(errno as u16),
            Err(CallError::Stop(stop)) => Err(stop),
        }
    }
}
