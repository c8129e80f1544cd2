//! The records and sections that simpleperf adds to a perf.data.
#![no_main]

use wakegraph_fuzz::seeds::tracer::simpleperf::off_cpu_recording;
use wakegraph_fuzz::{analyse, seeds};

libfuzzer_sys::fuzz_target!(init: seeds::plant("simpleperf", [off_cpu_recording()]), |data: &[u8]| analyse(data));
