//! The limits of `check`, and what keeps it from passing by accident.

use super::waits::late_thread;
use super::{METRONOME, Script, TIMER};
use crate::support::{Scratch, fixture, refusal, run, text, wakegraph};
use crate::tracer_builder::{self, rounds};

fn check(trace: &str, options: &[&str]) -> (Option<i32>, String) {
    let scratch = Scratch::new();
    let output = wakegraph(&[&["check", &scratch.write("trace", trace)], options].concat())
        .output()
        .unwrap();
    (output.status.code(), text(&output.stdout))
}

/// It wakes 50 times in a second, on an idle CPU.
fn poller(name: &str) -> Script {
    let mut script = Script::default();
    for round in 0..50 {
        script.nap(round * 20_407, (name, 7));
    }
    script
}

#[test]
fn a_rate_limit_names_the_threads_responsible() {
    let failed = wakegraph(&["check", &fixture(METRONOME), "--max-rate", "100"])
        .output()
        .unwrap();
    assert!(
        failed.status.code() == Some(1)
            && text(&failed.stdout)
                .lines()
                .nth(1)
                .unwrap()
                .contains("poller")
    );
    assert!(run(&["check", &fixture(METRONOME), "--max-rate", "120"]).starts_with("ok"));
    assert!(
        refusal(&[
            "check",
            &fixture(METRONOME),
            "--max-rate",
            "1",
            "--thread",
            "typo"
        ])
        .contains("no thread typo")
    );
}

#[test]
fn a_wakeup_counts_if_its_cpu_ran_something_outside_the_selection() {
    let (poller, busy) = (("poller", 7), ("busy", 8));
    let mut script = Script::default();
    for time_us in (0..50).map(|round| round * 20_407) {
        script
            .waking(0, time_us, busy, poller, TIMER)
            .switch(0, time_us + 10, busy, "R", poller, &[])
            .switch(0, time_us + 60, poller, "S", busy, &["app_sleep"]);
    }
    let limit = |options: &[&str]| check(&script.0, &[&["--max-rate", "20"], options].concat());
    let (status, printed) = limit(&["-p", "poller"]);
    assert!(
        status == Some(1) && printed.starts_with("FAILED: 50.0 wakeups"),
        "{printed}"
    );
    assert_eq!(limit(&["-p", "poller", "--idle-only"]).0, Some(0));
    assert_eq!(limit(&["-p", "poller,busy"]).0, Some(0));
}

#[test]
fn lost_events_are_an_error_only_if_they_could_change_the_verdict() {
    let trace = poller("poller").0 + "poller 7/7 [000] 101.000005: PERF_RECORD_LOST lost 30\n";
    let status = |limit| check(&trace, &["--max-rate", limit]).0;
    assert_eq!(["40", "60", "90"].map(status), [Some(1), Some(2), Some(0)]);
}

#[test]
fn a_loss_of_unknown_size_is_an_error_unless_the_check_fails_anyway() {
    let [before, after] = [0..50, 50..100].map(|part| tracer_builder::text(&rounds(part)));
    let trace = format!("{before}CPU:0 [LOST EVENTS]\n{after}");
    let status = |trace, limit| check(trace, &["--max-rate", limit]).0;
    assert_eq!(status(&trace, "1"), Some(1));
    assert_eq!(status(&trace, "100000"), Some(2));
    assert_eq!(status(&before, "100000"), Some(0));
}

#[test]
fn a_process_that_only_the_base_has_is_an_error() {
    let scratch = Scratch::new();
    let [new, base] = ["other", "poller"].map(|name| scratch.write(name, poller(name).0));
    let message = refusal(&[
        "check",
        &new,
        "--diff-base",
        &base,
        "--max-increase",
        "10",
        "-p",
        "poller",
    ]);
    assert!(
        message.contains("only the base has a process poller"),
        "{message}"
    );
}

#[test]
fn cpu_time_and_waits_have_limits() {
    let status =
        |options: &[&str]| check(&late_thread(), &[options, &["--thread", "main"]].concat()).0;
    assert_eq!(
        ["33", "34"].map(|ms| status(&["--max-cpu", ms])),
        [Some(1), Some(0)]
    );
    assert_eq!(
        ["299", "300ms"].map(|ms| status(&["--max-wait", ms])),
        [Some(1), Some(0)]
    );
}

#[test]
fn markdown_keeps_a_name_as_text() {
    let (status, markdown) = check(&poller("`@all`<b>").0, &["--max-rate", "20", "--markdown"]);
    assert!(
        status == Some(1)
            && markdown.contains("| **FAILED** | 50.0 wakeups per second; the limit is 20 |"),
        "{markdown}"
    );
    assert!(
        markdown.contains("- **50.0/s** `'@all'<b> ('@all'<b>), tid 7`\n"),
        "{markdown}"
    );
}

#[test]
fn a_trace_after_two_dashes_is_an_input_and_no_command() {
    let scratch = Scratch::new();
    let trace = scratch.write("trace", poller("poller").0);
    assert!(run(&["check", "--max-rate", "60", "--", &trace]).starts_with("ok: 50.0"));
}
