//! The calls for arguments, the environment, clocks, randomness and exit.

use super::CallCtx;
use super::memory::{METERED_CHUNK, Memory};
use crate::errno::{CallResult, Errno};
use crate::fuel::Meter;
use crate::{Stop, prices};

pub(super) fn args_get(ctx: &mut CallCtx, pointers: u32, buffer: u32) -> CallResult {
    write_strings(&ctx.process.args, &mut ctx.memory, pointers, buffer, &mut ctx.meter)
}

pub(super) fn args_sizes_get(ctx: &mut CallCtx, count: u32, size: u32) -> CallResult {
    write_sizes(&ctx.process.args, &mut ctx.memory, count, size, &mut ctx.meter)
}

pub(super) fn environ_get(ctx: &mut CallCtx, pointers: u32, buffer: u32) -> CallResult {
    write_strings(&ctx.process.env, &mut ctx.memory, pointers, buffer, &mut ctx.meter)
}

pub(super) fn environ_sizes_get(ctx: &mut CallCtx, count: u32, size: u32) -> CallResult {
    write_sizes(&ctx.process.env, &mut ctx.memory, count, size, &mut ctx.meter)
}

/// Writes the number of strings to `count`, and their total size with terminators to `size`.
fn write_sizes(
    strings: &[String],
    memory: &mut Memory,
    count: u32,
    size: u32,
    meter: &mut Meter,
) -> CallResult {
    meter.charge_each(prices::ITEM, strings.len())?;
    memory.write_size(count, strings.len())?;
    memory.write_size(size, strings.iter().map(|string| string.len() + 1).sum())
}

/// Writes the strings, NUL-terminated, to `buffer`, and the address of each to the array at `pointers`.
fn write_strings(
    strings: &[String],
    memory: &mut Memory,
    pointers: u32,
    buffer: u32,
    meter: &mut Meter,
) -> CallResult {
    let advance =
        |address: u32, by: usize| u32::try_from(u64::from(address) + by as u64).map_err(|_| Errno::Fault);
    let mut address = buffer;
    for (index, string) in strings.iter().enumerate() {
        meter.charge(prices::ITEM + prices::BYTE * string.len() as u64)?;
        memory.write(advance(pointers, 4 * index)?, &address.to_le_bytes())?;
        memory.write(address, string.as_bytes())?;
        memory.write(advance(address, string.len())?, &[0])?;
        address = advance(address, string.len() + 1)?;
    }
    Ok(())
}

pub(super) fn clock_res_get(ctx: &mut CallCtx, id: u32, out: u32) -> CallResult {
    // The clock is read only to validate its id. Every clock has a resolution of one nanosecond.
    ctx.clock.read(id, 0)?;
    ctx.memory.write(out, &1u64.to_le_bytes())
}

pub(super) fn clock_time_get(ctx: &mut CallCtx, id: u32, _precision: u64, out: u32) -> CallResult {
    ctx.memory.write(out, &ctx.clock.read(id, ctx.meter.fuel.used)?.to_le_bytes())
}

pub(super) fn random_get(ctx: &mut CallCtx, buffer: u32, length: u32) -> CallResult {
    for part in ctx.memory.get_mut(buffer, length as usize)?.chunks_mut(METERED_CHUNK) {
        ctx.meter.charge_each(prices::BYTE, part.len())?;
        ctx.random.fill(part, &mut ctx.meter)?;
    }
    Ok(())
}

pub(super) fn proc_exit(_: &mut CallCtx, code: u32) -> CallResult {
    Err(Stop::Exit(code).into())
}

pub(super) fn proc_raise(_: &mut CallCtx, _signal: u32) -> CallResult {
    Err(Errno::Nosys.into())
}

pub(super) fn sched_yield(_: &mut CallCtx) -> CallResult {
    Ok(())
}
