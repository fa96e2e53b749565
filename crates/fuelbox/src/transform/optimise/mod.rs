//! Makes a guest's code faster without changing what it does to its memory. docs/performance.md has each step's gain.

mod fold;
mod hints;
mod inline;
mod merge;

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use wasmparser::{BinaryReader, FunctionBody, Operator};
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

/// `tuning` is the text of a [`Tuning`].
pub(super) fn optimise(module: &mut Module, tuning: &str, names: &Assembler) -> Result<()> {
    let tuning: Tuning = toml::from_str(tuning)?;
    for function in &mut module.functions {
        function.body = fold::fold_offsets(&function.body)?.into();
    }

    let listed: Vec<u32> =
        tuning.inline.iter().map(|name| names.function_index(name)).collect::<Result<_>>()?;
    let end = names.function_index(&tuning.inline_until)?;
    let others = (module.imported..end).filter(|index| !listed.contains(index));
    let mut callees = HashMap::new();
    for index in listed.iter().copied().chain(others) {
        let signature = module.signature(index).clone();
        let body = module.body(index);
        *body = inline::inline(body, signature.params().len(), &callees)?.into();
        if listed.contains(&index) {
            callees.insert(index, inline::Callee { signature, body: body.to_vec() });
        }
    }

    merge::merge_equal_functions(module)?;
    let interpreter = module.new_index(names.function_index(&tuning.interpreter)?);
    let unlikely = hints::leaving_the_dispatch(module.body(interpreter))?;
    module.unlikely_branches = Some((interpreter, unlikely));
    Ok(())
}

/// Each instruction of a function, with its range of bytes in the body.
fn instructions(body: &[u8]) -> Result<Vec<(Operator<'_>, Range<usize>)>> {
    let mut reader = FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader()?;
    let mut found = Vec::with_capacity(body.len() / 2);
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        found.push((operator, start..reader.original_position()));
    }
    Ok(found)
}

/// The body with each of these ranges replaced. They do not overlap.
fn splice(body: &[u8], mut edits: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| range.start);
    let mut edited = Vec::with_capacity(body.len());
    let mut copied = 0;
    for (range, bytes) in edits {
        edited.extend_from_slice(&body[copied..range.start]);
        edited.extend(bytes);
        copied = range.end;
    }
    edited.extend_from_slice(&body[copied..]);
    edited
}

#[cfg(test)]
mod tests;
