//! Reserving, mapping and protecting address space on Unix.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
const UNBACKED: MapFlags = MapFlags::PRIVATE.union(MapFlags::NORESERVE);
#[cfg(target_os = "linux")]
const MAX_POPULATED: usize = 256 << 10;
#[cfg(target_os = "linux")]
const MIN_HUGE: usize = 4 << 20;

/// A stretch of address space that stays where it is. Nothing in it is accessible at first.
pub(super) struct Region {
    base: NonNull<u8>,
    reserved: usize,
}

// SAFETY: a region is only an address range; its users rule who may touch it.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    pub(super) fn reserve(reserved: usize) -> io::Result<Self> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let base = unsafe { mm::mmap_anonymous(ptr::null_mut(), reserved, ProtFlags::empty(), UNBACKED)? };
        Ok(Self { base: NonNull::new(base.cast()).ok_or(io::ErrorKind::OutOfMemory)?, reserved })
    }

    pub(super) fn base(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// Forgets the first `used` bytes, and maps the first `len` of `file` in their place, copy-on-write.
    ///
    /// # Safety
    /// Nothing may be using the region's bytes.
    pub(super) unsafe fn map(&self, file: &File, len: usize, used: usize) -> io::Result<()> {
        assert!(len.max(used) <= self.reserved);
        let base = self.base();
        // SAFETY: both ranges lie inside this region, and the caller is not using them.
        unsafe {
            if used > len {
                let (tail, flags) = (base.add(len).cast(), UNBACKED | MapFlags::FIXED);
                mm::mmap_anonymous(tail, used - len, ProtFlags::empty(), flags)?;
            }
            mm::mmap(base.cast(), len, READ_WRITE, UNBACKED | MapFlags::FIXED, file, 0)?;
        }
        Ok(())
    }

    /// Makes a range above the mapped file accessible. It reads as zeros.
    pub(super) fn open(&self, range: Range<usize>) -> io::Result<()> {
        self.protect(range.clone(), MprotectFlags::READ | MprotectFlags::WRITE)?;
        #[cfg(target_os = "linux")]
        self.save_page_faults(range);
        Ok(())
    }

    /// An allocator grows by a little when it is about to fill that, and by much for a large array, which it may not.
    /// So small ranges get their pages in one call, and large ones get huge pages where they are touched.
    #[cfg(target_os = "linux")]
    fn save_page_faults(&self, range: Range<usize>) {
        let advice = match range.len() {
            1..=MAX_POPULATED => mm::Advice::LinuxPopulateWrite,
            MIN_HUGE.. => mm::Advice::LinuxHugepage,
            _ => return,
        };
        // SAFETY: the range lies inside this region, and neither advice changes a byte. An older kernel refuses it.
        let _ = unsafe { mm::madvise(self.base().add(range.start).cast(), range.len(), advice) };
    }

    /// Makes an opened range inaccessible again, keeping its pages. The caller has zeroed them.
    pub(super) fn close(&self, range: Range<usize>) -> io::Result<()> {
        self.protect(range, MprotectFlags::empty())
    }

    fn protect(&self, range: Range<usize>, flags: MprotectFlags) -> io::Result<()> {
        assert!(range.end <= self.reserved);
        if !range.is_empty() {
            // SAFETY: the range lies inside this region, above the length that any slice of it has.
            unsafe { mm::mprotect(self.base().add(range.start).cast(), range.len(), flags)? };
        }
        Ok(())
    }

    /// The ranges of the first `len` bytes that hold pages of their own, if the system can tell.
    pub(super) fn private_pages(&self, len: usize) -> Option<Vec<Range<usize>>> {
        #[cfg(target_os = "linux")]
        return super::pagemap::private_pages(self.base() as usize, len);
        #[cfg(not(target_os = "linux"))]
        {
            let _ = len;
            None
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the region is ours, and its last user is gone.
        let _ = unsafe { mm::munmap(self.base().cast(), self.reserved) };
    }
}
