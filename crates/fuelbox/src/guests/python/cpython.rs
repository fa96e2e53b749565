//! Reads and writes CPython's own structures in a guest's memory. The guest may have put anything there.

use std::sync::LazyLock;

use super::manifest;
use crate::memory::words::{field, set_word, slice, word};

// Offsets in CPython 3.15 on wasm32.
const THREAD_BREAKER: u32 = 12;
const THREAD_FRAME: u32 = 56;
const THREAD_ASYNC_EXCEPTION: u32 = 104;
const FRAME_CODE: u32 = 0;
const FRAME_PREVIOUS: u32 = 4;
const FRAME_INSTRUCTION: u32 = 28;
const CODE_FIRST_LINE: u32 = 44;
const CODE_FILENAME: u32 = 80;
const CODE_LINE_TABLE: u32 = 92;
const CODE_INSTRUCTIONS: u32 = 128;
const OBJECT_LENGTH: u32 = 8;
const BYTES_DATA: u32 = 16;
const ASCII_DATA: u32 = 20;

// Bits of a thread's eval breaker.
const DROP_GIL: u32 = 1;
const SIGNALS_PENDING: u32 = 2;
const ASYNC_EXCEPTION: u32 = 8;

/// How far down a stack, and a line table, the search for a line goes.
const MAX_FRAMES: usize = 200_000;
const MAX_LINE_TABLE: u32 = 16 << 20;

/// The words that C keeps for each thread, and the guest has only once.
pub(super) type ThreadLocals = [u32; 4];

pub(super) struct Symbols {
    own_thread: u32,
    main_thread: u32,
    signals_tripped: u32,
    signal_flags: u32,
    system_exit: u32,
    pub(super) entry: u32,
    thread_locals: ThreadLocals,
}

pub(super) static SYMBOLS: LazyLock<Symbols> = LazyLock::new(|| {
    let symbol = |name| manifest().symbol(name);
    Symbols {
        own_thread: symbol("own_thread_state"),
        main_thread: symbol("main_thread_state"),
        signals_tripped: symbol("signals_tripped"),
        signal_flags: symbol("signal_flags"),
        system_exit: symbol("system_exit"),
        entry: symbol("entry"),
        thread_locals: ["thread_id", "own_thread_state", "thread_keys", "errno"].map(symbol),
    }
});

fn break_evaluation(memory: &mut [u8], thread: u32, reason: u32) {
    if thread != 0 {
        let reasons = field(memory, thread, THREAD_BREAKER) | reason;
        set_word(memory, thread.saturating_add(THREAD_BREAKER), reasons);
    }
}

pub(super) fn thread_locals(memory: &[u8]) -> ThreadLocals {
    SYMBOLS.thread_locals.map(|address| word(memory, address))
}

pub(super) fn set_thread_locals(memory: &mut [u8], values: ThreadLocals) {
    for (address, value) in SYMBOLS.thread_locals.into_iter().zip(values) {
        set_word(memory, address, value);
    }
}

pub(super) fn new_thread_locals(id: u32) -> ThreadLocals {
    [id, 0, 0, 0]
}

/// Asks the running thread to let another one run.
pub(super) fn request_yield(memory: &mut [u8]) {
    break_evaluation(memory, word(memory, SYMBOLS.own_thread), DROP_GIL);
}

/// Has the running thread raise `SystemExit` at its next chance.
pub(super) fn request_exit(memory: &mut [u8]) {
    let thread = word(memory, SYMBOLS.own_thread);
    if thread != 0 {
        set_word(memory, thread.saturating_add(THREAD_ASYNC_EXCEPTION), word(memory, SYMBOLS.system_exit));
        break_evaluation(memory, thread, ASYNC_EXCEPTION);
    }
}

/// Does what CPython's C signal handler does.
pub(super) fn trip_signal(memory: &mut [u8], signal: u32) {
    set_word(memory, SYMBOLS.signal_flags + 8 * signal, 1);
    set_word(memory, SYMBOLS.signals_tripped, 1);
    break_evaluation(memory, word(memory, SYMBOLS.main_thread), SIGNALS_PENDING);
}

pub(super) fn signal_is_pending(memory: &[u8]) -> bool {
    word(memory, SYMBOLS.signals_tripped) != 0
}

/// The innermost line of `file` on the running thread's stack, or else on the main thread's.
pub(super) fn current_line(memory: &[u8], file: &str) -> Option<u32> {
    let previous = |&frame: &u32| Some(field(memory, frame, FRAME_PREVIOUS));
    let frames = |thread| {
        let innermost = field(memory, word(memory, thread), THREAD_FRAME);
        std::iter::successors(Some(innermost), previous).take_while(|&frame| frame != 0).take(MAX_FRAMES)
    };
    let code_of = |frame| field(memory, frame, FRAME_CODE) & !1;
    let in_file = |&frame: &u32| {
        let name = field(memory, code_of(frame), CODE_FILENAME);
        slice(memory, name.saturating_add(ASCII_DATA), field(memory, name, OBJECT_LENGTH))
            == Some(file.as_bytes())
    };
    let frame = [SYMBOLS.own_thread, SYMBOLS.main_thread].into_iter().flat_map(frames).find(in_file)?;
    let code = code_of(frame);
    let offset =
        field(memory, frame, FRAME_INSTRUCTION).saturating_sub(code).saturating_sub(CODE_INSTRUCTIONS);
    let table = field(memory, code, CODE_LINE_TABLE);
    let length = field(memory, table, OBJECT_LENGTH).min(MAX_LINE_TABLE);
    line_at(
        slice(memory, table.saturating_add(BYTES_DATA), length)?,
        field(memory, code, CODE_FIRST_LINE),
        offset,
    )
}

/// Decodes a `co_linetable`. An instruction that has no line takes that of the one before.
fn line_at(table: &[u8], first_line: u32, offset: u32) -> Option<u32> {
    let (mut line, mut end) = (i64::from(first_line), 0);
    // An entry starts at each byte that has its top bit set.
    for (at, &head) in table.iter().enumerate().filter(|(_, byte)| **byte & 0x80 != 0) {
        line += match (head >> 3) & 15 {
            kind @ 10..=12 => i64::from(kind - 10),
            13 | 14 => signed_varint(&table[at + 1..]),
            _ => 0,
        };
        end += 2 * (u32::from(head & 7) + 1);
        if offset < end {
            return u32::try_from(line.max(1)).ok();
        }
    }
    None
}

fn signed_varint(bytes: &[u8]) -> i64 {
    let mut value = 0;
    for (shift, byte) in (0..32).step_by(6).zip(bytes) {
        value |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
