//! Why threads were late.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::script_builder::{IDLE, Script, TIMER, Task};
use crate::support::traces::{first_finding, gunzipped, parse_folded, report_on, summary_of};
use crate::support::{Scratch, json, tool};

const MAIN: Task<'_> = ("main", 1);
const HOLDER: Task<'_> = ("holder", 2);
const HOG: Task<'_> = ("hog", 3);
const DISK: &[&str] = &[
    "try_to_wake_up",
    "blk_update_request",
    "asm_common_interrupt",
];

/// `main` sleeps 500 ms on a timer, waits 300 ms for a lock whose holder reads a disk for 250 ms,
/// is ready for 2 ms, and is preempted for 40 ms.
pub fn late_thread() -> String {
    let mut script = Script::default();
    for round in 0..30 {
        script.nap(round * 100, MAIN);
    }
    let ms = |ms: u64| 3000 + ms * 1000;
    script
        .waking(0, ms(500), IDLE, MAIN, TIMER)
        .switch(0, ms(500), IDLE, "R", MAIN, &[])
        .switch(1, ms(500), IDLE, "R", HOLDER, &[])
        .switch(
            0,
            ms(510),
            MAIN,
            "S",
            HOG,
            &["__schedule", "app_pthread_mutex_lock", "app_draw"],
        )
        .switch(
            1,
            ms(520),
            HOLDER,
            "D",
            IDLE,
            &["__schedule", "io_schedule", "app_load"],
        )
        .waking(1, ms(770), IDLE, HOLDER, DISK)
        .switch(1, ms(770), IDLE, "R", HOLDER, &[])
        .waking(1, ms(810), HOLDER, MAIN, &["try_to_wake_up", "app_release"])
        .switch(0, ms(812), HOG, "R", MAIN, &["__schedule", "app_crunch"])
        .switch(0, ms(820), MAIN, "R+", HOG, &["__schedule", "app_paint"])
        .switch(0, ms(860), HOG, "S", MAIN, &["__schedule", "app_rest"])
        .switch(0, ms(870), MAIN, "S", IDLE, &["__schedule", "app_sleep"]);
    script.0
}

fn waits(options: &[&str]) -> Value {
    serde_json::from_str(&report_on(
        late_thread(),
        &[&["waits", "--json"], options].concat(),
    ))
    .unwrap()
}

fn brief(wait: &Value) -> Value {
    json!([wait["name"], wait["kind"], wait["duration_ms"], wait["by"]])
}

#[test]
fn the_four_states_are_kept_apart() {
    let waits = waits(&[]);
    let threads = waits["threads"].as_array().unwrap();
    let of = |tid| threads.iter().find(|thread| thread["tid"] == tid).unwrap();
    assert_eq!(
        [
            &of(1)["blocked_ms"],
            &of(1)["preempted_ms"],
            &of(1)["run_ms"]
        ],
        [0.0, 40.0, 29.5]
    );
    assert_eq!(
        [&of(1)["ready_us"]["p50"], &of(1)["ready_us"]["max"]],
        [10.0, 2000.0]
    );
    assert_eq!([&of(2)["blocked_ms"], &of(2)["asleep_ms"]], [250.0, 0.0]);
}

#[test]
fn the_longest_wait_is_followed_back_through_its_waker() {
    let longest = waits(&["--thread", "main"])["longest"].clone();
    assert_eq!(
        brief(&longest[0]),
        json!(["main", "asleep", 300.0, "holder"])
    );
    assert_eq!(longest[0]["by_stack"], json!(["app_release"]));
    assert_eq!(
        brief(&longest[0]["critical_path"][0]),
        json!(["holder", "blocked", 250.0, "disk interrupt"])
    );
    assert_eq!(
        brief(&longest[1]),
        json!(["main", "preempted", 40.0, "hog"])
    );
    assert_eq!(brief(&longest[2]), json!(["main", "ready", 2.0, "hog"]));
}

#[test]
fn a_sleep_that_runs_out_is_listed_only_if_asked_for() {
    assert_eq!(waits(&["--all-waits"])["longest"][0]["duration_ms"], 500.04);
}

#[test]
fn a_stall_is_a_finding() {
    let summary = summary_of(late_thread());
    let findings = summary["findings"].to_string();
    assert!(
        findings.contains("main stalls for 300 ms"),
        "{}",
        first_finding(&summary)
    );
}

#[test]
fn stacks_are_weighed_by_time_blocked_or_preempted() {
    let weighed = |weight| -> Vec<_> {
        let folded = report_on(
            late_thread(),
            &["folded", "--weight", weight, "--thread", "main,holder"],
        );
        let row = |(stack, ns): (String, u64)| {
            (
                stack
                    .split(';')
                    .find(|frame| frame.starts_with("app_"))
                    .unwrap()
                    .to_owned(),
                ns,
            )
        };
        parse_folded(&folded).into_iter().map(row).collect()
    };
    assert_eq!(weighed("blocked"), [("app_load".to_owned(), 250_000_000)]);
    assert_eq!(weighed("preempted"), [("app_paint".to_owned(), 40_000_000)]);
}

#[test]
fn a_mean_has_no_share() {
    for report in ["top", "tree", "dot"] {
        let text = report_on(late_thread(), &[report, "--weight", "wait", "--mean"]);
        let words = text.split([' ', '(', ')', '\n']);
        let shares: Vec<_> = words
            .filter(|word| {
                word.strip_suffix('%')
                    .is_some_and(|number| number.parse::<f64>().is_ok())
            })
            .collect();
        assert!(text.contains("app_sleep") && shares.is_empty(), "{text}");
    }
}

/// By thread id, the sum of its run times and its longest delay, in milliseconds.
fn timehist(trace: &str) -> BTreeMap<i64, (f64, f64)> {
    let table = tool(
        "perf",
        &["sched", "timehist", "--no-call-graph", "-f", "-i", trace],
    );
    let mut threads = BTreeMap::new();
    // The idle thread and unnamed ones have no id in brackets after their CPU.
    for line in table.lines().filter(|line| line.matches(']').count() > 1) {
        let (task, figures) = line.rsplit_once(']').unwrap();
        let ids = task.rsplit_once('[').unwrap().1;
        let tid = ids.split('/').next().unwrap().parse().unwrap();
        let figures: Vec<f64> = figures
            .split_whitespace()
            .map(|figure| figure.parse().unwrap())
            .collect();
        let (run, delay): &mut (f64, f64) = threads.entry(tid).or_default();
        *run += figures[2];
        *delay = delay.max(figures[1]);
    }
    threads
}

/// No thread of this trace ends. perf gives the last run of one that does to thread -1.
#[test]
#[ignore = "needs perf"]
fn run_times_and_ready_delays_are_those_of_perf_sched() {
    let scratch = Scratch::new();
    let trace = scratch.write("trace", gunzipped("linux/desktop.perf.data.gz"));
    let expected = timehist(&trace);
    let waits = json(&["waits", "--json", "--symbolize", "none", &trace]);
    let threads = waits["threads"].as_array().unwrap();
    assert_eq!(threads.len(), 41);
    for thread in threads {
        let (run_ms, delay_ms) = expected
            .get(&thread["tid"].as_i64().unwrap())
            .copied()
            .unwrap_or_default();
        let max_us = thread["ready_us"]["max"].as_f64().unwrap_or(0.0);
        // perf cuts each of its rows down to whole microseconds.
        let excess_ms = thread["run_ms"].as_f64().unwrap() - run_ms;
        assert!(
            (-1e-6..run_ms / 200.0 + 0.01).contains(&excess_ms),
            "{thread:#} {run_ms}"
        );
        assert!(
            (max_us - delay_ms * 1e3).abs() < 1.001,
            "{thread:#} {delay_ms}"
        );
    }
}

fn longest_in(script: &Script) -> Value {
    let waits = report_on(&script.0, &["waits", "--json", "--thread", "main"]);
    serde_json::from_str::<Value>(&waits).unwrap()["longest"][0].clone()
}

#[test]
fn a_hang_that_outlasts_the_trace_is_a_wait() {
    for (state, kind) in [("R+", "preempted"), ("D", "blocked")] {
        let mut script = Script::default();
        script
            .switch(0, 0, IDLE, "R", MAIN, &[])
            .switch(0, 1000, MAIN, state, HOG, &[]);
        script.switch(1, 501_000, IDLE, "R", HOLDER, &[]);
        let longest = longest_in(&script);
        assert_eq!(
            json!([longest["kind"], longest["duration_ms"]]),
            json!([kind, 500.0])
        );
    }
}

#[test]
fn a_thread_that_ran_for_a_moment_is_not_blamed_for_a_long_delay() {
    let mut script = Script::default();
    script
        .switch(0, 0, IDLE, "R", HOG, &[])
        .waking(0, 1000, HOG, MAIN, TIMER)
        .switch(0, 500_990, HOG, "S", HOLDER, &[])
        .switch(0, 501_000, HOLDER, "S", MAIN, &[]);
    assert_eq!(
        brief(&longest_in(&script)),
        json!(["main", "ready", 500.0, null])
    );
}

#[test]
fn many_longer_sleeps_do_not_push_out_a_stall() {
    let mut script = Script::default();
    for second in 0..30 {
        script.nap(second * 1_000_000, MAIN);
    }
    script
        .waking(0, 29_300_060, IDLE, MAIN, DISK)
        .switch(0, 29_300_070, IDLE, "R", MAIN, &[]);
    assert_eq!(longest_in(&script)["duration_ms"], 300.0);
}

#[test]
fn a_long_critical_path_keeps_its_nearest_steps() {
    let tasks: Vec<_> = (2..12).map(|tid| ("helper", tid)).chain([MAIN]).collect();
    let mut script = Script::default();
    for (place, &task) in (0..).zip(&tasks) {
        script.nap(place * 100, task);
    }
    script
        .waking(0, 100_000, IDLE, tasks[0], DISK)
        .switch(0, 100_000, IDLE, "R", tasks[0], &[]);
    for (time_us, pair) in (100_100..).step_by(100).zip(tasks.windows(2)) {
        script
            .waking(0, time_us, pair[0], pair[1], &["app_pass"])
            .switch(0, time_us, pair[0], "S", pair[1], &[]);
    }
    let path = longest_in(&script)["critical_path"].clone();
    let tids: Vec<_> = path
        .as_array()
        .unwrap()
        .iter()
        .map(|step| &step["tid"])
        .collect();
    assert_eq!(tids, [11, 10, 9, 8, 7, 6, 5]);
}
