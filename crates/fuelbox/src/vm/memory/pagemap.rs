//! Asks Linux (6.7 and later) which pages of a private mapping have been written.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// `_IOWR('f', 16, struct pm_scan_arg)`
const PAGEMAP_SCAN: u32 = 0xc060_6610;
const FILE: u64 = 1 << 2;
const PRESENT: u64 = 1 << 3;
const SWAPPED: u64 = 1 << 4;
const ZERO_PAGE: u64 = 1 << 5;

#[repr(C)]
#[derive(Default)]
struct Scan {
    size: u64,
    flags: u64,
    start: u64,
    end: u64,
    walk_end: u64,
    vec: u64,
    vec_len: u64,
    max_pages: u64,
    category_inverted: u64,
    category_mask: u64,
    category_anyof_mask: u64,
    return_mask: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Found {
    start: u64,
    end: u64,
    categories: u64,
}

thread_local! {
    /// `/proc/self/pagemap` describes the process that opened it, so it is opened again after a fork.
    static PAGEMAP: RefCell<Option<(u64, Option<File>)>> = const { RefCell::new(None) };
}

/// The ranges, relative to `base`, whose pages belong to neither the file nor the shared zero page.
/// Swapped pages are among them.
pub(super) fn private_pages(base: usize, len: usize) -> Option<Vec<Range<usize>>> {
    PAGEMAP.with_borrow_mut(|cached| {
        let generation = fuelbox_fork::generation();
        cached.take_if(|(opened, _)| *opened != generation);
        let (_, file) = cached.get_or_insert_with(|| (generation, File::open("/proc/self/pagemap").ok()));
        scan(file.as_ref()?, base, len)
    })
}

fn scan(pagemap: &File, base: usize, len: usize) -> Option<Vec<Range<usize>>> {
    let mut found = [Found::default(); 256];
    let mut ranges = Vec::new();
    let (mut start, end) = (base as u64, (base + len) as u64);
    while start < end {
        let mut scan = Scan {
            size: size_of::<Scan>() as u64,
            start,
            end,
            vec: found.as_mut_ptr() as u64,
            vec_len: found.len() as u64,
            category_inverted: FILE | ZERO_PAGE,
            category_mask: FILE | ZERO_PAGE,
            category_anyof_mask: PRESENT | SWAPPED,
            ..Scan::default()
        };
        // SAFETY: `scan` has the kernel's layout, and `vec` points to `vec_len` entries that it may fill.
        let count = unsafe { libc::ioctl(pagemap.as_raw_fd(), PAGEMAP_SCAN as _, &raw mut scan) };
        let filled = found.get(..usize::try_from(count).ok()?)?;
        ranges.extend(filled.iter().map(|run| run.start as usize - base..run.end as usize - base));
        if scan.walk_end <= start {
            return None;
        }
        start = scan.walk_end;
    }
    Some(ranges)
}
