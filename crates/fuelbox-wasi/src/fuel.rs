//! Counting the work that calls do.

use crate::{Stop, Watch};

/// The fuel of one execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fuel {
    /// What the execution has used so far. Calls add to it.
    pub used: u64,
    /// The most that it may use.
    pub limit: u64,
}

impl Fuel {
    /// Uses `amount`. Past the limit, `used` becomes the limit and the program must stop.
    pub fn charge(&mut self, amount: u64) -> Result<(), Stop> {
        let used = self.used.saturating_add(amount);
        self.used = used.min(self.limit);
        if used > self.limit { Err(Stop::Fuel) } else { Ok(()) }
    }
}

/// Charges one call for its work, and looks at the watch every so often as it does.
pub(crate) struct Meter<'a> {
    pub(crate) fuel: Fuel,
    pub(crate) watch: &'a Watch,
    /// The guest's time of day when the call began, for the times of files.
    pub(crate) now: u64,
    unwatched: u64,
}

impl<'a> Meter<'a> {
    const WATCH_EVERY: u64 = 1 << 15;

    pub(crate) fn new(fuel: Fuel, watch: &'a Watch, now: u64) -> Self {
        Meter { fuel, watch, now, unwatched: 0 }
    }

    /// For work that the embedder asks for, which no limit counts.
    pub(crate) fn free(now: u64) -> Meter<'static> {
        Meter::new(Fuel { used: 0, limit: u64::MAX }, Watch::endless(), now)
    }

    pub(crate) fn charge(&mut self, amount: u64) -> Result<(), Stop> {
        self.fuel.charge(amount)?;
        self.unwatched = self.unwatched.saturating_add(amount);
        if self.unwatched >= Self::WATCH_EVERY {
            self.unwatched = 0;
            self.watch.check()?;
        }
        Ok(())
    }

    pub(crate) fn charge_each(&mut self, price: u64, count: usize) -> Result<(), Stop> {
        self.charge(price.saturating_mul(count as u64))
    }
}
