//! Keeps one of each set of equal functions, which Cython and C++ templates make by the thousand.
//!
//! Every function costs time when the code is compiled and each time that it is loaded. A C pointer to a function is
//! its index in the table, so pointers that differed still do.

use std::collections::HashMap;

use rayon::prelude::*;
use wasmtime::Result;

use crate::transform::body::{references, renumbered};
use crate::transform::module::Module;

/// Callers become equal once their callees are merged. A third round finds little.
const ROUNDS: usize = 2;

pub(super) fn merge_equal_functions(module: &mut Module) -> Result<()> {
    let imported = module.imported;
    let references: Vec<_> =
        module.functions.par_iter().map(|function| references(&function.body)).collect::<Result<_>>()?;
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
    module.record_renumbering(new_indices);
    Ok(())
}
