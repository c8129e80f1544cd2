//! The text of `perf script`.
#![no_main]

use wakegraph_fuzz::{analyse, seeds};

fn starts() -> [Vec<u8>; 5] {
    [
        "metronome",
        "metronome-dwarf",
        "metronome-no-stacks",
        "cpu-clock",
        "desktop",
    ]
    .map(|name| {
        let text = seeds::unzipped(&format!("linux/{name}.perf-script.txt.gz"));
        let lines = text
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| !line.starts_with(b"#"));
        // Two frames of each stack leave room for more events.
        let mut depth = 0;
        let shallow = lines.filter(|line| {
            depth = if line.starts_with(b"\t") {
                depth + 1
            } else {
                0
            };
            depth <= 2
        });
        shallow.flatten().copied().take(4000).collect()
    })
}

libfuzzer_sys::fuzz_target!(init: seeds::plant("perf_text", starts()), |data: &[u8]| {
    analyse(&[b"# captured on\n", data].concat());
});
