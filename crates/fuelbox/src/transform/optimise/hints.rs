//! Tells the compiler which branches of an interpreter's loop are rare, so that each instruction's code is straight.

use wasmparser::Operator;
use wasmtime::Result;

use crate::transform::body::instructions;

/// A `br_table` with more targets than this is the interpreter's dispatch.
const DISPATCH: u32 = 200;

/// A block, a loop or a conditional that has not ended yet.
#[derive(Default)]
struct Label {
    is_loop: bool,
    /// Whether a branch to it leaves the code of the current bytecode instruction.
    leaves: bool,
}

/// The offsets of the conditional branches that leave the code of one bytecode instruction for that of another, or for
/// a label after the loop. Those are the errors, and the misses of specialised instructions.
pub(super) fn leaving_the_dispatch(body: &[u8]) -> Result<Vec<u32>> {
    let mut labels = vec![Label::default()];
    let mut unlikely = Vec::new();
    for (operator, place) in instructions(body)? {
        match operator {
            Operator::Block { .. } | Operator::If { .. } | Operator::TryTable { .. } => {
                labels.push(Label::default())
            }
            Operator::Loop { .. } => labels.push(Label { is_loop: true, leaves: false }),
            Operator::End => _ = labels.pop(),
            Operator::BrTable { targets } if targets.len() > DISPATCH => {
                for label in &mut labels {
                    label.leaves = !label.is_loop;
                }
            }
            Operator::BrIf { relative_depth }
                if labels[labels.len() - 1 - relative_depth as usize].leaves =>
            {
                unlikely.push(place.start as u32);
            }
            _ => {}
        }
    }
    Ok(unlikely)
}
