//! The tracing data of a perf.data, applied to one sample of tracepoint 319.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let attributes = words(&[16, 64 | 72 << 48, 2 | 64 << 32, 319, 1, 0x400, 0, 0, 0, 0]);
    let tracing_data = words(&[66 | 16 << 48, data.len() as u64]);
    let sample = words(&[9 | 80 << 48, 68, 1, 2, 3, 4, 5, 6, 7, 8]);
    wakegraph_fuzz::analyse(&[b"PERFILE2", &attributes[..], &tracing_data, data, &sample].concat());
});
