//! Puts a function's body in place of the calls to it. With fuel on, a call costs a check, a store and a load of the
//! count, beside saving registers and checking the stack.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Encode, InstructionSink};
use wasmparser::{BinaryReader, FuncType, FunctionBody, Operator, ValType};
use wasmtime::{Result, bail};

use crate::transform::body::{instructions, splice};

pub(super) struct Callee {
    pub(super) signature: FuncType,
    pub(super) body: Vec<u8>,
}

fn declared_locals(body: &[u8]) -> Result<Vec<ValType>> {
    let mut locals = Vec::new();
    for group in FunctionBody::new(BinaryReader::new(body, 0)).get_locals_reader()? {
        let (count, kind) = group?;
        locals.extend(std::iter::repeat_n(kind, count as usize));
    }
    Ok(locals)
}

/// The body of a function that has this many parameters, without its calls to `callees`.
pub(super) fn inline(body: &[u8], parameters: usize, callees: &HashMap<u32, Callee>) -> Result<Vec<u8>> {
    let code = instructions(body)?;
    let mut locals = declared_locals(body)?;
    // All calls to one function share its locals.
    let mut copies = HashMap::new();
    let mut edits = Vec::new();
    for (operator, place) in &code {
        let Operator::Call { function_index } = operator else { continue };
        let Some(callee) = callees.get(function_index) else { continue };
        if let Entry::Vacant(entry) = copies.entry(function_index) {
            let added = [callee.signature.params(), &declared_locals(&callee.body)?].concat();
            entry.insert(copy(callee, &added, (parameters + locals.len()) as u32)?);
            locals.extend(added);
        }
        edits.push((place.clone(), copies[function_index].clone()));
    }
    let mut header = Vec::new();
    locals.len().encode(&mut header);
    for kind in locals {
        1u32.encode(&mut header);
        RoundtripReencoder.val_type(kind)?.encode(&mut header);
    }
    edits.push((0..code[0].1.start, header));
    Ok(splice(body, edits))
}

/// Instructions that do what a call does, with the callee's `locals` numbered from `first`.
fn copy(callee: &Callee, locals: &[ValType], first: u32) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    let mut sink = InstructionSink::new(&mut copy);
    for (local, kind) in locals.iter().enumerate().rev() {
        // A parameter takes its value from the stack, and any other local starts at zero.
        match kind {
            _ if local < callee.signature.params().len() => &mut sink,
            ValType::I32 => sink.i32_const(0),
            ValType::I64 => sink.i64_const(0),
            ValType::F32 => sink.f32_const(0.0.into()),
            ValType::F64 => sink.f64_const(0.0.into()),
            ValType::V128 => sink.v128_const(0),
            ValType::Ref(_) => bail!("a function with references cannot be inlined"),
        }
        .local_set(first + local as u32);
    }
    sink.block(match callee.signature.results() {
        [] => BlockType::Empty,
        [one] => BlockType::Result(RoundtripReencoder.val_type(*one)?),
        _ => bail!("a function with several results cannot be inlined"),
    });
    let mut depth = 0u32;
    for (operator, place) in instructions(&callee.body)? {
        let mut sink = InstructionSink::new(&mut copy);
        match operator {
            Operator::LocalGet { local_index } => _ = sink.local_get(first + local_index),
            Operator::LocalSet { local_index } => _ = sink.local_set(first + local_index),
            Operator::LocalTee { local_index } => _ = sink.local_tee(first + local_index),
            Operator::Return => _ = sink.br(depth),
            Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => {
                bail!("a tail call cannot be inlined")
            }
            _ => copy.extend_from_slice(&callee.body[place]),
        }
        match operator {
            Operator::Block { .. }
            | Operator::Loop { .. }
            | Operator::If { .. }
            | Operator::TryTable { .. } => depth += 1,
            Operator::End => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(copy)
}
