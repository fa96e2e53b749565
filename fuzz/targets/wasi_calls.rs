#![no_main]

libfuzzer_sys::fuzz_target!(|steps: Vec<fuelbox_fuzz::calls::Step>| fuelbox_fuzz::calls::run(&steps));
