//! Reserving, mapping and protecting address space on Windows.
//!
//! A view cannot be mapped over a reservation, so a region is two allocations: the view of the image, and a
//! reservation for the rest. While one is replaced, a placeholder keeps its addresses ours. Without placeholders
//! (Wine 8, Windows before 2018) they are free for a moment. If another thread takes them then, or anything else
//! fails, the region refuses every later call, and gives back only what is still its own.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::WASM_PAGE;
use super::win32::{self, Placeholders, Section, Span};

/// Without placeholders, this is held while addresses are taken or left free, so that regions never race each other.
static PLACING: Mutex<()> = Mutex::new(());

/// What this system can do. Wine has calls that it does not implement, so each is tried and not merely looked up.
struct Abilities {
    placeholders: Option<Placeholders>,
    marks_written_pages: bool,
}

static ABILITIES: LazyLock<Abilities> = LazyLock::new(|| {
    let held = Placeholders::find().and_then(|calls| Some((calls, rehearse(Some(calls)).ok()?)));
    let marks = held.map_or_else(|| rehearse(None).unwrap_or(false), |(_, marks)| marks);
    tracing::debug!(placeholders = held.is_some(), marks_written_pages = marks, "memory on Windows");
    Abilities { placeholders: held.map(|(calls, _)| calls), marks_written_pages: marks }
});

/// Takes a small region through every change. Returns whether a page that was written, and no other, shows as such.
fn rehearse(placeholders: Option<Placeholders>) -> io::Result<bool> {
    let (region, section) =
        (Region::new(4 * WASM_PAGE, placeholders)?, Section::zeros(2 * WASM_PAGE as u32)?);
    let base = region.base;
    // SAFETY: nothing else knows the region, and the byte lies in the view that was just mapped.
    unsafe {
        for pages in [1, 2, 2] {
            region.show(&section, pages * WASM_PAGE, 3 * WASM_PAGE)?;
        }
        region.base().add(WASM_PAGE).write_volatile(1);
    }
    let page = base + WASM_PAGE..base + WASM_PAGE + (4 << 10);
    Ok(win32::written(&(base..base + 2 * WASM_PAGE)).is_some_and(|parts| parts == [page]))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What we have at some addresses.
#[derive(Clone, Copy, PartialEq)]
enum Holding {
    Nothing,
    Placeholder,
    Reservation,
    View,
}

struct Piece {
    span: Span,
    holding: Holding,
}

impl Piece {
    /// Leaves a placeholder, or without placeholders nothing.
    unsafe fn vacate(&mut self, placeholders: Option<Placeholders>) -> io::Result<()> {
        // SAFETY: the piece is what `holding` says, and the caller is not using it.
        unsafe {
            match (self.holding, placeholders) {
                (Holding::Nothing, _) => return Ok(()),
                (Holding::Placeholder, Some(_)) => {}
                (Holding::View, Some(calls)) => calls.unmap(&self.span)?,
                (Holding::Reservation, Some(calls)) => calls.carve(&self.span)?,
                (Holding::View, None) => win32::unmap(&self.span)?,
                (Holding::Placeholder | Holding::Reservation, None) => win32::release(&self.span)?,
            }
        }
        self.holding = placeholders.map_or(Holding::Nothing, |_| Holding::Placeholder);
        Ok(())
    }

    /// Puts a view of `section`, or else a reservation, in a piece that is vacant.
    unsafe fn fill(
        &mut self,
        section: Option<&Section>,
        placeholders: Option<Placeholders>,
    ) -> io::Result<()> {
        // SAFETY: with placeholders, a vacant piece is one.
        unsafe {
            match (section, placeholders) {
                (Some(section), Some(calls)) => calls.map(section, &self.span)?,
                (None, Some(calls)) => calls.reserve(&self.span)?,
                (Some(section), None) => win32::map(section, &self.span)?,
                (None, None) => win32::reserve(&self.span)?,
            }
        };
        self.holding = section.map_or(Holding::Reservation, |_| Holding::View);
        Ok(())
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        // SAFETY: its region's last user is gone.
        let _ = unsafe { self.vacate(None) };
    }
}

struct Layout {
    /// Empty until an image is mapped.
    head: Piece,
    tail: Piece,
    broken: bool,
}

impl Layout {
    /// Makes the tail start at another address, and leaves the head vacant.
    unsafe fn divide(&mut self, at: usize, placeholders: Option<Placeholders>) -> io::Result<()> {
        let (head, tail) = (&mut self.head, &mut self.tail);
        let whole = head.span.start..tail.span.end;
        // SAFETY: the pieces are ours, the caller is not using them, and each change is noted as it succeeds.
        unsafe {
            head.vacate(placeholders)?;
            tail.vacate(placeholders)?;
            if let Some(calls) = placeholders {
                if head.holding == Holding::Placeholder {
                    calls.join(&whole)?;
                    (head.holding, tail.span.start) = (Holding::Nothing, whole.start);
                }
                calls.carve(&(whole.start..at))?;
                head.holding = Holding::Placeholder;
            }
            (head.span.end, tail.span.start) = (at, at);
            tail.fill(None, placeholders)
        }
    }
}

/// A stretch of address space that stays where it is. Nothing in it is accessible at first.
pub(super) struct Region {
    base: usize,
    placeholders: Option<Placeholders>,
    layout: Mutex<Layout>,
}

impl Region {
    pub(super) fn reserve(reserved: usize) -> io::Result<Self> {
        Self::new(reserved, ABILITIES.placeholders)
    }

    fn new(reserved: usize, placeholders: Option<Placeholders>) -> io::Result<Self> {
        let _placing = placeholders.is_none().then(|| lock(&PLACING));
        let (base, holding) = match placeholders {
            Some(calls) => (calls.hold(reserved)?, Holding::Placeholder),
            None => (win32::reserve(&(0..reserved))?, Holding::Reservation),
        };
        let mut tail = Piece { span: base..base + reserved, holding };
        if holding == Holding::Placeholder {
            // SAFETY: it is vacant.
            unsafe { tail.fill(None, placeholders)? };
        }
        let head = Piece { span: base..base, holding: Holding::Nothing };
        Ok(Self { base, placeholders, layout: Mutex::new(Layout { head, tail, broken: false }) })
    }

    pub(super) fn base(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.base)
    }

    fn layout(&self) -> io::Result<MutexGuard<'_, Layout>> {
        let layout = Some(lock(&self.layout)).filter(|layout| !layout.broken);
        layout.ok_or_else(|| io::Error::other("this sandbox lost its memory in an earlier failure"))
    }

    /// Forgets the first `used` bytes, and maps the first `len` of `file` in their place, copy-on-write.
    ///
    /// # Safety
    /// Nothing may be using the region's bytes.
    pub(super) unsafe fn map(&self, file: &File, len: usize, used: usize) -> io::Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.show(&Section::of(file)?, len, used) }
    }

    unsafe fn show(&self, section: &Section, len: usize, used: usize) -> io::Result<()> {
        let (mut layout, end) = (self.layout()?, self.base + len);
        assert!(len > 0 && end < layout.tail.span.end && self.base + used <= layout.tail.span.end);
        let _placing = self.placeholders.is_none().then(|| lock(&PLACING));
        layout.broken = true;
        // SAFETY: all of it lies inside this region, and the caller is not using it.
        unsafe {
            if layout.head.span.end == end {
                win32::commit(&(end..self.base + used), false)?;
                layout.head.vacate(self.placeholders)?;
            } else {
                layout.divide(end, self.placeholders)?;
            }
            layout.head.fill(Some(section), self.placeholders)?;
        }
        layout.broken = false;
        Ok(())
    }

    /// Makes a range above the mapped file accessible. It reads as zeros.
    pub(super) fn open(&self, range: Range<usize>) -> io::Result<()> {
        self.commit(range, true)
    }

    /// Makes an opened range inaccessible again.
    pub(super) fn close(&self, range: Range<usize>) -> io::Result<()> {
        self.commit(range, false)
    }

    fn commit(&self, range: Range<usize>, accessible: bool) -> io::Result<()> {
        let (layout, span) = (self.layout()?, self.base + range.start..self.base + range.end);
        if span.start < layout.tail.span.start || span.end > layout.tail.span.end {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the span lies in our reservation, above the length that any slice of the region has.
        unsafe { win32::commit(&span, accessible) }
    }

    /// The ranges of the first `len` bytes that may hold pages of their own, if the system can tell.
    pub(super) fn private_pages(&self, len: usize) -> Option<Vec<Range<usize>>> {
        if !ABILITIES.marks_written_pages {
            return None;
        }
        // Nothing above the view is marked copy-on-write, so all of that counts.
        let parts = win32::written(&(self.base..self.base + len))?;
        Some(parts.into_iter().map(|part| part.start - self.base..part.end - self.base).collect())
    }
}
