//! Bounds the memory or the disk space taken by the request and response bodies that the server buffers, however slow
//! its clients are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;

use crate::api_error::{ApiError, ErrorType};

#[derive(Clone)]
pub(crate) struct BufferBudget {
    used_bytes: Arc<AtomicUsize>,
    max_bytes: usize,
}

/// A number of bytes that count against the budget until this is dropped.
pub(crate) struct BufferCharge {
    used_bytes: Arc<AtomicUsize>,
    bytes: usize,
}

/// A charge that lasts until its last owner is dropped.
pub(crate) type SharedCharge = Arc<Mutex<BufferCharge>>;

impl BufferBudget {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { used_bytes: Arc::default(), max_bytes }
    }

    pub(crate) fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    pub(crate) fn free_bytes(&self) -> usize {
        self.max_bytes.saturating_sub(self.used_bytes())
    }

    /// Fails while the budget is exceeded. Charging never fails, so call this before taking on more work.
    pub(crate) fn check(&self) -> Result<(), ApiError> {
        if self.used_bytes() > self.max_bytes {
            let message = "too many large requests and answers are under way; try again";
            return Err(ApiError::new(ErrorType::Busy, message));
        }
        Ok(())
    }

    pub(crate) fn charge(&self, bytes: usize) -> BufferCharge {
        let mut charge = BufferCharge { used_bytes: Arc::clone(&self.used_bytes), bytes: 0 };
        charge.add(bytes);
        charge
    }

    /// Wraps a response body so that it counts against the budget until it has been written to the client.
    pub(crate) fn charge_response(&self, body: Vec<u8>) -> Bytes {
        Bytes::from_owner(ChargedBody { _charge: self.charge(body.len()), body })
    }
}

impl BufferCharge {
    pub(crate) fn add(&mut self, bytes: usize) {
        self.used_bytes.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }

    pub(crate) fn remove(&mut self, bytes: usize) {
        let bytes = bytes.min(self.bytes);
        self.used_bytes.fetch_sub(bytes, Relaxed);
        self.bytes -= bytes;
    }
}

impl Drop for BufferCharge {
    fn drop(&mut self) {
        self.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

struct ChargedBody {
    body: Vec<u8>,
    _charge: BufferCharge,
}

impl AsRef<[u8]> for ChargedBody {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_refused_until_the_answers_are_gone() {
        let budget = BufferBudget::new(100);
        let first = budget.charge_response(vec![0; 60]);
        let second = budget.charge_response(vec![0; 60]);
        assert_eq!(budget.check().unwrap_err().engine_error.kind, ErrorType::Busy);
        let unsent = first.slice(50..);
        drop((first, second));
        assert_eq!((budget.used_bytes(), budget.check().is_ok()), (60, true));
        drop(unsent);
        assert_eq!(budget.used_bytes(), 0);
    }
}
