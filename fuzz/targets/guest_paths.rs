#![no_main]

libfuzzer_sys::fuzz_target!(|steps: Vec<fuelbox_fuzz::paths::Step>| fuelbox_fuzz::paths::run(&steps));
