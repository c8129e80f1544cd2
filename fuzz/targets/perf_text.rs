//! The text of `perf script`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    wakegraph_fuzz::analyse(&[b"# captured on\n", data].concat());
});
