//! The part of the queue that one session may take. Its turns run one at a time, so a long line of them would keep
//! other clients out while workers are idle.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::api_error::{ApiError, ErrorType};

pub(crate) struct QueueShare(Arc<Semaphore>);

impl QueueShare {
    /// A share of one running request, and half of a queue of this length.
    pub(crate) fn new(queue_length: usize) -> Self {
        Self(Arc::new(Semaphore::new((1 + queue_length / 2).min(Semaphore::MAX_PERMITS))))
    }

    pub(crate) fn try_acquire(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        Arc::clone(&self.0).try_acquire_owned().map_err(|_| {
            let message = "this session's waiting turns take half of the queue; wait for some of them to end";
            ApiError::new(ErrorType::Busy, message)
        })
    }
}
