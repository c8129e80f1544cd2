//! Folded stacks.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

const SEED: &str =
    "# a title\r\na;b 2.5\nc;d;--;e;f 3\ndrop<[u8; 32]>;Worker 2 1\n_ZN3app4pollEv;b -1e3\n";

libfuzzer_sys::fuzz_target!(init: seeds::plant("folded", [SEED]), |data: &[u8]| {
    analyse(&[b"main;work 1\n", data].concat());
});
