//! A program that waits for a tool may wait for minutes, so it lends its place among the running jobs to another.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::JobQueue;

/// While it lasts, the queue has one more worker. The program's memory stays reserved, which bounds how many there are.
pub(crate) struct Loan(Arc<JobQueue>);

thread_local! {
    /// On a worker's thread: its queue, and the loan that its job has made.
    static WORKER: RefCell<(Weak<JobQueue>, Weak<Loan>)> = RefCell::default();
}

pub(super) fn enter_worker(queue: &Arc<JobQueue>) {
    WORKER.set((Arc::downgrade(queue), Weak::new()));
}

impl Loan {
    /// Lends the place of the job that runs on this thread, until every result of this function is dropped.
    pub(crate) fn of_this_job() -> Option<Arc<Self>> {
        WORKER.with_borrow_mut(|(queue, made)| {
            made.upgrade().or_else(|| {
                let queue = queue.upgrade()?;
                queue.add_worker().ok()?;
                let loan = Arc::new(Self(queue));
                *made = Arc::downgrade(&loan);
                Some(loan)
            })
        })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.remove_worker();
    }
}
