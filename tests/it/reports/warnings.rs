//! A warning reaches every output that can hold one.

use std::io::Read;

use crate::support::traces::{METRONOME, gunzipped};
use crate::support::{Scratch, succeed, wakegraph};

fn assert_each_has(input: &str, reports: &[&[&str]], words: &str) {
    for report in reports {
        let mut output = succeed(&mut wakegraph(&[report, &[input, "-q"][..]].concat())).stdout;
        if report[0] == "pprof" {
            let packed = std::mem::take(&mut output);
            flate2::read::GzDecoder::new(&packed[..])
                .read_to_end(&mut output)
                .unwrap();
        }
        assert!(
            String::from_utf8_lossy(&output).contains(words),
            "{report:?}"
        );
    }
}

const ON_STACKS: &[&[&str]] = &[
    &["top"],
    &["top", "--compact-labels"],
    &["tree"],
    &["peek", "poll"],
    &["calltree"],
    &["traces"],
    &["tags"],
    &["comments"],
    &["raw"],
    &["list", "poll"],
    &["dot"],
    &["svg"],
    &["flamegraph"],
    &["html"],
    &["callgrind"],
    &["pprof"],
    &["firefox"],
];

#[test]
fn a_traces_warning_is_in_every_report() {
    let scratch = Scratch::new();
    let trace = scratch.write(
        "trace",
        [gunzipped(METRONOME), b"stray output\n".to_vec()].concat(),
    );
    assert_each_has(&trace, ON_STACKS, "skipped");
    let on_threads: &[&[&str]] = &[
        &["summary"],
        &["summary", "--json"],
        &["chains"],
        &["processes"],
        &["dot", "--graph=threads"],
        &["check", "--max-rate=1000"],
    ];
    assert_each_has(&trace, on_threads, "skipped");
}

#[test]
fn a_profiles_warning_is_in_every_report() {
    let scratch = Scratch::new();
    let profile = scratch.write("stacks", "main;poll 3\nno count\nmain;work 4\n");
    assert_each_has(&profile, ON_STACKS, "skipped");
    let unmatched: &[&[&str]] = &[
        &["svg", "--hide=absent"],
        &["callgrind", "--hide=absent"],
        &["firefox", "--hide=absent"],
    ];
    assert_each_has(&profile, unmatched, "matched");
}
