//! Perfetto traces.
#![no_main]

use wakegraph_fuzz::seeds::tracer::perfetto::{compressed, file, trace};
use wakegraph_fuzz::seeds::tracer::rounds;
use wakegraph_fuzz::{analyse, seeds};

fn files() -> [Vec<u8>; 3] {
    let events = rounds(0..3);
    [
        file(trace(&events, false)),
        file(trace(&events, true)),
        file(vec![compressed(trace(&events, true))]),
    ]
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("perfetto", files()), |data: &[u8]| analyse(data));
