//! Reads and edits the body of a function as bytes, which is far quicker than decoding and encoding it again.

use std::ops::Range;

use wasm_encoder::Encode;
use wasmparser::{BinaryReader, FunctionBody, Operator, OperatorsReader};
use wasmtime::Result;

pub(super) fn operators(body: &[u8]) -> Result<OperatorsReader<'_>> {
    Ok(FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader()?)
}

/// Each instruction of a function, with its range of bytes in the body.
pub(super) fn instructions(body: &[u8]) -> Result<Vec<(Operator<'_>, Range<usize>)>> {
    let mut reader = operators(body)?;
    let mut found = Vec::with_capacity(body.len() / 2);
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        found.push((operator, start..reader.original_position()));
    }
    Ok(found)
}

/// The body with each of these ranges replaced. They do not overlap.
pub(super) fn splice(body: &[u8], mut edits: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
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

/// Each function index in a body, with its range of bytes.
pub(super) fn references(body: &[u8]) -> Result<Vec<(Range<usize>, u32)>> {
    let mut reader = operators(body)?;
    let mut found = Vec::new();
    while !reader.eof() {
        if let (
            Operator::Call { function_index }
            | Operator::ReturnCall { function_index }
            | Operator::RefFunc { function_index },
            start,
        ) = reader.read_with_offset()?
        {
            found.push((start + 1..reader.original_position(), function_index));
        }
    }
    Ok(found)
}

/// The body with each of its `references` replaced by that function's entry in `numbers`.
pub(super) fn renumbered(body: &[u8], references: &[(Range<usize>, u32)], numbers: &[u32]) -> Vec<u8> {
    let edit = |(place, function): &(Range<usize>, u32)| {
        let mut number = Vec::new();
        numbers[*function as usize].encode(&mut number);
        (place.clone(), number)
    };
    splice(body, references.iter().map(edit).collect())
}
