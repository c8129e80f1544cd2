//! Each version of what `record` saves stays readable.

use crate::support::symbols::*;
use crate::support::{Scratch, json, refusal, tool};

const RECORDING: &str = "linux/metronome-recorded-v1.data.gz";
/// Of `programs/glib.c` and `programs/thread.py`, with the events of all other programs taken out.
const SECOND_RECORDING: &str = "linux/pollers-recorded-v2.data.gz";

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
fn a_version_2_recording_brings_its_callbacks_dumps_and_timeouts() {
    let scratch = Scratch::new();
    let trace = scratch.write("t", unzipped(SECOND_RECORDING));
    let printed =
        |arguments: &[&str]| outcome(&mut isolated(&scratch, &[arguments, &[&trace]].concat())).0;
    let summary = |process| -> serde_json::Value {
        serde_json::from_str(&printed(&["summary", "--json", "-p", process])).unwrap()
    };
    for (process, file, line, role) in [
        ("glib", "/opt/demo/glib.c", 6, "runs"),
        ("python3", "/opt/demo/thread.py", 14, "waits"),
    ] {
        let summary = summary(process);
        let code = serde_json::json!({"function": "poll_for_work", "file": file, "line": line, "role": role});
        assert_eq!(summary["findings"][0]["code"], code);
        assert_eq!(
            summary["threads"][0]["timeout_ms"]
                .as_f64()
                .unwrap()
                .round(),
            20.0
        );
        assert!(summary["recorder_wakeups"].as_u64() > Some(0));
    }
    assert!(
        printed(&["processes", "--json", "-p", "sh", "--children"]).contains("/opt/demo/glib 2")
    );
    assert!(printed(&["folded", "--frames=all", "-p", "glib"]).contains(";do_sys_poll;"));
    assert!(printed(&["folded", "--side=ran", "-p", "glib"]).contains(";poll_for_work "));
    assert!(printed(&["top", "--weight=cpu"]).contains("only the start of each run"));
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
        refusal_with(16, 3)
            .contains("format version 3, and this one reads up to 2; update wakegraph")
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
