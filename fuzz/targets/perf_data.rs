//! Whole perf.data files.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

libfuzzer_sys::fuzz_target!(
    init: seeds::plant("perf_data", seeds::perf_data::files()),
    |data: &[u8]| analyse(data)
);
