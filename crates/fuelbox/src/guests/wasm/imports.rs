//! What a module may import beside WASI: the four functions of `fuelbox`, which pass values as JSON.

use fuelbox_wasi::{CALLS, Param};
use wasmparser::{FuncType, ValType};
use wasmtime::{Caller, Linker};

use crate::sandbox::{Guest, Host, Message, Run, knock, send, take_reply};

const WASI: &str = "wasi_snapshot_preview1";
const OURS: &str = "fuelbox";
/// Each with its number of parameters and of results, which are all `i32`.
const FUNCTIONS: [(&str, usize, usize); 4] =
    [("arguments", 0, 1), ("call", 2, 1), ("take", 1, 0), ("result", 2, 0)];

pub(super) fn link<G: Guest>(linker: &mut Linker<Host<G>>) -> wasmtime::Result<()> {
    fn ask<G: Guest>(
        mut caller: Caller<'_, Host<G>>,
        work: impl FnOnce(&mut Run<G>, &mut [u8]) -> wasmtime::Result<u32>,
    ) -> wasmtime::Result<u32> {
        knock(&mut caller, |run, memory| work(run, memory).map(Some)).map(Option::unwrap_or_default)
    }
    linker
        .func_wrap(OURS, "arguments", |caller: Caller<'_, Host<G>>| {
            ask(caller, |run, memory| send(run, memory, Message::JOB, 0, 0))
        })?
        .func_wrap(OURS, "call", |caller: Caller<'_, Host<G>>, address, length| {
            ask(caller, |run, memory| send(run, memory, Message::CALL, address, length))
        })?
        .func_wrap(OURS, "take", |caller: Caller<'_, Host<G>>, address| {
            ask(caller, |run, memory| take_reply(run, memory, address).map(|()| 0)).map(drop)
        })?
        .func_wrap(OURS, "result", |caller: Caller<'_, Host<G>>, address, length| {
            ask(caller, |run, memory| send(run, memory, Message::RESULT, address, length)).map(drop)
        })?;
    Ok(())
}

/// The type of the function that the host has under this name.
pub(super) fn provided(module: &str, name: &str) -> Option<FuncType> {
    let words = |count| std::iter::repeat_n(ValType::I32, count);
    match module {
        WASI => CALLS.iter().find(|call| call.name == name).map(|call| {
            let params = call.params.iter().map(|param| match param {
                Param::I32 => ValType::I32,
                Param::I64 => ValType::I64,
            });
            FuncType::new(params, words(call.returns.into()))
        }),
        OURS => {
            let found = FUNCTIONS.into_iter().find(|function| function.0 == name);
            found.map(|(_, params, results)| FuncType::new(words(params), words(results)))
        }
        _ => None,
    }
}
