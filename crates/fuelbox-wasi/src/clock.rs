//! The guest's clock. It advances with the fuel that the guest uses and the sleeps that it asks for.
//!
//! Times are in nanoseconds. A `fuel` parameter is the fuel used so far in the current turn.

use serde::{Deserialize, Serialize};

use crate::errno::Errno;

/// The amount of fuel that advances the guest's clock by one nanosecond.
pub const FUEL_PER_NS: u64 = 4;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Clock {
    start_time: u64,
    /// The fuel used by earlier turns.
    earlier_fuel: u64,
    slept: u64,
}

impl Clock {
    pub(crate) const REALTIME: u32 = 0;
    pub(crate) const MONOTONIC: u32 = 1;
    const PROCESS_CPU: u32 = 2;
    const THREAD_CPU: u32 = 3;

    pub(crate) fn new(start_time: u64) -> Clock {
        Clock { start_time, earlier_fuel: 0, slept: 0 }
    }

    pub(crate) fn read(&self, id: u32, fuel: u64) -> Result<u64, Errno> {
        match id {
            Self::REALTIME => Ok(self.realtime(fuel)),
            Self::MONOTONIC => Ok(self.monotonic(fuel)),
            Self::PROCESS_CPU | Self::THREAD_CPU => Ok(self.cpu(fuel)),
            _ => Err(Errno::Inval),
        }
    }

    fn cpu(&self, fuel: u64) -> u64 {
        self.earlier_fuel.saturating_add(fuel) / FUEL_PER_NS
    }

    pub(crate) fn monotonic(&self, fuel: u64) -> u64 {
        self.cpu(fuel).saturating_add(self.slept)
    }

    pub(crate) fn realtime(&self, fuel: u64) -> u64 {
        self.start_time.saturating_add(self.monotonic(fuel))
    }

    /// Sets the time of day without changing the monotonic clock.
    pub(crate) fn set(&mut self, now: u64) {
        self.start_time = now.saturating_sub(self.monotonic(0));
    }

    pub(crate) fn sleep(&mut self, nanoseconds: u64) {
        self.slept = self.slept.saturating_add(nanoseconds);
    }

    pub(crate) fn end_turn(&mut self, fuel: u64) {
        self.earlier_fuel = self.earlier_fuel.saturating_add(fuel);
    }
}
