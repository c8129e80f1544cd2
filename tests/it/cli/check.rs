//! The limits of `check`, and what keeps it from passing by accident.

use crate::reports::waits::late_thread;
use crate::support::script_builder::{Script, TIMER};
use crate::support::tracer_builder;
use crate::support::tracer_builder::rounds;
use crate::support::traces::METRONOME;
use crate::support::{Scratch, fixture, json, refusal, run, text, wakegraph};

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
    assert!(run(&["check", &fixture(METRONOME), "--max-rate", "140"]).starts_with("ok"));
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
fn every_wakeup_counts_and_idle_ones_tell_nothing_of_a_busy_machine() {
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
    assert_eq!(limit(&["-p", "poller", "--idle-only"]).0, Some(2));
    assert_eq!(limit(&["-p", "poller,busy"]).0, Some(1));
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
        markdown.contains("- **50.0/s** `'@all'<b> ('@all'<b>), tid 7, in app_sleep`\n"),
        "{markdown}"
    );
}

#[test]
fn a_trace_after_two_dashes_is_an_input_and_no_command() {
    let scratch = Scratch::new();
    let trace = scratch.write("trace", poller("poller").0);
    assert!(run(&["check", "--max-rate", "60", "--", &trace]).starts_with("ok: 50.0"));
}

fn case(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("cases/traces/{name}"))).unwrap()
}

#[test]
fn a_wait_that_is_still_open_counts_unless_its_thread_has_ended() {
    let deadlock = case("never-woken.txt");
    let (status, printed) = check(&deadlock, &["--max-wait", "100"]);
    assert!(
        status == Some(1)
            && printed.contains("is at least 8780.1 ms")
            && printed.contains("ui (102) asleep"),
        "{printed}"
    );
    let scratch = Scratch::new();
    assert!(
        run(&["waits", &scratch.write("trace", &deadlock)])
            .contains("1. at least 8.78 s at 0.220 s: ui")
    );

    let ended = deadlock.replace(
        "prev_pid=102 prev_prio=120 prev_state=S",
        "prev_pid=102 prev_prio=120 prev_state=X",
    );
    assert_eq!(
        check(&ended, &["--max-wait", "100", "--thread", "ui"]).0,
        Some(0)
    );
}

#[test]
fn a_ticker_that_is_asleep_at_the_end_is_not_waiting() {
    let mut script = poller("poller");
    script.nap(1_015_000, ("other", 8));
    assert_eq!(
        check(&script.0, &["--max-wait", "5", "-p", "poller"]).0,
        Some(0)
    );
}

#[test]
fn a_thread_that_never_leaves_its_cpu_has_all_of_its_time() {
    let trace = case("never-switches.txt");
    let (status, printed) = check(&trace, &["--max-cpu", "500", "-p", "100"]);
    assert!(
        status == Some(1) && printed.starts_with("FAILED: 1000.1 ms"),
        "{printed}"
    );
    let scratch = Scratch::new();
    let summary = json(&["summary", "--json", &scratch.write("trace", trace)]);
    assert_eq!(
        summary["processes"][0]["cpu_ms_per_s"]
            .as_f64()
            .unwrap()
            .round(),
        1000.0
    );
}

#[test]
fn a_trace_that_is_cut_gets_no_verdict() {
    let scratch = Scratch::new();
    for name in [
        "linux/desktop.perf.data.gz",
        "linux/desktop.perf-script.txt.gz",
        "linux/metronome-zstd.perf.data",
    ] {
        let whole = std::fs::read(fixture(name)).unwrap();
        let cut = scratch.write("cut", &whole[..whole.len() * 2 / 3]);
        for limit in [
            ["--max-rate", "100000"],
            ["--max-rate", "1"],
            ["--max-cpu", "9000"],
            ["--max-wait", "100000"],
        ] {
            let message = refusal(&[&["check", &cut], &limit[..]].concat());
            assert!(
                message.contains("the trace is not whole"),
                "{name}: {message}"
            );
        }
    }
}

#[test]
fn only_the_gaps_in_the_subjects_own_switches_are_doubted_or_warned_of() {
    let scratch = Scratch::new();
    let mut script = Script::default();
    for time_us in (0..50).map(|round| round * 20_407) {
        script.nap(time_us, ("poller", 7)).switch(
            1,
            time_us + 500,
            ("swapper", 0),
            "R",
            ("hidden", 9),
            &[],
        );
    }
    let (status, printed) = check(&script.0, &["--max-rate", "51", "-p", "poller"]);
    assert!(
        status == Some(0) && !printed.contains("Warning"),
        "{printed}"
    );
    assert_eq!(
        check(&script.0, &["--max-rate", "51", "--thread", "hidden"]).0,
        Some(2)
    );
    let trace = scratch.write("trace", &script.0);
    assert!(
        run(&[&trace]).contains("Switches are missing")
            && !run(&[&trace, "-p", "poller"]).contains("missing")
    );
}

#[test]
fn a_result_in_json_is_a_base_however_it_was_saved() {
    let scratch = Scratch::new();
    let napper = |naps: u64| {
        let mut script = Script::default();
        (0..naps).for_each(|nap| _ = script.nap(nap * 1_000_000 / (naps - 1), ("app", 7)));
        script.0
    };
    let baseline = |naps| check(&napper(naps), &["--json"]).1;
    let compare = |naps, base: &[u8]| {
        check(
            &napper(naps),
            &[
                "--max-increase",
                "10",
                "--diff-base",
                &scratch.write("base", base),
            ],
        )
    };
    let saved = baseline(50);
    let in_utf16 = "\u{feff}"
        .encode_utf16()
        .chain(saved.replace('\n', "\r\n").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    for base in [saved.as_bytes(), &in_utf16] {
        assert_eq!(
            [54, 70].map(|naps| compare(naps, base).0),
            [Some(0), Some(1)]
        );
    }
    assert!(
        compare(70, saved.as_bytes())
            .1
            .contains("app (app): 50.0 → 70.0")
    );
    assert_eq!(
        [3, 9].map(|naps| compare(naps, baseline(2).as_bytes()).0),
        [Some(0), Some(1)]
    );
    assert_eq!(compare(50, &saved.as_bytes()[..100]).0, Some(2));
    assert!(refusal(&["top", &scratch.write("base", &saved)]).contains("the result of a check"));

    let (status, printed) = check(
        &napper(50),
        &["--json", "--max-rate", "20", "--max-cpu", "900"],
    );
    let result: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let limits = &result["limits"];
    assert!(status == Some(1) && result["verdict"] == "failed" && limits[1]["verdict"] == "ok");
    assert!(limits[0]["limit"] == 20.0 && limits[0]["value"].as_f64().unwrap().round() == 50.0);
}

#[test]
fn every_report_leaves_a_commands_start_up_out_and_says_so() {
    let trace = fixture("linux/pollers-recorded-v2.data.gz");
    let summary = |options: &[&str]| json(&[&["summary", "--json", &trace], options].concat());
    let (settled, whole) = (summary(&[]), summary(&["--from", "0"]));
    let count = |value: &serde_json::Value| value.as_u64().unwrap();
    assert_eq!(
        count(&settled["idle_wakeups"]) + count(&settled["start_up"]["wakeups"]),
        count(&whole["idle_wakeups"])
    );
    assert!(whole["idle_wakeups"] == 208 && whole["start_up"].is_null());
    assert!(settled["findings"][0]["timing"]["start_s"].as_f64() >= settled["start_s"].as_f64());
    assert!(settled["start_s"].as_f64() > Some(0.0));
    for report in [
        "summary",
        "chains",
        "exits",
        "waits",
        "processes",
        "top",
        "dot",
        "svg",
        "html",
        "callgrind",
        "folded",
    ] {
        let output = wakegraph(&[report, &trace]).output().unwrap();
        assert!(
            (text(&output.stdout) + &text(&output.stderr)).contains("Start-up ("),
            "{report}"
        );
    }
}
