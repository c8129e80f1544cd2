//! A trace's stacks by side, weight and frames, and its graphs and exports.

use serde_json::Value;

use super::summary::naps;
use crate::support::traces::{
    MADE_DESKTOP, METRONOME, fixture_summary, parse_folded, report_on, threads,
};
use crate::support::{Scratch, fixture, run, tool};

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
        "timer wakes poller: 190",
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
