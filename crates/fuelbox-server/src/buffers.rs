//! A bound on the requests and answers that the server holds for its clients, however slow they are.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::Bytes;

use crate::refusal::{Kind, Refusal};

#[derive(Clone)]
pub(crate) struct Buffers {
    held: Arc<AtomicUsize>,
    most: usize,
}

/// Bytes that count until it is dropped.
pub(crate) struct Charge {
    held: Arc<AtomicUsize>,
    bytes: usize,
}

impl Buffers {
    pub(crate) fn new(most: usize) -> Self {
        Self { held: Arc::default(), most }
    }

    pub(crate) fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    /// Refuses more work while too much is held.
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        if self.held() > self.most {
            return Err(Kind::Busy.because("too many large requests and answers are under way; try again"));
        }
        Ok(())
    }

    pub(crate) fn charge(&self, bytes: usize) -> Charge {
        let mut charge = Charge { held: Arc::clone(&self.held), bytes: 0 };
        charge.add(bytes);
        charge
    }

    /// An answer that counts until it has been written to its client.
    pub(crate) fn hold(&self, answer: Vec<u8>) -> Bytes {
        Bytes::from_owner(Held { _charge: self.charge(answer.len()), answer })
    }
}

impl Charge {
    pub(crate) fn add(&mut self, bytes: usize) {
        self.held.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.held.fetch_sub(self.bytes, Relaxed);
    }
}

struct Held {
    answer: Vec<u8>,
    _charge: Charge,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_refused_until_the_answers_are_gone() {
        let buffers = Buffers::new(100);
        let (first, second) = (buffers.hold(vec![0; 60]), buffers.hold(vec![0; 60]));
        assert_eq!(buffers.check().unwrap_err().engine_error.kind, Kind::Busy);
        let unsent = first.slice(50..);
        drop((first, second));
        assert_eq!((buffers.held(), buffers.check().is_ok()), (60, true));
        drop(unsent);
        assert_eq!(buffers.held(), 0);
    }
}
