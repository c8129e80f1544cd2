//! Folded stacks.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    wakegraph_fuzz::analyse(&[b"main;work 1\n", data].concat());
});
