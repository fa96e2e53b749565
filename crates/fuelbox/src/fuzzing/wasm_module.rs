//! The target for the rewriting of a plugin's module.

use wasmparser::{Validator, WasmFeatures};

use crate::guests::wasm::validate;
use crate::transform::plugin::rewrite;
use crate::transform::{Recipe, initial_memory, prepare};

/// A module with a larger memory would be refused for its memory limit, before that memory is allocated.
const MAX_PAGES: u64 = 256;

/// Takes the bytes as a module, and returns whether it could be a plugin. If so, each rewrite must give a valid module.
pub fn wasm_module(bytes: &[u8]) -> bool {
    let Ok(types) = validate(bytes) else { return false };
    let Ok(rewritten) = rewrite(bytes, &types) else { return false };
    let check =
        |module: &[u8]| Validator::new_with_features(WasmFeatures::all()).validate_all(module).unwrap();
    check(&rewritten.module);
    if rewritten.initial_pages > MAX_PAGES || initial_memory(&rewritten.module).is_err() {
        return false;
    }
    let prepared = check(&prepare(&rewritten.module, &Recipe::new()).unwrap());
    // An index that moved would show as a function of another type.
    let (before, after) = (types.as_ref(), prepared.as_ref());
    for index in 0..before.function_count() {
        let shapes = [(before, &types), (after, &prepared)].map(|(indices, types)| {
            let signature = types[indices.core_function_at(index)].unwrap_func();
            (signature.params().len(), signature.results().len())
        });
        assert_eq!(shapes[0], shapes[1]);
    }
    true
}

#[test]
fn a_plugin_gets_through() {
    let module = r#"(module (memory 1 2) (global (mut i32) (i32.const 0)) (data (i32.const 8) "data")
        (func (export "f") (param i32) (memory.fill (i32.const 0) (i32.const 0) (local.get 0))))"#;
    assert!(wasm_module(&wat::parse_str(module).unwrap()));
}
