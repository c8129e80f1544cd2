//! Uncompressed pprof profiles.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    wakegraph_fuzz::analyse(data);
});
