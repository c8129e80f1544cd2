//! trace-cmd's files.
#![no_main]

use wakegraph_fuzz::seeds::tracer::dat::Machine;
use wakegraph_fuzz::seeds::tracer::rounds;
use wakegraph_fuzz::{analyse, seeds};

fn files() -> [Vec<u8>; 3] {
    let events = rounds(0..6);
    [
        Machine::USUAL.file(&[&[], &events]),
        Machine {
            is_big_endian: true,
            word_bytes: 4,
        }
        .file(&[&events]),
        Machine::USUAL.zlib_file(&events),
    ]
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("trace_dat", files()), |data: &[u8]| analyse(data));
