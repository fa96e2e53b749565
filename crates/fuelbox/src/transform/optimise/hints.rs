//! Tells the compiler which branches of an interpreter's loop are rare, so that each instruction's code is straight.

use wasmparser::Operator;
use wasmtime::Result;

use super::instructions;

/// A `br_table` with more targets than this is the interpreter's dispatch.
const DISPATCH: u32 = 200;

/// The offsets of the conditional branches that leave the code of one instruction for that of another, or for a label
/// after the loop. Those are the errors, and the misses of specialised instructions.
pub(super) fn leaving_the_dispatch(body: &[u8]) -> Result<Vec<u32>> {
    // For each open block, whether it is a loop, and whether a branch to it is such a branch.
    let (mut blocks, mut rare) = (vec![(false, false)], Vec::new());
    for (operator, place) in instructions(body)? {
        match operator {
            Operator::Block { .. } | Operator::If { .. } | Operator::TryTable { .. } => {
                blocks.push((false, false))
            }
            Operator::Loop { .. } => blocks.push((true, false)),
            Operator::End => _ = blocks.pop(),
            Operator::BrTable { targets } if targets.len() > DISPATCH => {
                blocks.iter_mut().for_each(|(is_loop, leaves)| *leaves = !*is_loop);
            }
            Operator::BrIf { relative_depth } if blocks[blocks.len() - 1 - relative_depth as usize].1 => {
                rare.push(place.start as u32);
            }
            _ => {}
        }
    }
    Ok(rare)
}
