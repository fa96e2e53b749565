//! The guest's one source of randomness.

use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::fuel::Meter;
use crate::{Stop, prices};

#[derive(Clone)]
pub(crate) struct Random(ChaCha12Rng);

impl Random {
    pub(crate) fn new(seed: u64) -> Random {
        Random(ChaCha12Rng::seed_from_u64(seed))
    }

    pub(crate) fn fill(&mut self, buffer: &mut [u8], meter: &mut Meter) -> Result<(), Stop> {
        meter.charge_each(prices::RANDOM_BYTE, buffer.len())?;
        self.0.fill_bytes(buffer);
        Ok(())
    }
}
