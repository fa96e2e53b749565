//! Registers the simulated world's calls with wasmtime.

use fuelbox_wasi::{CALLS, Call, Param};
use wasmtime::{Caller, FuncType, Linker, Val, ValType};

use super::{Guest, Host};

/// `path_open` has the most.
const MAX_PARAMS: usize = 9;

pub(super) fn link_wasi<G: Guest>(linker: &mut Linker<Host<G>>) -> wasmtime::Result<()> {
    for call in CALLS {
        let params = call.params.iter().map(|param| match param {
            Param::I32 => ValType::I32,
            Param::I64 => ValType::I64,
        });
        let signature = FuncType::new(linker.engine(), params, call.returns.then_some(ValType::I32));
        linker.func_new("wasi_snapshot_preview1", call.name, signature, |caller, params, results| {
            let errno = dispatch(call, caller, params)?;
            results.fill(Val::I32(errno.into()));
            Ok(())
        })?;
    }
    Ok(())
}

fn dispatch<G: Guest>(call: &Call, mut caller: Caller<'_, Host<G>>, params: &[Val]) -> wasmtime::Result<u16> {
    let mut args = [0; MAX_PARAMS];
    for (arg, param) in args.iter_mut().zip(params) {
        *arg = param
            .i32()
            .map_or_else(|| param.i64().unwrap_or_default() as u64, |small| u64::from(small as u32));
    }
    let args = &args[..params.len()];
    Host::visit(&mut caller, |run, memory| Ok(Some(call.run(&mut run.world, memory, &mut run.fuel, args)?)))
        .map(Option::unwrap_or_default)
}
