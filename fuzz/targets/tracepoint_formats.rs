//! The tracing data of a perf.data, applied to real samples.
#![no_main]

use std::sync::LazyLock;

use wakegraph_fuzz::seeds::perf_data::Recording;
use wakegraph_fuzz::{analyse, seeds};

static RECORDING: LazyLock<Recording> = LazyLock::new(|| Recording::cut_from("metronome"));

fn plant() {
    seeds::plant("tracepoint_formats", [&RECORDING.formats]);
}

libfuzzer_sys::fuzz_target!(init: plant(), |data: &[u8]| {
    let mut recording = RECORDING.clone();
    recording.formats = data.to_vec();
    analyse(&recording.as_pipe());
});
