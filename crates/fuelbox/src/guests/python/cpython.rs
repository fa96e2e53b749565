//! Reads and writes CPython's own structures in a guest's memory. The guest may have put anything there.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::line_table::Position;
use crate::vm::memory::words::{field, set_word, slice, word};

// Bits of a thread's eval breaker.
const DROP_GIL: u32 = 1;
const SIGNALS_PENDING: u32 = 2;
const ASYNC_EXCEPTION: u32 = 8;

/// The search for a line reads no more bytes of a line table than this.
const MAX_LINE_TABLE: u32 = 16 << 20;

/// The search for a line gave up, because the stack has more frames than it may look at.
pub(super) struct StackTooDeep;

/// The values of C's thread-local variables. The guest has one copy of each, so the scheduler swaps them.
pub(crate) type ThreadLocals = [u32; 4];

/// The offsets of fields in CPython's structures.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Offsets {
    thread_breaker: u32,
    thread_frame: u32,
    thread_async_exception: u32,
    frame_code: u32,
    frame_previous: u32,
    frame_instruction: u32,
    code_first_line: u32,
    code_filename: u32,
    code_line_table: u32,
    code_instructions: u32,
    object_length: u32,
    bytes_data: u32,
    ascii_data: u32,
}

/// Where things are in one build of CPython. Each number is the address of a variable.
pub(crate) struct CPython {
    offsets: Offsets,
    own_thread: u32,
    main_thread: u32,
    signals_tripped: u32,
    signal_flags: u32,
    system_exit: u32,
    /// Our own variable that points to the runner's entry function.
    pub(super) entry: u32,
    thread_locals: [u32; 4],
}

impl CPython {
    pub(super) fn new(symbols: &BTreeMap<String, u32>, offsets: Offsets) -> Self {
        Self {
            offsets,
            own_thread: symbols["own_thread_state"],
            main_thread: symbols["main_thread_state"],
            signals_tripped: symbols["signals_tripped"],
            signal_flags: symbols["signal_flags"],
            system_exit: symbols["system_exit"],
            entry: symbols["entry"],
            thread_locals: ["thread_id", "own_thread_state", "thread_keys", "errno"]
                .map(|name| symbols[name]),
        }
    }

    pub(super) fn thread_locals(&self, memory: &[u8]) -> ThreadLocals {
        self.thread_locals.map(|address| word(memory, address))
    }

    pub(crate) fn set_thread_locals(&self, memory: &mut [u8], values: ThreadLocals) {
        for (address, value) in self.thread_locals.into_iter().zip(values) {
            set_word(memory, address, value);
        }
    }

    pub(super) fn new_thread_locals(id: u32) -> ThreadLocals {
        [id, 0, 0, 0]
    }

    /// Sets a bit of a thread's eval breaker, which the interpreter looks at between instructions.
    fn break_evaluation(&self, memory: &mut [u8], thread: u32, reason: u32) {
        if thread != 0 {
            let reasons = field(memory, thread, self.offsets.thread_breaker) | reason;
            set_word(memory, thread.saturating_add(self.offsets.thread_breaker), reasons);
        }
    }

    /// Asks the running thread to let another one run.
    pub(super) fn request_yield(&self, memory: &mut [u8]) {
        self.break_evaluation(memory, word(memory, self.own_thread), DROP_GIL);
    }

    /// Makes the running thread raise `SystemExit` at its next chance.
    pub(super) fn raise_system_exit(&self, memory: &mut [u8]) {
        let thread = word(memory, self.own_thread);
        if thread != 0 {
            let pending_exception = thread.saturating_add(self.offsets.thread_async_exception);
            set_word(memory, pending_exception, word(memory, self.system_exit));
            self.break_evaluation(memory, thread, ASYNC_EXCEPTION);
        }
    }

    /// Does what CPython's C signal handler does.
    pub(super) fn trip_signal(&self, memory: &mut [u8], signal: u32) {
        set_word(memory, self.signal_flags + 8 * signal, 1);
        set_word(memory, self.signals_tripped, 1);
        self.break_evaluation(memory, word(memory, self.main_thread), SIGNALS_PENDING);
    }

    pub(super) fn signal_is_pending(&self, memory: &[u8]) -> bool {
        word(memory, self.signals_tripped) != 0
    }

    /// The innermost position in `file` on the running thread's stack, or else on the main thread's.
    pub(super) fn current_position<'m>(
        &self,
        memory: &'m [u8],
        file: &str,
        max_frames: usize,
    ) -> Result<Option<Position<'m>>, StackTooDeep> {
        let at = &self.offsets;
        for thread in [self.own_thread, self.main_thread] {
            let mut frame = field(memory, word(memory, thread), at.thread_frame);
            let mut depth = 0;
            while frame != 0 {
                if self.file_of(memory, frame) == Some(file.as_bytes()) {
                    return Ok(self.position_of(memory, frame));
                }
                depth += 1;
                if depth == max_frames {
                    return Err(StackTooDeep);
                }
                frame = field(memory, frame, at.frame_previous);
            }
        }
        Ok(None)
    }

    fn code_of(&self, memory: &[u8], frame: u32) -> u32 {
        // The lowest bit of the reference is a tag.
        field(memory, frame, self.offsets.frame_code) & !1
    }

    fn file_of<'m>(&self, memory: &'m [u8], frame: u32) -> Option<&'m [u8]> {
        let at = &self.offsets;
        let name = field(memory, self.code_of(memory, frame), at.code_filename);
        slice(memory, name.saturating_add(at.ascii_data), field(memory, name, at.object_length))
    }

    fn position_of<'m>(&self, memory: &'m [u8], frame: u32) -> Option<Position<'m>> {
        let at = &self.offsets;
        let code = self.code_of(memory, frame);
        let instruction = field(memory, frame, at.frame_instruction);
        let offset = instruction.saturating_sub(code).saturating_sub(at.code_instructions);
        let table = field(memory, code, at.code_line_table);
        let length = field(memory, table, at.object_length).min(MAX_LINE_TABLE);
        let table = slice(memory, table.saturating_add(at.bytes_data), length)?;
        Some(Position { code, table, first_line: field(memory, code, at.code_first_line), offset })
    }
}
