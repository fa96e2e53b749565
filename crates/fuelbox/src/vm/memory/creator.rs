//! Hands our address space to wasmtime as linear memories.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

use super::os::Region;

/// A region whose first `len` bytes are accessible.
pub(super) struct Mapping {
    pub(super) region: Region,
    capacity: usize,
    len: AtomicUsize,
    /// The most that `len` has been since the image was last mapped.
    used: AtomicUsize,
}

impl Mapping {
    pub(super) fn reserve(capacity: usize, guard: usize) -> io::Result<Self> {
        let region = Region::reserve(capacity + guard)?;
        Ok(Self { region, capacity, len: AtomicUsize::new(0), used: AtomicUsize::new(0) })
    }

    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub(super) fn grow(&self, len: usize) -> io::Result<()> {
        if len > self.capacity || len < self.len() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.used.fetch_max(len, Relaxed);
        self.region.open(self.len()..len)?;
        self.len.store(len, Relaxed);
        Ok(())
    }

    /// Goes back to `len` bytes. The caller has zeroed the rest.
    pub(super) fn shrink(&self, len: usize) -> io::Result<()> {
        self.region.close(len..self.len.swap(len, Relaxed))
    }

    /// # Safety
    /// Nothing may be using the mapping's bytes.
    pub(super) unsafe fn map(&self, file: &File, len: usize) -> io::Result<()> {
        self.len.store(0, Relaxed);
        // SAFETY: passed on to the caller.
        unsafe { self.region.map(file, len, self.used.fetch_max(len, Relaxed))? };
        self.used.store(len, Relaxed);
        self.len.store(len, Relaxed);
        Ok(())
    }
}

thread_local! {
    /// wasmtime does not say which store a memory is for, but it asks on the thread that instantiates.
    static LENT: RefCell<Option<Arc<Mapping>>> = const { RefCell::new(None) };
}

/// Runs `instantiate`, and makes `mapping` the memory of the instance that it creates.
pub(super) fn lend<T>(mapping: &Arc<Mapping>, instantiate: impl FnOnce() -> T) -> T {
    LENT.set(Some(Arc::clone(mapping)));
    let result = instantiate();
    LENT.set(None);
    result
}

/// The error of a memory that could not be made. wasmtime takes only text from a `MemoryCreator`.
pub(crate) const OUT_OF_ADDRESS_SPACE: &str = "no address space is left for a linear memory";

/// Makes every memory of an engine. A guest's own is the slot that has been lent, and any other, such as the heap that
/// holds exceptions, is a new mapping.
pub(crate) struct SlotMemoryCreator;

// SAFETY: each memory has the reservation and the guard that wasmtime asks for, and never moves. A slot is not
// zeroed, which only the guest can tell.
unsafe impl MemoryCreator for SlotMemoryCreator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let capacity = reserved.unwrap_or(0).max(minimum);
        let fits = |mapping: &mut Arc<Mapping>| {
            (1..=mapping.len()).contains(&minimum) && capacity <= mapping.capacity && guard <= super::GUARD
        };
        let mapping = match LENT.with_borrow_mut(|lent| lent.take_if(fits)) {
            Some(mapping) => mapping,
            None => {
                let mapping = Mapping::reserve(capacity, guard).map_err(|_| OUT_OF_ADDRESS_SPACE)?;
                mapping.grow(minimum).map_err(|_| OUT_OF_ADDRESS_SPACE)?;
                Arc::new(mapping)
            }
        };
        Ok(Box::new(WasmtimeMemory(mapping)))
    }
}

struct WasmtimeMemory(Arc<Mapping>);

// SAFETY: the mapping lives as long as this view. Its length can change behind an instance's back, by a reset or
// through another thread's instance; `store::resume` brings the instance up to date before it runs again.
unsafe impl LinearMemory for WasmtimeMemory {
    fn byte_size(&self) -> usize {
        self.0.len()
    }

    fn byte_capacity(&self) -> usize {
        self.0.capacity
    }

    fn grow_to(&mut self, len: usize) -> wasmtime::Result<()> {
        Ok(self.0.grow(len)?)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.region.base()
    }
}
