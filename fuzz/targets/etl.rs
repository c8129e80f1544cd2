//! Whole ETL files.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

libfuzzer_sys::fuzz_target!(
    init: seeds::plant("etl", seeds::etl::files()),
    |data: &[u8]| analyse(data)
);
