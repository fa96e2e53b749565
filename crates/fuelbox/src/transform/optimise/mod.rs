//! Makes a guest's code faster without changing what it does to its memory. docs/performance.md has each step's gain.

mod fold;
mod hints;
mod inline;
mod merge;
mod module;

use std::collections::HashMap;
use std::ops::Range;

use module::Module;
use serde::Deserialize;
use wasmparser::{BinaryReader, FunctionBody, Operator};
use wasmtime::Result;

use super::assemble::Names;

/// Where a guest spends its time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tuning {
    /// The function that has the interpreter's loop.
    interpreter: String,
    /// Functions to inline. Each gets those before it, but none after it.
    inline: Vec<String>,
    /// They are inlined into the functions before this one.
    inline_until: String,
}

/// `tuning` is the text of a [`Tuning`].
pub(super) fn optimise(original: &[u8], tuning: &str, names: &Names) -> Result<Vec<u8>> {
    let (mut module, tuning) = (Module::read(original)?, toml::from_str::<Tuning>(tuning)?);
    for function in &mut module.functions {
        function.body = fold::fold_offsets(&function.body)?;
    }

    let listed: Vec<u32> = tuning.inline.iter().map(|name| names.function(name)).collect::<Result<_>>()?;
    let others =
        (module.imported..names.function(&tuning.inline_until)?).filter(|index| !listed.contains(index));
    let mut callees = HashMap::new();
    for index in listed.iter().copied().chain(others) {
        let signature = module.signature(index).clone();
        let body = &mut module.function(index).body;
        *body = inline::inline(body, signature.params().len(), &callees)?;
        if listed.contains(&index) {
            callees.insert(index, inline::Callee { signature, body: body.clone() });
        }
    }

    merge::merge_equal_functions(&mut module)?;
    let interpreter = module.numbers[names.function(&tuning.interpreter)? as usize];
    let rare = hints::leaving_the_dispatch(&module.function(interpreter).body)?;
    module.encode(interpreter, &rare)
}

/// Each instruction of a function, with its place in the body.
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
    let (mut edited, mut copied) = (Vec::with_capacity(body.len()), 0);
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
