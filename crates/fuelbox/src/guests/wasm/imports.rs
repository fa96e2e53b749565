//! What a module may import beside WASI: the four functions of `fuelbox`, which pass values as JSON.

use fuelbox_guests::protocol::message;
use fuelbox_wasi::{CALLS, Param};
use wasmparser::{FuncType, ValType};
use wasmtime::{Linker, Val};

use crate::vm::hostcall::{handle, send, take_reply};
use crate::vm::{Run, StoreData};

const WASI: &str = "wasi_snapshot_preview1";
const OURS: &str = "fuelbox";

/// A function whose parameters and results are all `i32`.
struct Import {
    name: &'static str,
    params: usize,
    results: usize,
    run: fn(&mut Run, &mut [u8], [u32; 2]) -> wasmtime::Result<u32>,
}

const IMPORTS: [Import; 4] = [
    Import {
        name: "arguments",
        params: 0,
        results: 1,
        run: |run, memory, _| send(run, memory, message::JOB, 0, 0),
    },
    Import {
        name: "call",
        params: 2,
        results: 1,
        run: |run, memory, [address, length]| send(run, memory, message::CALL, address, length),
    },
    Import {
        name: "take",
        params: 1,
        results: 0,
        run: |run, memory, [address, _]| take_reply(run, memory, address).map(|()| 0),
    },
    Import {
        name: "result",
        params: 2,
        results: 0,
        run: |run, memory, [address, length]| send(run, memory, message::RESULT, address, length),
    },
];

pub(super) fn link(linker: &mut Linker<StoreData>) -> wasmtime::Result<()> {
    for import in IMPORTS {
        let words = |count| std::iter::repeat_n(wasmtime::ValType::I32, count);
        let signature = wasmtime::FuncType::new(linker.engine(), words(import.params), words(import.results));
        linker.func_new(OURS, import.name, signature, move |mut caller, params, results| {
            let arguments = [0, 1].map(|index| params.get(index).and_then(Val::i32).unwrap_or(0) as u32);
            let answer = handle(&mut caller, |run, memory| (import.run)(run, memory, arguments))?;
            results.fill(Val::I32(answer as i32));
            Ok(())
        })?;
    }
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
            let import = IMPORTS.into_iter().find(|import| import.name == name)?;
            Some(FuncType::new(words(import.params), words(import.results)))
        }
        _ => None,
    }
}
