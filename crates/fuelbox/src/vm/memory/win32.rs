//! The Windows calls that take and give back address space, with placeholders or without.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{io, mem, ptr};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_COPY, MEM_COMMIT, MEM_DECOMMIT, MEM_PRESERVE_PLACEHOLDER, MEM_RELEASE,
    MEM_REPLACE_PLACEHOLDER, MEM_RESERVE, MEM_RESERVE_PLACEHOLDER, MEMORY_BASIC_INFORMATION,
    MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFileEx, PAGE_NOACCESS, PAGE_READWRITE, PAGE_WRITECOPY,
    UnmapViewOfFile, UnmapViewOfFileEx, VirtualAlloc, VirtualFree, VirtualQuery,
};
use windows_sys::Win32::System::SystemServices::{MEM_COALESCE_PLACEHOLDERS, MEM_TOP_DOWN};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

/// Addresses. One that starts at zero asks the system to choose.
pub(super) type Span = Range<usize>;

fn start(span: &Span) -> *mut c_void {
    ptr::with_exposed_provenance_mut(span.start)
}

fn view(span: &Span) -> MEMORY_MAPPED_VIEW_ADDRESS {
    MEMORY_MAPPED_VIEW_ADDRESS { Value: start(span) }
}

fn placed(address: *mut c_void) -> io::Result<usize> {
    if address.is_null() { Err(io::Error::last_os_error()) } else { Ok(address.expose_provenance()) }
}

fn done(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// What copy-on-write views are made of.
pub(super) struct Section(OwnedHandle);

impl Section {
    /// The whole of a file.
    pub(super) fn of(file: &File) -> io::Result<Self> {
        Self::create(file.as_raw_handle(), PAGE_WRITECOPY, 0)
    }

    pub(super) fn zeros(len: u32) -> io::Result<Self> {
        Self::create(INVALID_HANDLE_VALUE, PAGE_READWRITE, len)
    }

    fn create(file: HANDLE, protection: u32, len: u32) -> io::Result<Self> {
        // SAFETY: the pointers may be null, and a handle that comes back is new.
        unsafe {
            let handle = CreateFileMappingW(file, ptr::null(), protection, 0, len, ptr::null());
            placed(handle).map(|_| Self(OwnedHandle::from_raw_handle(handle)))
        }
    }
}

/// Reserves free addresses. If the system chooses, it takes the highest, far from where heaps and stacks go.
pub(super) fn reserve(span: &Span) -> io::Result<usize> {
    // SAFETY: this fails if any of the span is in use.
    placed(unsafe { VirtualAlloc(start(span), span.len(), MEM_RESERVE | MEM_TOP_DOWN, PAGE_NOACCESS) })
}

/// Maps a section, copy-on-write, at free addresses.
pub(super) fn map(section: &Section, span: &Span) -> io::Result<usize> {
    let section = section.0.as_raw_handle();
    // SAFETY: this fails if any of the span is in use.
    placed(unsafe { MapViewOfFileEx(section, FILE_MAP_COPY, 0, 0, span.len(), start(span)) }.Value)
}

/// # Safety
/// The span must be a view of the caller's, which nothing uses.
pub(super) unsafe fn unmap(span: &Span) -> io::Result<()> {
    // SAFETY: passed on to the caller.
    done(unsafe { UnmapViewOfFile(view(span)) })
}

/// # Safety
/// The span must be a reservation or a placeholder of the caller's, which nothing uses.
pub(super) unsafe fn release(span: &Span) -> io::Result<()> {
    // SAFETY: passed on to the caller.
    done(unsafe { VirtualFree(start(span), 0, MEM_RELEASE) })
}

/// Makes a span accessible, or drops its pages.
///
/// # Safety
/// The span must lie in a reservation of the caller's, and nothing may use it.
pub(super) unsafe fn commit(span: &Span, accessible: bool) -> io::Result<()> {
    // SAFETY: passed on to the caller. The span is not empty, which would mean the whole reservation.
    unsafe {
        match accessible {
            _ if span.is_empty() => Ok(()),
            true => placed(VirtualAlloc(start(span), span.len(), MEM_COMMIT, PAGE_READWRITE)).map(drop),
            false => done(VirtualFree(start(span), span.len(), MEM_DECOMMIT)),
        }
    }
}

/// The parts of a view that are no longer marked copy-on-write. Unlike the working set, the mark outlasts paging.
pub(super) fn written(span: &Span) -> Option<Vec<Span>> {
    let (mut rest, mut parts) = (span.clone(), Vec::new());
    while !rest.is_empty() {
        let mut found = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: it writes only to `found`, and at most that many bytes.
        if unsafe { VirtualQuery(start(&rest), &raw mut found, size_of_val(&found)) } == 0 {
            return None;
        }
        let end = rest.end.min(rest.start + found.RegionSize);
        if found.Protect != PAGE_WRITECOPY {
            parts.push(rest.start..end);
        }
        rest.start = end;
    }
    Some(parts)
}

type VirtualAlloc2 =
    unsafe extern "system" fn(HANDLE, *mut c_void, usize, u32, u32, *mut c_void, u32) -> *mut c_void;
type MapViewOfFile3 = unsafe extern "system" fn(
    HANDLE,
    HANDLE,
    *mut c_void,
    u64,
    usize,
    u32,
    u32,
    *mut c_void,
    u32,
) -> *mut c_void;

/// The calls that keep addresses ours while what is at them changes. Windows has them since 10, version 1803.
///
/// Every `unsafe` method needs a span that is the caller's, of the kind that it names, and that nothing uses.
#[derive(Clone, Copy)]
pub(super) struct Placeholders {
    allocate: VirtualAlloc2,
    map: MapViewOfFile3,
}

impl Placeholders {
    /// Looks them up by name, since a program that links to them does not start where they are missing.
    pub(super) fn find() -> Option<Self> {
        // SAFETY: every process has this library for its whole life, and the types are the documented ones.
        unsafe {
            let library = GetModuleHandleA(c"kernelbase.dll".as_ptr().cast());
            let find = |name: &CStr| Some(GetProcAddress(library, name.as_ptr().cast())? as *const ());
            Some(Self {
                allocate: mem::transmute::<*const (), VirtualAlloc2>(find(c"VirtualAlloc2")?),
                map: mem::transmute::<*const (), MapViewOfFile3>(find(c"MapViewOfFile3")?),
            })
        }
    }

    /// A new placeholder, wherever there is room.
    pub(super) fn hold(self, len: usize) -> io::Result<usize> {
        // SAFETY: the system chooses the address, so nothing is replaced.
        unsafe { self.allocate(&(0..len), MEM_RESERVE_PLACEHOLDER) }
    }

    /// Turns a placeholder into a reservation.
    pub(super) unsafe fn reserve(self, span: &Span) -> io::Result<usize> {
        // SAFETY: passed on to the caller.
        unsafe { self.allocate(span, MEM_REPLACE_PLACEHOLDER) }
    }

    unsafe fn allocate(self, span: &Span, how: u32) -> io::Result<usize> {
        let (how, none) = (MEM_RESERVE | how, ptr::null_mut());
        // SAFETY: passed on to the caller.
        placed(unsafe {
            (self.allocate)(GetCurrentProcess(), start(span), span.len(), how, PAGE_NOACCESS, none, 0)
        })
    }

    /// Turns a placeholder into a copy-on-write view.
    pub(super) unsafe fn map(self, section: &Section, span: &Span) -> io::Result<usize> {
        let (section, how, none) = (section.0.as_raw_handle(), MEM_REPLACE_PLACEHOLDER, ptr::null_mut());
        // SAFETY: passed on to the caller.
        placed(unsafe {
            (self.map)(section, GetCurrentProcess(), start(span), 0, span.len(), how, PAGE_WRITECOPY, none, 0)
        })
    }

    /// Turns a view back into a placeholder.
    pub(super) unsafe fn unmap(self, span: &Span) -> io::Result<()> {
        // SAFETY: passed on to the caller.
        done(unsafe { UnmapViewOfFileEx(view(span), MEM_PRESERVE_PLACEHOLDER) })
    }

    /// Makes a placeholder of its own out of a whole reservation, or out of the start of a longer placeholder.
    pub(super) unsafe fn carve(self, span: &Span) -> io::Result<()> {
        // SAFETY: passed on to the caller.
        done(unsafe { VirtualFree(start(span), span.len(), MEM_RELEASE | MEM_PRESERVE_PLACEHOLDER) })
    }

    /// Makes one placeholder out of several that touch.
    pub(super) unsafe fn join(self, span: &Span) -> io::Result<()> {
        // SAFETY: passed on to the caller.
        done(unsafe { VirtualFree(start(span), span.len(), MEM_RELEASE | MEM_COALESCE_PLACEHOLDERS) })
    }
}
