//! The summary's periods and findings, and chains.

use serde_json::{Value, json};

use crate::support::etl_builder::{AT_START, Etl};
use crate::support::random::Random;
use crate::support::script_builder::{IDLE, Script, TIMER};
use crate::support::traces::{
    MADE_DESKTOP, METRONOME, fixture_summary, report_on, summary_of, thread, warns,
};
use crate::support::{Scratch, fixture, json, run, succeed, text, wakegraph};

fn findings(summary: &Value) -> &[Value] {
    summary["findings"].as_array().unwrap()
}

pub(super) fn naps(times_us: impl Iterator<Item = u64>) -> String {
    let mut script = Script::default();
    times_us.for_each(|time_us| _ = script.nap(time_us, ("sleeper", 7)));
    script.0
}

#[test]
fn the_text_reports_on_the_metronome_read_as_they_should() {
    for (name, arguments) in [
        ("summary", &["summary"][..]),
        ("chains", &["chains"]),
        ("processes", &["processes"]),
        ("summary_tsv", &["summary", "--tsv"]),
    ] {
        insta::assert_snapshot!(
            name,
            run(&[arguments, &["--symbolize", "none", &fixture(METRONOME)]].concat())
        );
    }
}

#[test]
fn the_summary_fits_in_120_columns() {
    let mut script = Script::default();
    let name = "a very long thread name ".repeat(8);
    (0..30).for_each(|round| _ = script.nap(round * 10_000, (name.trim(), 4_000_000)));
    for summary in [
        report_on(&script.0, &["summary"]),
        run(&[&fixture(MADE_DESKTOP)]),
    ] {
        assert!(
            summary.lines().all(|line| line.chars().count() <= 120),
            "{summary}"
        );
    }
}

#[test]
fn the_poller_is_the_first_finding_with_its_period_and_function() {
    let summary = fixture_summary(METRONOME, &[]);
    let first = &findings(&summary)[0];
    assert_eq!(
        [&first["kind"], &first["thread"], &first["function"]],
        ["periodic", "poller", "poll_for_work"]
    );
    assert!((thread(&summary, 121)["period_ms"].as_f64().unwrap() - 11.7).abs() < 0.2);
    assert_eq!(findings(&summary)[1]["kind"], "chain");
}

#[test]
fn the_desktop_findings_name_two_timers_and_a_chromium_chain() {
    let summary = fixture_summary("linux/desktop.perf-script.txt.gz", &[]);
    let period_of = |name: &str| {
        findings(&summary)
            .iter()
            .find(|finding| finding["thread"] == name)
            .unwrap()["period_ms"]
            .as_f64()
            .unwrap()
    };
    assert!(
        (40.0..43.0).contains(&period_of("node"))
            && (100.0..105.0).contains(&period_of("redis-server"))
    );
    assert!(
        findings(&summary)
            .iter()
            .any(|finding| finding["kind"] == "chain" && finding["process"] == "chromium")
    );
    assert!(
        warns(&summary, "--call-graph dwarf")
            && !warns(&fixture_summary(METRONOME, &[]), "--call-graph dwarf")
    );
}

#[test]
fn threads_that_wake_at_random_get_no_period() {
    for (seed, (least_us, spread_us)) in (0..12).zip(
        [(100, 20_000), (5_000, 10_000), (10_000, 10_000)]
            .into_iter()
            .cycle(),
    ) {
        let mut random = Random(seed);
        let mut time_us = 0;
        let summary = summary_of(naps((0..30 + seed * 20).map(|_| {
            time_us += least_us + random.below(spread_us) as u64;
            time_us
        })));
        assert_eq!(
            [
                &thread(&summary, 7)["period_ms"],
                &findings(&summary)[0]["kind"]
            ],
            [&json!(null), &json!("polling")],
            "seed {seed}"
        );
    }
}

#[test]
fn regular_bursts_are_a_finding_but_no_period() {
    let summary = summary_of(naps(
        (0..90).map(|nap| nap / 3 * 200_000 + [0, 100, 400][nap as usize % 3]),
    ));
    assert_eq!(thread(&summary, 7)["period_ms"], json!(null));
    assert!(
        findings(&summary)[0]["text"]
            .as_str()
            .unwrap()
            .contains("in bursts every 200 ms")
    );
}

#[test]
fn a_period_that_holds_only_briefly_says_for_how_long() {
    let summary = summary_of(naps((0..100).map(|nap| nap * 500).chain([60_000_000])));
    assert!(
        findings(&summary)[0]["text"]
            .as_str()
            .unwrap()
            .contains("every 500 µs (for 50 ms in all)"),
        "{summary}"
    );
}

/// Each nap is (time in ms, tid), of threads that all have one name and process.
fn pool(naps: impl Iterator<Item = (u64, u32)>) -> Vec<u8> {
    let mut etl = Etl::new();
    etl.process(AT_START, 10, "app.exe", "");
    for (time_ms, tid) in naps {
        etl.at(0, time_ms * 1000)
            .thread(AT_START, 10, tid, "worker")
            .ready(tid, true)
            .switch(0, tid)
            .switch(tid, 0);
    }
    etl.finish()
}

#[test]
fn short_lived_threads_that_do_the_same_work_are_one_finding_and_one_origin() {
    let trace = pool((0..300).map(|nap| (nap * 10, 100 + nap as u32 / 3)));
    let summary = summary_of(&trace);
    let [finding] = findings(&summary) else {
        panic!("{summary}")
    };
    assert_eq!(finding["wakeups"], 300);
    assert!(
        finding["text"]
            .as_str()
            .unwrap()
            .contains("together with 99 threads like it, wakes about 100 times")
    );
    assert_eq!(
        report_on(&trace, &["chains"]).matches("→ worker").count(),
        1
    );
}

#[test]
fn threads_of_one_name_with_different_periods_are_different_findings() {
    let trace = pool((0..1000).filter_map(|ms| {
        [(10, 0, 7), (50, 5, 8)]
            .iter()
            .find(|t| ms % t.0 == t.1)
            .map(|t| (ms, t.2))
    }));
    let periods: Vec<_> = findings(&summary_of(trace))
        .iter()
        .map(|finding| finding["period_ms"].clone())
        .collect();
    assert_eq!(periods, [10.0, 50.0]);
}

#[test]
fn merged_traces_of_one_program_give_each_finding_once() {
    let found = |summary: Value, copies: u64| -> Vec<_> {
        let share = |finding: &Value| {
            (
                finding["thread"].clone(),
                finding["wakeups"].as_u64().unwrap() / copies,
            )
        };
        findings(&summary).iter().map(share).collect()
    };
    assert_eq!(
        found(fixture_summary(MADE_DESKTOP, &[&fixture(MADE_DESKTOP)]), 2),
        found(fixture_summary(MADE_DESKTOP, &[]), 1)
    );
}

#[test]
fn an_option_that_does_nothing_or_only_part_of_its_job_gets_a_warning() {
    let scratch = Scratch::new();
    let trace = fixture(METRONOME);
    let desktop = fixture("linux/desktop.perf-script.txt.gz");
    let export = scratch.path("export.pb.gz");
    run(&["pprof", &trace, "-o", &export]);
    for (arguments, words) in [
        (
            &["top", &trace, "--diff-base", &export, "-p", "metronome"][..],
            "--process applies to traces only",
        ),
        (
            &["dot", &trace, "--graph", "threads", "--hide", "main"],
            "--hide does nothing here",
        ),
        (
            &["summary", &trace, "--weight", "run"],
            "--weight does nothing here",
        ),
        (&["top", &trace, "--mean"], "always 1"),
        (
            &["check", &trace, "--max-rate", "999", "--diff-base", &trace],
            "without --max-increase",
        ),
        (
            &[
                "check",
                &trace,
                "--max-increase",
                "5",
                "--diff-base",
                &desktop,
                "--thread",
                "node",
            ],
            "has no thread node",
        ),
    ] {
        let said = text(&succeed(&mut wakegraph(arguments)).stderr);
        assert!(said.contains(words), "{arguments:?}: {said}");
    }
}

#[test]
fn a_long_ready_delay_is_a_finding() {
    let mut script = Script::default();
    for time_us in (0..10).map(|round| round * 100_000) {
        script.waking(0, time_us, IDLE, ("late", 7), TIMER).switch(
            0,
            time_us + 20_000,
            IDLE,
            "R",
            ("late", 7),
            &[],
        );
        script.switch(0, time_us + 20_050, ("late", 7), "S", IDLE, &["app_sleep"]);
    }
    let summary = summary_of(&script.0);
    assert!(
        findings(&summary)
            .iter()
            .any(|finding| finding["kind"] == "ready_delay" && finding["function"] == "app_sleep")
    );
}

#[test]
fn a_busy_machine_points_to_all_wakeups() {
    let hog = ("hog", 5);
    let sleeper = ("sleeper", 7);
    let mut script = Script::default();
    for time_us in (0..20).map(|round| round * 10_000) {
        script.waking(0, time_us, hog, sleeper, TIMER).switch(
            0,
            time_us + 10,
            hog,
            "R",
            sleeper,
            &["app_spin"],
        );
        script.switch(0, time_us + 50, sleeper, "S", hog, &["app_sleep"]);
    }
    assert!(warns(&summary_of(&script.0), "count all 20 wakeups"));
    assert!(report_on(&script.0, &["top"]).contains("--all-wakeups"));
    let all: Value = serde_json::from_str(&report_on(
        &script.0,
        &["summary", "--json", "--all-wakeups"],
    ))
    .unwrap();
    assert_eq!(
        [&all["idle_wakeups"], &all["wakers"]],
        [&json!(20), &json!({"interrupt": 20})]
    );
}

#[test]
fn a_chain_is_followed_from_its_timer_to_its_end() {
    assert!(
        run(&["chains", &fixture(METRONOME)])
            .contains("26  timer → ui producer → relay → consumer  (uneven 0.40–2.43 s, ")
    );
    let origins = json(&["chains", "--json", &fixture(METRONOME)])["origins"].clone();
    assert_eq!(
        origins
            .as_array()
            .unwrap()
            .iter()
            .map(|origin| origin["wakeups"].as_u64().unwrap())
            .sum::<u64>(),
        371
    );
}

#[test]
fn a_ping_pong_folds_into_one_chain() {
    let tasks = [("ping", 1), ("pong", 2)];
    let mut script = Script::default();
    script
        .waking(0, 0, IDLE, tasks[0], TIMER)
        .switch(0, 10, IDLE, "R", tasks[0], &[]);
    for turn in 0..1000 {
        let time_us = 100 + u64::from(turn) * 100;
        let cpu = turn % 2;
        let [waker, woken] = [turn, turn + 1].map(|turn| tasks[turn as usize % 2]);
        script
            .waking(cpu, time_us, waker, woken, &["app_send"])
            .switch(cpu, time_us + 10, waker, "S", IDLE, &["app_receive"]);
        script.switch(1 - cpu, time_us + 20, IDLE, "R", woken, &[]);
    }
    let chains: Value = serde_json::from_str(&report_on(&script.0, &["chains", "--json"])).unwrap();
    let [chain] = &chains["origins"][0]["chains"].as_array().unwrap()[..] else {
        panic!("{chains:#}")
    };
    assert_eq!(
        json!([chain["steps"], chain["wakeups"], chain["total_wakeups"]]),
        json!([["timer", "ping", "pong"], 500, 1001])
    );
}

#[test]
fn interrupts_are_named_by_kind() {
    for (function, kind) in [
        ("net_rx_action", "network"),
        ("blk_mq_end_request", "disk"),
        ("evdev_events", "input"),
        ("mystery", "interrupt"),
    ] {
        let mut script = Script::default();
        script.waking(
            1,
            0,
            ("bystander", 5),
            ("sleeper", 7),
            &[
                "try_to_wake_up",
                function,
                "asm_common_interrupt",
                "app_innocent",
            ],
        );
        script.switch(0, 10, IDLE, "R", ("sleeper", 7), &[]);
        assert!(report_on(&script.0, &["chains"]).contains(&format!("{kind} → sleeper")));
        assert!(
            report_on(&script.0, &["folded", "--side", "waker"])
                .ends_with(&format!("interrupt;asm_common_interrupt;{function} 1\n"))
        );
    }
}
