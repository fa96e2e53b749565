//! Keeps one of each set of equal functions, which Cython and C++ templates make by the thousand.
//!
//! Every function costs time when the code is compiled and each time that it is loaded. A C pointer to a function is its
//! place in the table, so pointers that differed still do.

use std::collections::HashMap;
use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::Operator;
use wasmtime::Result;

use super::module::Module;
use super::{instructions, splice};

/// Callers become equal once their callees are merged. A third round finds little.
const ROUNDS: usize = 2;

/// Where a body names a function, and which.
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
    let Module { functions, numbers, imported, .. } = module;
    let references: Vec<_> =
        functions.iter().map(|function| references(&function.body)).collect::<Result<_>>()?;
    for _ in 0..ROUNDS {
        let (mut distinct, mut merged) = (HashMap::new(), Vec::from_iter(0..*imported));
        for (function, references) in functions.iter().zip(&references) {
            let next = *imported + distinct.len() as u32;
            let key = (function.signature, renumbered(&function.body, references, numbers));
            merged.push(*distinct.entry(key).or_insert(next));
        }
        *numbers = merged;
    }
    // The first function with each number is the one that is kept.
    for ((mut function, references), number) in
        std::mem::take(functions).into_iter().zip(&references).zip(&numbers[*imported as usize..])
    {
        if *number == *imported + functions.len() as u32 {
            function.body = renumbered(&function.body, references, numbers);
            functions.push(function);
        }
    }
    Ok(())
}
