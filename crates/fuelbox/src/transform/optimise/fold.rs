//! Turns `address + constant` before a load or a store into that instruction's own offset.
//!
//! The guest's compiler leaves most field accesses as sums, since a sum wraps around and an offset does not. The two
//! differ only where the sum would land in the first kilobyte, which C code never uses.

use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::{BinaryReader, Operator};
use wasmtime::Result;

use crate::transform::body::{instructions, splice};

const UNUSED_LOW_MEMORY: i32 = 1024;

/// For a value that is a sum with a small constant: that constant, and the two instructions that add it.
type Sum = Option<(u32, Range<usize>)>;

pub(in crate::transform) fn fold_offsets(body: &[u8]) -> Result<Vec<u8>> {
    let code = instructions(body)?;
    // The top of the operand stack, as far as it is known.
    let mut stack = Vec::<Sum>::new();
    let mut edits = Vec::new();
    for (at, (operator, place)) in code.iter().enumerate() {
        let (takes, gives) = match body[place.start] {
            // local.get, global.get, and the constants
            0x20 | 0x23 | 0x41..=0x44 => (0, 1),
            // drop, local.set
            0x1a | 0x21 => (1, 0),
            // select
            0x1b => (3, 1),
            // local.tee, the loads, and the numeric instructions with one operand
            0x22
            | 0x28..=0x35
            | 0x45
            | 0x50
            | 0x67..=0x69
            | 0x79..=0x7b
            | 0x8b..=0x91
            | 0x99..=0x9f
            | 0xa7..=0xc4 => (1, 1),
            // the stores
            0x36..=0x3e => (2, 0),
            // the other numeric instructions
            0x46..=0xa6 => (2, 1),
            _ => {
                stack.clear();
                continue;
            }
        };
        let first_operand = (0..takes).map(|_| stack.pop().flatten()).last().flatten();
        if let (0x28..=0x3e, Some((constant, sum))) = (body[place.start], first_operand) {
            let mut reader = BinaryReader::new(&body[place.start + 1..], 0);
            let align = reader.read_var_u32()?;
            let offset = reader.read_var_u32()?;
            // If the access already has an offset, the sum may be a negative index, and must still wrap around.
            if offset == 0 {
                let mut folded = vec![body[place.start]];
                align.encode(&mut folded);
                constant.encode(&mut folded);
                edits.extend([(sum, Vec::new()), (place.clone(), folded)]);
            }
        }
        let sum = match (operator, at.checked_sub(1).map(|before| &code[before])) {
            (
                Operator::I32Add,
                Some((Operator::I32Const { value: value @ 0..UNUSED_LOW_MEMORY }, before)),
            ) => Some((*value as u32, before.start..place.end)),
            _ => None,
        };
        stack.extend(std::iter::repeat_n(sum, gives));
    }
    Ok(splice(body, edits))
}
