//! Reads from QuickJS's frames where a stopped program was. The memory is untrusted, so every walk is bounded.

use super::install::MANIFEST;
use crate::vm::memory::words::{field, slice, word};

const MAX_FRAMES: usize = 100_000;
/// A `JSValue` has its tag in its upper word.
const OBJECT_TAG: u32 = u32::MAX;
/// The classes of plain, generator, async and async generator functions that have bytecode.
const BYTECODE_CLASSES: [u32; 4] = [13, 17, 55, 59];

// Offsets in JSContext, JSRuntime, JSStackFrame, JSObject and JSFunctionBytecode.
const RUNTIME: u32 = 8;
const TOP_FRAME: u32 = 652;
const FUNCTION: u32 = 8;
const PC: u32 = 28;
const BYTECODE: u32 = 24;
const CODE: u32 = 12;
const FILE: u32 = 56;
const FIRST_LINE: u32 = 60;
const TABLE_LENGTH: u32 = 72;
const TABLE: u32 = 76;

/// The innermost line of the program's own file.
pub(super) fn current_line(memory: &[u8]) -> Option<u32> {
    let [context, file] = ["context", "main_file"].map(|name| word(memory, MANIFEST.symbols[name]));
    let top = field(memory, field(memory, context, RUNTIME), TOP_FRAME);
    let frames = std::iter::successors(Some(top), |&frame| Some(word(memory, frame)));
    frames
        .take_while(|&frame| frame != 0)
        .take(MAX_FRAMES)
        .find_map(|frame| {
            let function = field(memory, frame, FUNCTION);
            let class = field(memory, function, 8) >> 16;
            let code = field(memory, function, BYTECODE);
            let is_code =
                field(memory, frame, FUNCTION + 4) == OBJECT_TAG && BYTECODE_CLASSES.contains(&class);
            (is_code && field(memory, code, FILE) == file).then_some((code, field(memory, frame, PC)))
        })
        .and_then(|(code, pc)| {
            let offset = pc.saturating_sub(field(memory, code, CODE)).saturating_sub(1);
            let table =
                slice(memory, field(memory, code, TABLE), field(memory, code, TABLE_LENGTH).min(1 << 24))?;
            Some(line_at(table, field(memory, code, FIRST_LINE), offset))
        })
}

/// Decodes QuickJS's `pc2line` table. Each entry advances the offset, the line and the column. The first two are packed
/// into one byte where they fit.
fn line_at(table: &[u8], mut line: u32, offset: u32) -> u32 {
    let mut bytes = table.iter().copied();
    let mut reached = 0u32;
    while let Some(first) = bytes.next() {
        let (further, lines) = match u32::from(first) {
            0 => (number(&mut bytes), signed(number(&mut bytes))),
            packed => ((packed - 1) / 5, (packed as i32 - 1) % 5 - 1),
        };
        number(&mut bytes);
        reached = reached.saturating_add(further);
        if offset < reached {
            break;
        }
        line = line.saturating_add_signed(lines);
    }
    line
}

/// Reads an unsigned LEB128 number.
fn number(bytes: &mut impl Iterator<Item = u8>) -> u32 {
    let mut value = 0;
    for (shift, byte) in (0..32).step_by(7).zip(bytes) {
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    value
}

fn signed(zigzag: u32) -> i32 {
    (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32)
}
