//! Findings, chains, graphs, comparisons and checks.

use serde_json::{Value, json};

use super::{
    IDLE, MADE_DESKTOP, METRONOME, Random, Script, TIMER, fixture_summary, parse_folded, report_on,
    summary_of, thread, threads, warns,
};
use crate::etl_builder::{AT_START, Etl};
use crate::support::{Scratch, fixture, json, refusal, run, succeed, text, tool, wakegraph};

const SLOW_POLL: &str = "linux/metronome-slow-poll.perf-script.txt.gz";

fn findings(summary: &Value) -> &[Value] {
    summary["findings"].as_array().unwrap()
}

fn naps(times_us: impl Iterator<Item = u64>) -> String {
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
    assert!(warns(&summary_of(&script.0), "--all-wakeups"));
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

#[test]
fn the_cost_lands_on_the_programs_own_code() {
    let first_row = |report: &str| {
        report
            .lines()
            .skip_while(|line| !line.contains("flat%"))
            .nth(1)
            .unwrap()
            .to_owned()
    };
    assert!(first_row(&run(&["top", &fixture(METRONOME)])).ends_with(" poll_for_work"));
    assert!(
        first_row(&run(&["top", &fixture(METRONOME), "--frames", "user"]))
            .ends_with(" clock_nanosleep")
    );
    assert!(
        first_row(&run(&["top", &fixture(METRONOME), "--frames", "all"])).ends_with(" __schedule")
    );
    let wakers = run(&["top", &fixture(METRONOME), "--side", "waker"]);
    assert!(
        first_row(&wakers).ends_with(" hrtimer_wakeup")
            && wakers.contains(" post_task\n")
            && wakers.contains(" forward_task\n")
    );
    assert!(
        first_row(&run(&[
            "top",
            &fixture("linux/metronome-dwarf.perf-script.txt.gz")
        ]))
        .ends_with(" poll_for_work")
    );
}

#[test]
fn every_view_totals_what_the_summary_says() {
    for filter in [
        &[][..],
        &["-p", "chrome"],
        &["--thread", "Compositor,183"],
        &["--from", "2", "--to", "4500ms"],
        &["--all-wakeups"],
    ] {
        let summary = fixture_summary(MADE_DESKTOP, filter);
        assert_eq!(
            summary["idle_wakeups"],
            threads(&summary)
                .iter()
                .map(|thread| thread["idle_wakeups"].as_u64().unwrap())
                .sum::<u64>()
        );
        for view in [
            ["--side", "woken"],
            ["--side", "waker"],
            ["--side", "both"],
            ["--frames", "user"],
            ["--ids", "thread"],
        ] {
            let folded = run(&[&["folded", &fixture(MADE_DESKTOP)], filter, &view].concat());
            assert_eq!(
                summary["idle_wakeups"],
                parse_folded(&folded).values().sum::<u64>(),
                "{filter:?} {view:?}"
            );
        }
    }
}

#[test]
fn time_weights_are_in_nanoseconds_and_a_window_sets_the_rate() {
    let script = naps((0..=100).map(|round| round * 10_000));
    for (weight, total) in [
        ("wait", 100 * 9_940_000),
        ("ready", 101 * 10_000),
        ("run", 101 * 50_000),
    ] {
        assert_eq!(
            parse_folded(&report_on(&script, &["folded", "--weight", weight]))
                .values()
                .sum::<u64>(),
            total
        );
    }
    let window: Value = serde_json::from_str(&report_on(
        &script,
        &["summary", "--json", "--from", "0.25", "--to", "0.75"],
    ))
    .unwrap();
    assert_eq!([&window["duration_s"], &window["rate"]], [0.5, 100.0]);
}

#[test]
fn focus_on_either_side_keeps_the_pair() {
    for function in ["post_task", "wait_for_task"] {
        let folded = run(&[
            "folded",
            &fixture(METRONOME),
            "--side",
            "both",
            "--focus",
            function,
        ]);
        assert!(
            folded.contains("wait_for_task;--;post_task") && !folded.contains("poll_for_work"),
            "{folded}"
        );
    }
    assert!(!run(&["folded", &fixture(METRONOME), "--side", "both"]).contains("--;poll_for_work"));
}

#[test]
#[ignore = "needs dot"]
fn graphviz_draws_the_thread_graph_with_its_clusters() {
    let scratch = Scratch::new();
    let dot = scratch.write(
        "threads.dot",
        run(&["dot", "--graph", "threads", &fixture(METRONOME)]),
    );
    let drawn = tool("dot", &["-Tsvg", &dot]);
    for words in [
        "class=\"cluster\"",
        "timer interrupt wakes poller: 190",
        "ui producer wakes relay: 37",
        "relay wakes consumer: 26",
    ] {
        assert!(drawn.contains(words), "{words}");
    }
}

#[test]
#[ignore = "needs pprof"]
fn pprof_reads_all_six_types_of_the_export() {
    let scratch = Scratch::new();
    let export = scratch.path("export.pb.gz");
    run(&["pprof", &fixture(MADE_DESKTOP), "-o", &export]);
    for (name, total) in [
        ("woken_all", 1017),
        ("woken_dpc", 628),
        ("woken_no_dpc", 389),
        ("waker_all", 973),
        ("waker_dpc", 628),
        ("waker_no_dpc", 345),
    ] {
        let index = format!("-sample_index={name}");
        let total = format!(" of {total} total");
        assert!(
            tool("pprof", &["-top", "-symbolize=none", &index, &export]).contains(&total),
            "{name}"
        );
        assert!(
            run(&["top", "--sample-index", name, &fixture(MADE_DESKTOP)]).contains(&total),
            "{name}"
        );
    }
}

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
fn a_mean_is_for_one_wakeup() {
    let top = report_on(
        naps((0..=100).map(|round| round * 10_000)),
        &["top", "--weight", "wait", "--mean", "--focus", "app_sleep"],
    );
    assert!(
        top.lines()
            .any(|line| line.trim_start().starts_with("9.94ms") && line.ends_with("app_sleep")),
        "{top}"
    );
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
