//! The stream of one compressed ETL buffer.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

libfuzzer_sys::fuzz_target!(init: seeds::plant("etl_codecs", seeds::etl::streams()), |data: &[u8]| {
    if let Some(file) = seeds::etl::around_stream(data) {
        analyse(&file);
    }
});
