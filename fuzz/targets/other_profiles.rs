//! pprof's legacy formats, V8's profiles and speedscope's.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

fn profiles() -> impl Iterator<Item = Vec<u8>> {
    let cpu = |version: u32, end: &[u8]| {
        let words = [0, 3, version, 10_000, 0, 2, 2, 0x1000, 0x2001, 0, 1, 0];
        [&words.map(u32::to_le_bytes).concat(), end].concat()
    };
    seeds::other_profiles().chain([
        cpu(0, b"build=/opt\n0x1000-0x4000: $build/app (@1000) 9f8e\n"),
        cpu(1, b"0x1000 Cache.get (Cache.java:42)\n"),
        b"--- threadz 1 ---\n--- Thread 7f (name: main/1) stack: ---\n  PC: 0x1000: 0x2001\n"
            .to_vec(),
    ])
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("other_profiles", profiles()), |data: &[u8]| analyse(data));
