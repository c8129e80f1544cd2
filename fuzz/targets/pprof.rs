//! Uncompressed pprof profiles.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

fn profiles() -> impl Iterator<Item = Vec<u8>> {
    seeds::pprof_cases().chain([seeds::unzipped("profiles/go-block.pb.gz")])
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("pprof", profiles()), |data: &[u8]| analyse(data));
