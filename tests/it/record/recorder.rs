//! How a recording starts and ends, and what its file holds.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Recording, build};
use crate::support::{Scratch, fixture, json, refusal, run, succeed, text, tool, wakegraph};

fn names_in(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.dir()).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs root"]
fn live_recording_that_fails_leaves_the_old_file() {
    let scratch = Scratch::new();
    let old = scratch.write("t", "the old recording");
    assert!(refusal(&["record", "-o", &old, "--", "./absent"]).contains("cannot run ./absent"));
    assert_eq!(names_in(&scratch), ["t"]);
    assert_eq!(fs::read_to_string(old).unwrap(), "the old recording");
}

/// The wakeups of a program in a recording that was cut off, which perf reads too.
fn wakeups_in_unfinished(trace: &str, program: &str) -> u64 {
    assert!(tool("perf", &["script", "-F", "comm", "-i", trace]).contains(program));
    let summary = json(&["summary", "--json", "--all-wakeups", "-p", program, trace]);
    assert!(
        summary["warnings"].to_string().contains("was cut off"),
        "{summary}"
    );
    summary["idle_wakeups"].as_u64().unwrap()
}

#[test]
#[ignore = "needs perf, cc and root"]
fn live_recording_that_is_killed_stays_readable_beside_any_old_file() {
    let scratch = Scratch::new();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    let trace = scratch.path("t");
    let record_and_kill = || {
        let mut recorder = wakegraph(&["record", "-q", "-o", &trace, "--", &program, "3"])
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(2800));
        recorder.kill().unwrap();
        recorder.wait().unwrap();
    };
    record_and_kill();
    assert!(wakeups_in_unfinished(&trace, "sleep_loop") >= 40);

    let first = fs::read(&trace).unwrap();
    record_and_kill();
    assert!(fs::read(&trace).unwrap() == first);
    let partial = names_in(&scratch).pop().unwrap();
    assert!(
        partial.starts_with("t.partial-")
            && wakeups_in_unfinished(&scratch.path(&partial), "sleep_loop") >= 40
    );
}

#[test]
#[ignore = "needs perf, cc, unshare and root"]
fn live_recording_that_fills_the_disk_stays_readable() {
    let scratch = Scratch::new();
    let program = build(&scratch, "sleep_loop.c").remove(0);
    fs::create_dir(scratch.path("disk")).unwrap();
    let script = "mount -t tmpfs -o size=600k none disk && \"$0\" record -o disk/t -- \"$1\" 60; \
                  echo $?; cp disk/t t";
    let mut command = Command::new("unshare");
    command.args([
        "--mount",
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_wakegraph"),
        &program,
    ]);
    let output = succeed(command.current_dir(scratch.dir()));
    let said = text(&output.stderr);
    assert!(
        text(&output.stdout) == "2\n" && said.contains("No space left") && said.contains("disk/t"),
        "{said}"
    );
    assert!(wakeups_in_unfinished(&scratch.path("t"), "sleep_loop") >= 5);
}

#[test]
#[ignore = "needs perf, cc and root"]
fn live_storm_has_the_counts_of_perf_record() {
    /// With many more, an unoptimized recorder falls behind and loses events.
    const NAPS: &str = "300";

    let scratch = Scratch::new();
    let storm = scratch.path("storm");
    tool(
        "cc",
        &[
            "-O2",
            "-pthread",
            concat!(env!("CARGO_MANIFEST_DIR"), "/benches/storm.c"),
            "-o",
            &storm,
        ],
    );
    let [ours, perfs] = ["ours", "perfs"].map(|name| scratch.path(name));
    let perf = [
        "record",
        "-a",
        "-m",
        "16M",
        "-e",
        "sched:sched_switch,sched:sched_waking",
        "-o",
        &perfs,
        "--",
    ];
    tool(
        "perf",
        &[
            &perf[..],
            &[
                env!("CARGO_BIN_EXE_wakegraph"),
                "record",
                "-o",
                &ours,
                "--",
                &storm,
                NAPS,
            ],
        ]
        .concat(),
    );

    let text = scratch.write("text", tool("perf", &["script", "-i", &ours]));
    let counts = |trace: &str| -> BTreeMap<u64, [f64; 2]> {
        let summary = json(&["summary", "--json", trace]);
        let threads = summary["threads"].as_array().unwrap().iter();
        threads
            .filter(|thread| {
                thread["name"]
                    .as_str()
                    .is_some_and(|name| name.starts_with("storm "))
            })
            .map(|thread| {
                (
                    thread["tid"].as_u64().unwrap(),
                    ["idle_wakeups", "context_switches"].map(|key| thread[key].as_f64().unwrap()),
                )
            })
            .collect()
    };
    let expected = counts(&perfs);
    assert_eq!(expected.len(), 16);
    for found in [counts(&ours), counts(&text)] {
        for (tid, expected) in &expected {
            let is_close =
                |kind: usize| (found[tid][kind] - expected[kind]).abs() <= expected[kind] / 100.0;
            assert!(
                is_close(0) && is_close(1),
                "{:?} for {expected:?}",
                found[tid]
            );
        }
    }
}

#[test]
#[ignore = "needs root"]
fn live_children_are_followed_and_the_recorder_is_set_aside() {
    let scratch = Scratch::new();
    // Some of them may end on a busy CPU, and a finding takes five that do not.
    let script = "for lap in 1 2 3; do for step in 1 2 3 4 5 6 7 8; do sleep 0.0$step; done; done; \
                  exit";
    let recording = Recording::by(
        &scratch,
        &["--command-lines", "--", "sh", "-c", script],
        |_| {},
    );
    assert!(
        recording
            .printed
            .contains("sleep runs as 24 short-lived processes"),
        "{}",
        recording.printed
    );
    let processes =
        |options: &[&str]| run(&[&["processes", "--json", &recording.trace], options].concat());
    assert!(!processes(&["-p", "sh"]).contains("\"sleep 0.01\""));
    assert!(processes(&["-p", "sh", "--children"]).contains("\"sleep 0.01\""));

    let summary = recording.summary();
    let own = json(&["summary", "--json", "-p", "wakegraph", &recording.trace]);
    assert!(
        summary["recorder_wakeups"].as_u64() > Some(0)
            && summary["recorder_wakeups"] == own["idle_wakeups"]
    );
    assert!(
        summary["threads"]
            .as_array()
            .unwrap()
            .iter()
            .all(|thread| thread["process"] != "wakegraph")
    );
}

#[test]
#[ignore = "needs root"]
fn live_recording_of_a_running_process_ends_with_it() {
    let scratch = Scratch::new();
    let mut program = Command::new("sleep").arg("1.5").spawn().unwrap();
    let recording = Recording::by(
        &scratch,
        &["-d", "60", "-p", &program.id().to_string()],
        |_| {},
    );
    assert!(recording.summary()["duration_s"].as_f64() < Some(30.0));
    program.wait().unwrap();
}

#[test]
fn a_useless_output_or_duration_is_refused_before_recording() {
    let scratch = Scratch::new();
    assert!(refusal(&["record", "-o", &scratch.path("")]).contains("ordinary file"));
    assert!(refusal(&["record", "-o", &scratch.path("no/such/t")]).contains("cannot write"));
    assert!(refusal(&["record", "--duration", "0"]).contains("above 0"));
    let trace = scratch.path("t");
    assert!(
        refusal(&["record", "-o", &trace, "-p", "no-such-program"]).contains("no such process")
    );
    assert!(
        refusal(&["record", "-o", &trace, "--user", "no-such-user", "true"])
            .contains("no such user")
    );
    assert_eq!(names_in(&scratch), [""; 0]);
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
#[ignore = "needs cc and root"]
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
#[ignore = "needs root"]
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
#[ignore = "needs chromium and root"]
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
