//! Keeps one of each set of equal functions, which Cython and C++ templates make by the thousand.
//!
//! Every function costs time when the code is compiled and each time that it is loaded. A C pointer to a function is
//! its index in the table, so pointers that differed still do.

use std::collections::HashMap;
use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::Operator;
use wasmtime::Result;

use super::{instructions, splice};
use crate::transform::module::Module;

/// Callers become equal once their callees are merged. A third round finds little.
const ROUNDS: usize = 2;

/// Each function index in a body, with its range of bytes.
fn references(body: &[u8]) -> Result<Vec<(Range<usize>, u32)>> {
    let named = instructions(body)?.into_iter().filter_map(|(operator, place)| match operator {
        Operator::Call { function_index }
        | Operator::ReturnCall { function_index }
        | Operator::RefFunc { function_index } => Some((place.start + 1..place.end, function_index)),
        _ => None,
    });
    Ok(named.collect())
}

fn renumbered(body: &[u8], references: &[(Range<usize>, u32)], numbers: &[u32]) -> Vec<u8> {
    let edit = |(place, function): &(Range<usize>, u32)| {
        let mut number = Vec::new();
        numbers[*function as usize].encode(&mut number);
        (place.clone(), number)
    };
    splice(body, references.iter().map(edit).collect())
}

pub(super) fn merge_equal_functions(module: &mut Module) -> Result<()> {
    let imported = module.imported;
    let references: Vec<_> =
        module.functions.iter().map(|function| references(&function.body)).collect::<Result<_>>()?;
    let mut new_indices = Vec::from_iter(0..module.function_count());
    for _ in 0..ROUNDS {
        let mut distinct = HashMap::new();
        let mut merged = Vec::from_iter(0..imported);
        for (function, references) in module.functions.iter().zip(&references) {
            let next = imported + distinct.len() as u32;
            let key = (function.type_index, renumbered(&function.body, references, &new_indices));
            merged.push(*distinct.entry(key).or_insert(next));
        }
        new_indices = merged;
    }
    for (position, mut function) in std::mem::take(&mut module.functions).into_iter().enumerate() {
        // Of the functions that have one new index, the first is kept.
        if new_indices[imported as usize + position] == module.function_count() {
            function.body = renumbered(&function.body, &references[position], &new_indices).into();
            module.functions.push(function);
        }
    }
    module.new_indices = Some(new_indices);
    Ok(())
}
