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

    /// Returns the generator's key and its position in the stream, for saving.
    pub(crate) fn state(&self) -> ([u8; 32], u128) {
        (self.0.get_seed(), self.0.get_word_pos())
    }

    pub(crate) fn restore(seed: [u8; 32], position: u128) -> Random {
        let mut generator = ChaCha12Rng::from_seed(seed);
        generator.set_word_pos(position);
        Random(generator)
    }

    pub(crate) fn fill(&mut self, buffer: &mut [u8], meter: &mut Meter) -> Result<(), Stop> {
        meter.charge_each(prices::RANDOM_BYTE, buffer.len())?;
        self.0.fill_bytes(buffer);
        Ok(())
    }
}
