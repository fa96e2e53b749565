//! A parallel map that keeps the order of its input, in bounded memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use crate::sandbox::lock;

/// How many bytes of results may wait for an earlier one before the workers pause.
const MAX_WAITING: usize = 32 << 20;

struct Results<U, E> {
    next: u64,
    waiting: BTreeMap<u64, (U, usize)>,
    weight: usize,
    emit: E,
    failure: Option<io::Error>,
    stopped: bool,
}

/// Calls `work` for each item on `jobs` threads, this one among them, and `emit` for each result in order.
/// `work` also gives a result's weight in bytes.
pub(super) fn map<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    jobs: usize,
    work: impl Fn(T) -> (U, usize) + Sync,
    emit: impl FnMut(U) -> io::Result<()> + Send,
) -> io::Result<()> {
    let items = Mutex::new(items.zip(0u64..));
    let results =
        Results { next: 0, waiting: BTreeMap::new(), weight: 0, emit, failure: None, stopped: false };
    let (results, drained) = (Mutex::new(results), Condvar::new());

    let worker = || {
        let _unstick = OnPanic(|| {
            lock(&results).stopped = true;
            drained.notify_all();
        });
        // The lock on the items is let go before the work begins.
        while let Some((item, index)) = { || lock(&items).next() }() {
            let (result, weight) = work(item);
            let mut results = lock(&results);
            let was_full = results.weight > MAX_WAITING;
            results.put(index, result, weight);
            if was_full {
                drained.notify_all();
            }
            let results =
                drained.wait_while(results, |results| results.weight > MAX_WAITING && !results.stopped);
            if results.unwrap_or_else(PoisonError::into_inner).stopped {
                return;
            }
        }
    };
    thread::scope(|scope| {
        // If the system has no more threads to give, fewer do the work.
        for _ in 1..jobs {
            if thread::Builder::new().name("fuelbox-batch".to_owned()).spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        worker();
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner).failure.map_or(Ok(()), Err)
}

impl<U, E: FnMut(U) -> io::Result<()>> Results<U, E> {
    fn put(&mut self, index: u64, result: U, weight: usize) {
        self.waiting.insert(index, (result, weight));
        self.weight += weight;
        while !self.stopped
            && let Some((result, weight)) = self.waiting.remove(&self.next)
        {
            (self.next, self.weight) = (self.next + 1, self.weight - weight);
            self.failure = (self.emit)(result).err();
            self.stopped = self.failure.is_some();
        }
    }
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0();
        }
    }
}
