//! Traces against a base, and merged.

use crate::support::script_builder::{IDLE, Script};
use crate::support::traces::{METRONOME, warns};
use crate::support::{Scratch, fixture, json, run, succeed, text, wakegraph};

const SLOW_POLL: &str = "linux/metronome-slow-poll.perf-script.txt.gz";

#[test]
fn a_fix_shows_as_the_largest_drop_and_its_reverse_fails_the_check() {
    let before = fixture(METRONOME);
    let after = fixture(SLOW_POLL);
    let largest =
        &json(&["summary", "--json", &after, "--diff-base", &before])["diff"]["threads"][0];
    assert!(largest["name"] == "poller" && largest["change"].as_f64().unwrap() < -40.0);
    assert!(
        run(&["chains", &after, "--diff-base", &before])
            .lines()
            .nth(3)
            .unwrap()
            .contains("timer → poller")
    );

    let check = |new: &str, old: &str| {
        wakegraph(&[
            "check",
            new,
            "--diff-base",
            old,
            "--max-increase",
            "50",
            "--thread",
            "poller",
        ])
        .output()
        .unwrap()
    };
    let failed = check(&before, &after);
    assert!(failed.status.code() == Some(1) && text(&failed.stdout).contains("poller (metronome)"));
    assert_eq!(check(&after, &before).status.code(), Some(0));
}

#[test]
fn twice_the_wakeups_in_twice_the_time_is_no_change() {
    let scratch = Scratch::new();
    let [short, long] = [(100, 7), (200, 8)].map(|(count, tid)| {
        let mut script = Script::default();
        script.switch(
            0,
            0,
            ("sleeper", tid),
            "S",
            IDLE,
            &["__schedule", "app_sleep", "app_main"],
        );
        (1..=count).for_each(|round| _ = script.nap(round * 100_000 - 60, ("sleeper", tid)));
        scratch.write(&count.to_string(), script.0)
    });
    for report in [&["summary"][..], &["top"], &["dot", "--graph", "threads"]] {
        let output = succeed(&mut wakegraph(
            &[report, &[&long, "--diff-base", &short]].concat(),
        ));
        let text = text(&[output.stdout, output.stderr].concat()).to_lowercase();
        assert!(
            text.contains("no difference") && text.contains("per second"),
            "{text}"
        );
    }
}

#[test]
fn several_traces_are_merged() {
    let merged = json(&[
        "summary",
        "--json",
        &fixture(METRONOME),
        &fixture(SLOW_POLL),
    ]);
    assert_eq!(merged["idle_wakeups"], 371 + 337);
    assert!((merged["duration_s"].as_f64().unwrap() - 7.474).abs() < 0.001);
}

#[test]
fn a_trace_equals_its_own_export() {
    let scratch = Scratch::new();
    let trace = fixture(METRONOME);
    let export = scratch.path("export.pb.gz");
    run(&["pprof", &trace, "-o", &export]);
    assert!(
        run(&["top", &trace, "--diff-base", &export])
            .contains("Showing nodes accounting for 0, 0% of 371")
    );
    assert!(run(&["top", &export, "--side", "waker"]).contains("Type: waker_all"));
}

#[test]
fn a_warning_names_its_input_when_there_are_several() {
    let summary = json(&[
        "summary",
        "--json",
        &fixture(METRONOME),
        "--diff-base",
        &fixture("linux/metronome-no-stacks.perf-script.txt.gz"),
    ]);
    assert!(warns(
        &summary,
        "metronome-no-stacks.perf-script.txt.gz: The trace has no stacks"
    ));
}
