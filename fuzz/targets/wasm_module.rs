#![no_main]

use arbitrary::{Arbitrary, Unstructured};

// Random bytes are seldom a module, so each input is also the recipe for a valid one.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fuelbox::fuzzing::wasm_module(bytes);
    let mut recipe = Unstructured::new(bytes);
    let Ok(mut config) = wasm_smith::Config::arbitrary(&mut recipe) else { return };
    // Without these settings, nearly every module would be refused before it is rewritten.
    config.max_imports = 0;
    config.min_funcs = 1;
    config.min_exports = 1;
    config.min_types = 1;
    config.max_funcs = config.max_funcs.max(1);
    config.max_exports = config.max_exports.max(1);
    config.max_types = config.max_types.max(1);
    config.max_memories = 1;
    config.max_memory32_bytes = 1 << 20;
    config.gc_enabled = false;
    config.memory64_enabled = false;
    config.threads_enabled = false;
    config.shared_everything_threads_enabled = false;
    config.relaxed_simd_enabled = false;
    config.custom_page_sizes_enabled = false;
    config.wide_arithmetic_enabled = false;
    if let Ok(module) = wasm_smith::Module::new(config, &mut recipe) {
        fuelbox::fuzzing::wasm_module(&module.to_bytes());
    }
});
