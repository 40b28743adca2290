#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| charthouse_fuzz::kcl(input));
