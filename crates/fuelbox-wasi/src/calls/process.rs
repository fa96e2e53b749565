//! The calls for arguments, the environment, clocks, randomness and exit.

use super::Guest;
use super::memory::{Memory, STEP};
use crate::errno::{Answer, Errno};
use crate::fuel::Meter;
use crate::{Stop, prices};

pub(super) fn args_get(guest: &mut Guest, pointers: u32, buffer: u32) -> Answer {
    write_strings(&guest.process.args, &mut guest.memory, pointers, buffer, &mut guest.meter)
}

pub(super) fn args_sizes_get(guest: &mut Guest, count: u32, size: u32) -> Answer {
    write_sizes(&guest.process.args, &mut guest.memory, count, size, &mut guest.meter)
}

pub(super) fn environ_get(guest: &mut Guest, pointers: u32, buffer: u32) -> Answer {
    write_strings(&guest.process.env, &mut guest.memory, pointers, buffer, &mut guest.meter)
}

pub(super) fn environ_sizes_get(guest: &mut Guest, count: u32, size: u32) -> Answer {
    write_sizes(&guest.process.env, &mut guest.memory, count, size, &mut guest.meter)
}

/// Writes the number of strings to `count`, and their total size with terminators to `size`.
fn write_sizes(strings: &[String], memory: &mut Memory, count: u32, size: u32, meter: &mut Meter) -> Answer {
    meter.charge_each(prices::ITEM, strings.len())?;
    memory.put_size(count, strings.len())?;
    memory.put_size(size, strings.iter().map(|string| string.len() + 1).sum())
}

/// Writes the strings, NUL-terminated, to `buffer`, and the address of each to the array at `pointers`.
fn write_strings(
    strings: &[String],
    memory: &mut Memory,
    pointers: u32,
    buffer: u32,
    meter: &mut Meter,
) -> Answer {
    let advance =
        |address: u32, by: usize| u32::try_from(u64::from(address) + by as u64).map_err(|_| Errno::Fault);
    let mut address = buffer;
    for (index, string) in strings.iter().enumerate() {
        meter.charge(prices::ITEM + prices::BYTE * string.len() as u64)?;
        memory.put(advance(pointers, 4 * index)?, &address.to_le_bytes())?;
        memory.put(address, string.as_bytes())?;
        memory.put(advance(address, string.len())?, &[0])?;
        address = advance(address, string.len() + 1)?;
    }
    Ok(())
}

pub(super) fn clock_res_get(guest: &mut Guest, id: u32, out: u32) -> Answer {
    // The clock is read only to validate its id. Every clock has a resolution of one nanosecond.
    guest.clock.read(id, 0)?;
    guest.memory.put(out, &1u64.to_le_bytes())
}

pub(super) fn clock_time_get(guest: &mut Guest, id: u32, _precision: u64, out: u32) -> Answer {
    guest.memory.put(out, &guest.clock.read(id, guest.meter.fuel.used)?.to_le_bytes())
}

pub(super) fn random_get(guest: &mut Guest, buffer: u32, length: u32) -> Answer {
    for part in guest.memory.get_mut(buffer, length as usize)?.chunks_mut(STEP) {
        guest.meter.charge_each(prices::BYTE, part.len())?;
        guest.random.fill(part, &mut guest.meter)?;
    }
    Ok(())
}

pub(super) fn proc_exit(_: &mut Guest, code: u32) -> Answer {
    Err(Stop::Exit(code).into())
}

pub(super) fn proc_raise(_: &mut Guest, _signal: u32) -> Answer {
    Err(Errno::Nosys.into())
}

pub(super) fn sched_yield(_: &mut Guest) -> Answer {
    Ok(())
}
