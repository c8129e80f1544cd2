//! `record`. The tests with `live` in their names trace this machine: they need root, and one at
//! a time a quiet machine, as a busy one has no idle wakeups.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::{Scratch, fixture, json, refusal, run, text, tool, wakegraph};

fn names_in(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.dir()).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Records with a script in perf's place, or with no perf, and returns the error.
fn failure_with_perf(script: Option<&str>, command: &str) -> String {
    let tools = Scratch::new();
    let scratch = Scratch::new();
    if let Some(script) = script {
        let perf = tools.write("perf", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(perf, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let old = scratch.write("t", "the old recording");
    let output = wakegraph(&["record", "-o", &old, "--", command])
        .env("PATH", tools.dir())
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), names_in(&scratch)),
        (Some(2), vec!["t".to_owned()])
    );
    assert_eq!(fs::read_to_string(old).unwrap(), "the old recording");
    text(&output.stderr)
}

#[test]
fn a_failed_recording_gives_the_cause_and_leaves_the_old_file() {
    let failure = |script| failure_with_perf(script, env!("CARGO_BIN_EXE_wakegraph"));
    assert!(failure(None).contains("recording needs perf"));
    let denied = failure(Some(
        "echo 'Error: No permissions to read /sys/kernel/tracing/events' >&2; exit 129",
    ));
    assert!(
        denied.contains("record -o") && denied.contains("sudo ") || denied.contains("--privileged"),
        "{denied}"
    );
    assert!(
        failure(Some(
            "echo 'Error: Unable to find debugfs/tracefs' >&2; exit 1"
        ))
        .contains("mount -t tracefs")
    );
    assert!(
        failure(Some("cat; echo 'No space left on device' >&2; exit 1"))
            .contains("No space left on device")
    );
    assert!(failure_with_perf(Some("cat"), "./absent").contains("cannot run ./absent"));
}

#[test]
fn a_useless_output_or_duration_is_refused_before_recording() {
    let scratch = Scratch::new();
    assert!(refusal(&["record", "-o", &scratch.path("")]).contains("ordinary file"));
    assert!(refusal(&["record", "-o", &scratch.path("no/such/t")]).contains("cannot write"));
    assert!(refusal(&["record", "--duration", "0"]).contains("above 0"));
}

fn build_metronome(scratch: &Scratch, flags: &[&str]) -> String {
    let binary = scratch.path("metronome");
    tool(
        "cc",
        &[
            &[
                "-g",
                "-pthread",
                &fixture("linux/metronome.c"),
                "-o",
                &binary,
            ],
            flags,
        ]
        .concat(),
    );
    binary
}

#[test]
#[ignore = "needs perf, cc and root"]
fn live_recording_finds_the_poller_even_when_its_binary_is_gone() {
    let scratch = Scratch::new();
    let binary = build_metronome(&scratch, &["-O0"]);
    let trace = scratch.path("t");
    let printed = run(&["record", "-o", &trace, "--", &binary, "2"]);
    fs::remove_file(binary).unwrap();
    for summary in [printed, run(&["summary", &trace])] {
        assert!(
            summary.contains("poller") && summary.contains("poll_for_work"),
            "{summary}"
        );
    }
    assert!(run(&["folded", &trace, "--frames=all", "--thread=poller"]).contains("do_nanosleep"));
    assert!(tool("perf", &["script", "-f", "-F", "comm,event", "-i", &trace]).contains("poller"));
    assert_eq!(names_in(&scratch), ["t"]);
}

#[test]
#[ignore = "needs perf, cc and root"]
fn live_dwarf_recording_shows_whole_stacks_without_frame_pointers() {
    let scratch = Scratch::new();
    let binary = build_metronome(
        &scratch,
        &["-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls"],
    );
    let stacks = |method| {
        run(&[
            "record",
            "-o",
            &scratch.path("t"),
            "--call-graph",
            method,
            "--",
            &binary,
            "1",
        ]);
        run(&[
            "folded",
            &scratch.path("t"),
            "--all-wakeups",
            "--frames=user",
            "-p",
            "metronome",
        ])
    };
    let whole = ";poller;poll_for_work;sleep_ms;";
    let unwound = stacks("dwarf");
    assert!(
        unwound.contains(whole) && unwound.contains(";relay;wait_for_task;receive_byte;"),
        "{unwound}"
    );
    assert!(!stacks("fp").contains(whole));
}

#[test]
#[ignore = "needs perf and root"]
fn live_recording_ends_cleanly_on_ctrl_c_and_after_its_duration() {
    let scratch = Scratch::new();
    let trace = scratch.path("t");
    let mut command = wakegraph(&["record", "-o", &trace]);
    let mut recorder = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(recorder.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().starts_with("Recording"));
    tool(
        "sh",
        &["-c", &format!("sleep 0.5; kill -INT {}", recorder.id())],
    );
    let output = recorder.wait_with_output().unwrap();
    assert!(
        output.status.success() && text(&output.stdout).contains("wakeups"),
        "{:?}",
        notes.collect::<Vec<_>>()
    );

    run(&[
        "record",
        "-o",
        &trace,
        "--duration",
        "0.5",
        "--",
        "sleep",
        "600",
    ]);
    assert!(
        json(&["summary", "--json", &trace])["context_switches"]
            .as_u64()
            .unwrap()
            > 0
    );
    assert_eq!(names_in(&scratch), ["t"]);
}

#[test]
#[ignore = "needs perf, chromium and root"]
fn live_recording_of_chromium_shows_its_process_types() {
    let scratch = Scratch::new();
    let page = format!(
        "file://{}",
        scratch.write("tick.html", "<script>setInterval(() => {}, 20)</script>")
    );
    let trace = scratch.path("t");
    let home = format!("--user-data-dir={}", scratch.path("profile"));
    let offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ];
    let flags = [
        "--headless",
        "--no-sandbox",
        "--no-first-run",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        &home,
    ];
    // Chromium is gone before the recording ends, so its titles must have been read in time.
    let script = [
        "sh",
        "-c",
        "timeout 6 chromium \"$@\" >/dev/null 2>&1; sleep 1",
        "sh",
    ];
    run(&[
        &["record", "-o", &trace, "--"],
        &script[..],
        &offline,
        &flags,
        &[&page],
    ]
    .concat());
    let summary = json(&["summary", "--json", "--all-wakeups", &trace]);
    let types: Vec<_> = summary["threads"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|t| t["process_type"].as_str())
        .collect();
    for wanted in ["browser", "renderer", "gpu-process", "NetworkService"] {
        assert!(types.contains(&wanted), "no {wanted} in {types:?}");
    }
}
