//! Version 1 of what `record` saves stays readable.

use super::inputs::*;
use crate::support::{Scratch, json, refusal, tool};

const RECORDING: &str = "linux/metronome-recorded-v1.data.gz";

#[test]
fn a_version_1_recording_brings_its_own_symbols_and_command_lines() {
    let scratch = Scratch::new();
    let trace = scratch.write("t", unzipped(RECORDING));
    let (stacks, _) = outcome(&mut isolated(
        &scratch,
        &["folded", &trace, "--frames=all", "--granularity=lines"],
    ));
    let is_poller = |stack: &str| {
        stack.contains("poll_for_work metronome.c:19") && stack.contains("do_nanosleep")
    };
    assert!(stacks.lines().any(is_poller), "{stacks}");
    assert!(
        outcome(&mut isolated(&scratch, &["processes", &trace, "--json"]))
            .0
            .contains("/opt/demo/metronome 2")
    );
    assert_eq!(json(&["summary", "--json", &trace])["idle_wakeups"], 371);
}

#[test]
fn a_newer_version_and_a_damaged_attachment_are_refused() {
    let scratch = Scratch::new();
    let recording = unzipped(RECORDING);
    let refusal_with = |from_end: usize, byte| {
        let mut changed = recording.clone();
        changed[recording.len() - from_end] = byte;
        refusal(&["summary", &scratch.write("t", changed)])
    };
    assert!(
        refusal_with(16, 2)
            .contains("format version 2, and this one reads up to 1; update wakegraph")
    );
    assert!(refusal_with(17, 0x7f).contains("damaged"));
    assert!(refusal_with(100, !recording[recording.len() - 100]).contains("damaged"));
}

#[test]
#[ignore = "needs perf"]
fn perf_reads_a_recording_as_if_nothing_were_attached() {
    let scratch = Scratch::new();
    let events = |name| {
        tool(
            "perf",
            &[
                "script",
                "-F",
                "tid,time,event",
                "-i",
                &scratch.write("t", unzipped(name)),
            ],
        )
    };
    let recorded = events(RECORDING);
    assert!(recorded.contains("sched:sched_switch"));
    assert_eq!(recorded, events("linux/metronome.perf.data.gz"));
}
