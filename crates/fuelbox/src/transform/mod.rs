//! Getting a guest onto this machine, once: fetching, patching, compiling and keeping it.

mod assemble;
pub(crate) mod bundle;
mod cache;
mod fetch;
mod optimise;
mod patch;
mod prepare;
mod progress;
mod trim;

pub(crate) use cache::Cache;
pub(crate) use fetch::{Wheel, fetch_wheel, wheel_member};
pub(crate) use prepare::{MAX_PAGES, Recipe, initial_memory, prepare};
pub use progress::Progress;
pub(crate) use progress::Reporter;
pub(crate) use trim::{BLOCK, trim};

use sha2::{Digest, Sha256};

/// SHA-256, in hex, of a list of parts. No two different lists give the same input to the hash.
pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(hasher.finalize())
}

/// SHA-256, in hex.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
