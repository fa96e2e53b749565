//! Charging fuel for the work that calls do.

use crate::{Stop, Watch};

/// The fuel of one execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fuel {
    /// The fuel that the execution has used so far. Calls add to it.
    pub used: u64,
    /// The most fuel that the execution may use.
    pub limit: u64,
}

impl Fuel {
    /// Adds `amount` to the fuel used. If that passes the limit, `used` is set to the limit and the program
    /// must stop.
    pub fn charge(&mut self, amount: u64) -> Result<(), Stop> {
        let used = self.used.saturating_add(amount);
        self.used = used.min(self.limit);
        if used > self.limit { Err(Stop::Fuel) } else { Ok(()) }
    }
}

/// Charges one call for its work, and checks the deadline and cancellation at intervals while doing so.
pub(crate) struct Meter<'a> {
    pub(crate) fuel: Fuel,
    pub(crate) watch: &'a Watch,
    /// The guest's time of day when the call began. File timestamps are set from it.
    pub(crate) now: u64,
    /// Whether the work is for a guest, which pays for it, and not for the embedder.
    pub(crate) for_guest: bool,
    /// The fuel charged since the deadline and cancellation were last checked.
    since_check: u64,
}

impl<'a> Meter<'a> {
    const CHECK_INTERVAL: u64 = 1 << 15;

    pub(crate) fn new(fuel: Fuel, watch: &'a Watch, now: u64) -> Self {
        Meter { fuel, watch, now, for_guest: true, since_check: 0 }
    }

    /// Creates a meter without limits, for work that the embedder asks for.
    pub(crate) fn unmetered(now: u64) -> Meter<'static> {
        Meter { for_guest: false, ..Meter::new(Fuel { used: 0, limit: u64::MAX }, Watch::unlimited(), now) }
    }

    pub(crate) fn charge(&mut self, amount: u64) -> Result<(), Stop> {
        self.fuel.charge(amount)?;
        self.since_check = self.since_check.saturating_add(amount);
        if self.since_check >= Self::CHECK_INTERVAL {
            self.since_check = 0;
            self.watch.check()?;
        }
        Ok(())
    }

    pub(crate) fn charge_each(&mut self, price: u64, count: usize) -> Result<(), Stop> {
        self.charge(price.saturating_mul(count as u64))
    }
}
