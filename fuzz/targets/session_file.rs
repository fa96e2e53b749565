#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fuelbox::fuzzing::session_file(bytes).into_iter().for_each(fuelbox_fuzz::use_loaded);
});
