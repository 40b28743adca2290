#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| charthouse_fuzz::render(input));
