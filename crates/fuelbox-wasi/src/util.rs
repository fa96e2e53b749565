//! Small helpers that several modules share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex and ignores poisoning. Use it only for data that stays valid if a thread panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Copies as much of `source`, from `offset` on, as fits in `buffer`. Returns the number of bytes copied.
pub(crate) fn copy_from(source: &[u8], offset: u64, buffer: &mut [u8]) -> usize {
    let rest = &source[offset.min(source.len() as u64) as usize..];
    let count = rest.len().min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}
