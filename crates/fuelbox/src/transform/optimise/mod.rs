//! Makes a guest's code faster without changing what it does to its memory. docs/performance.md has each step's gain.

mod fold;
mod hints;
mod inline;
mod merge;

use std::collections::HashMap;

pub(super) use fold::fold_offsets;
use rayon::prelude::*;
use serde::Deserialize;
use wasmtime::Result;

use super::assemble::Assembler;
use super::module::Module;

/// Where a guest spends its time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tuning {
    /// The function that has the interpreter's loop.
    interpreter: String,
    /// Functions to inline. Those earlier in the list are inlined into those later in it, but not the reverse.
    inline: Vec<String>,
    /// The functions that come before this one in the module get them inlined.
    inline_until: String,
}

/// `tuning` is the text of a [`Tuning`]. The module may be a part of the guest, without the functions that it names.
pub(super) fn optimise(module: &mut Module, tuning: &str, names: &Assembler) -> Result<()> {
    let tuning: Tuning = toml::from_str(tuning)?;
    module
        .functions
        .par_iter_mut()
        .try_for_each(|function| fold_offsets(&function.body).map(|folded| function.body = folded.into()))?;

    let listed: Vec<u32> =
        tuning.inline.iter().map(|name| names.function_index(name)).collect::<Result<_>>()?;
    let others = (0..names.function_index(&tuning.inline_until)?).filter(|index| !listed.contains(index));
    let mut callees = HashMap::new();
    for original in listed.iter().copied().chain(others) {
        let Some(index) = module.own_index(original) else { continue };
        let signature = module.signature(index).clone();
        let body = module.body(index);
        *body = inline::inline(body, signature.params().len(), &callees)?.into();
        if listed.contains(&original) {
            callees.insert(index, inline::Callee { signature, body: body.to_vec() });
        }
    }

    merge::merge_equal_functions(module)?;
    if let Some(interpreter) = module.own_index(names.function_index(&tuning.interpreter)?) {
        let unlikely = hints::leaving_the_dispatch(module.body(interpreter))?;
        module.unlikely_branches = Some((interpreter, unlikely));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
