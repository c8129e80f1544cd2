//! `check` judges what a command did, whatever else the machine was doing, or gives no verdict.

use std::process::Command;

use serde_json::Value;

use super::{Running, build, open_scratch};
use crate::support::{Scratch, text};

const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";

/// A folder that anyone may use, with `./wakegraph` and `./workloads`.
fn bench() -> Scratch {
    let scratch = open_scratch();
    build(&scratch, "workloads.c");
    std::fs::copy(env!("CARGO_BIN_EXE_wakegraph"), scratch.path("wakegraph")).unwrap();
    run(&scratch, "chmod 777 .");
    scratch
}

/// The exit status, standard output and standard error.
fn run(scratch: &Scratch, script: &str) -> (i32, String, String) {
    let output = Command::new("sh")
        .args(["-c", script])
        .current_dir(scratch.dir())
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        text(&output.stdout),
        text(&output.stderr),
    )
}

/// Runs `check` as root and as nobody.
fn both_ways(scratch: &Scratch, arguments: &str, status: i32, phrase: &str) {
    for launcher in ["", AS_NOBODY] {
        let (actual, out, errors) = run(
            scratch,
            &format!("{launcher} ./wakegraph check {arguments}"),
        );
        assert!(
            actual == status && (out.clone() + &errors).contains(phrase),
            "{launcher} {arguments}: {actual} {out} {errors}"
        );
    }
}

#[test]
#[ignore = "needs cc, setpriv, unshare and root"]
fn live_rate_is_within_three_percent_of_the_programs_own_count() {
    let scratch = bench();
    let spin = [scratch.path("workloads"), "spin".into()];
    for (launcher, busy_loops) in [
        ("", 0),
        ("", 3),
        ("taskset -c 0", 0),
        ("unshare --pid --fork --mount-proc", 0),
        (AS_NOBODY, 0),
        (AS_NOBODY, 3),
    ] {
        let _busy: Vec<_> = (0..busy_loops)
            .map(|_| Running::start(&spin, |_| {}))
            .collect();
        // On a busy machine, the window can be a tenth of a second longer than the program's own run.
        let seconds = if busy_loops > 0 { 6 } else { 2 };
        for mode in ["tick", "beside", "threads", "forks"] {
            let command =
                format!("{launcher} ./wakegraph check --json -- ./workloads {mode} {seconds}");
            // A stall of the machine can spoil one run, whereas a bias is in all of them.
            let mut misses = Vec::new();
            let is_close = |_| {
                let (_, out, errors) = run(&scratch, &command);
                let judged = serde_json::from_str::<Value>(&out)
                    .ok()
                    .and_then(|json| json["rate"].as_f64());
                let truth: f64 = errors.split_once(" switches").unwrap().0.parse().unwrap();
                misses.push(format!("{judged:?} for {errors}"));
                judged.is_some_and(|judged| (judged / truth - 1.0).abs() < 0.03)
            };
            assert!(
                (0..3).any(is_close),
                "{command}, beside {busy_loops} loops: {misses:#?}"
            );
        }
    }
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_failure_names_the_threads_and_as_root_the_code() {
    let scratch = bench();
    both_ways(
        &scratch,
        "--max-rate 20 -- ./workloads tick 1",
        1,
        "workloads (workloads), tid",
    );
    both_ways(
        &scratch,
        "--max-cpu 500 -- ./workloads spin 1",
        1,
        "workloads (workloads), tid",
    );
    both_ways(
        &scratch,
        "--max-rate 20 --thread spinner -- ./workloads beside 1",
        0,
        "ok",
    );
    let check = "./wakegraph check --max-rate 20 -- ./workloads tick 1";
    assert!(run(&scratch, check).1.contains("in tick (workloads.c"));
    assert!(
        run(&scratch, &format!("{AS_NOBODY} {check}"))
            .1
            .contains("As root")
    );
    let (status, _, errors) = run(
        &scratch,
        &format!("{AS_NOBODY} ./wakegraph check --max-wait 5 -- sleep 1"),
    );
    assert!(
        status == 2 && errors.contains("--max-wait needs a trace"),
        "{errors}"
    );
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_run_that_is_cut_short_or_fails_gets_no_verdict() {
    let scratch = bench();
    for signal in ["TERM", "HUP", "INT"] {
        let script =
            format!("sh -c 'trap \"exit 0\" {signal}; sleep 1; kill -{signal} $PPID $$; sleep 5'");
        both_ways(
            &scratch,
            &format!("--max-rate 100 -- {script}"),
            2,
            "not judged",
        );
        both_ways(
            &scratch,
            &format!("--max-rate 100 -- sh -c 'sleep 0.6; kill -{signal} $$'"),
            2,
            "not judged",
        );
    }
    both_ways(&scratch, "--max-rate 100 -- false", 2, "not judged");
    both_ways(&scratch, "--max-rate 100 -- /bin/true", 2, "too short");
    both_ways(
        &scratch,
        "--max-rate 100 -d 1 -- sh -c 'kill -STOP $$'",
        2,
        "stopped",
    );
    both_ways(
        &scratch,
        "--max-rate 100 -- sh -c '(sleep 1; exit 3) &'",
        2,
        "not judged",
    );
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_work_in_the_background_is_followed_to_its_end_or_the_duration() {
    let scratch = bench();
    both_ways(
        &scratch,
        "--max-rate 20 -- sh -c 'setsid ./workloads tick 1 &'",
        1,
        "workloads",
    );
    both_ways(
        &scratch,
        "--max-rate 20 -d 1 -- sh -c 'setsid ./workloads tick 60 &'",
        1,
        "workloads",
    );
    both_ways(
        &scratch,
        "--max-rate 5 -d 2 -- sh -c 'while :; do sleep 0.01; done'",
        1,
        "FAILED",
    );
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_start_up_is_left_out_unless_it_comes_back() {
    let scratch = bench();
    let start = "./workloads spin 0.3; ./workloads tick 0.3";
    let limits = "--max-rate 10 --max-cpu 20";
    both_ways(
        &scratch,
        &format!("{limits} -d 3 -- sh -c '{start}; exec sleep 60'"),
        0,
        "is left out; --from 0",
    );
    both_ways(
        &scratch,
        &format!("--max-rate 10 -d 3 -- sh -c '{start}; exec sleep 60'"),
        0,
        "is left out; --from 0",
    );
    both_ways(
        &scratch,
        &format!("{limits} --from 0 -d 3 -- sh -c '{start}; exec sleep 60'"),
        1,
        "FAILED",
    );
    both_ways(
        &scratch,
        &format!("{limits} -d 3 -- sh -c '{start}; sleep 1; {start}; exec sleep 60'"),
        1,
        "FAILED",
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_verdict_on_cpu_time_has_none_of_the_recorders_cost() {
    let scratch = bench();
    let own_figure = |errors: &str| {
        errors
            .split_once("second, ")
            .unwrap()
            .1
            .split_once(' ')
            .unwrap()
            .0
            .parse::<f64>()
            .unwrap()
    };
    let limit = 1.5 * own_figure(&run(&scratch, "./workloads tick 2").2);
    let (status, out, _) = run(
        &scratch,
        &format!("./wakegraph check --max-cpu {limit} -- ./workloads tick 2"),
    );
    assert_eq!(status, 0, "{out}");
    let (_, summary, _) = run(&scratch, "./wakegraph record -o t -- ./workloads tick 2");
    assert!(
        summary.contains("include its sampling") && !summary.contains("Warning"),
        "{summary}"
    );
    assert_eq!(
        run(&scratch, &format!("./wakegraph check t --max-cpu {limit}")).0 % 2,
        0
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_deadlock_fails_a_limit_on_waits_and_a_sleep_does_not() {
    let scratch = bench();
    let (status, out, _) = run(
        &scratch,
        "./wakegraph check --max-wait 300 -d 2 -- ./workloads deadlock 9",
    );
    assert!(
        status == 1 && out.contains("at least") && out.contains("in lock_twice"),
        "{out}"
    );
    let (status, out, _) = run(
        &scratch,
        "./wakegraph check --max-wait 300 -d 2 -- sh -c 'sleep 9 & ./workloads joins 9; wait'",
    );
    assert_eq!(status, 0, "{out}");
}

#[test]
#[ignore = "needs cc and root"]
fn live_idle_wakeups_get_no_verdict_without_idle_time() {
    let scratch = bench();
    let _busy = Running::start(
        &["taskset", "-c", "0", &scratch.path("workloads"), "spin"].map(String::from),
        |_| {},
    );
    let (status, _, errors) = run(
        &scratch,
        "./wakegraph check --idle-only --max-rate 20 -- taskset -c 0 ./workloads tick 1",
    );
    assert!(status == 2 && errors.contains("too busy"), "{errors}");
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_counters_pass_nothing_that_they_cannot_see_and_keep_to_the_window() {
    let scratch = bench();
    let check = |arguments| {
        run(
            &scratch,
            &format!("{AS_NOBODY} ./wakegraph check {arguments}"),
        )
    };
    let (status, _, errors) = check("--max-rate 5000 -- ./workloads orphans 2");
    assert!(
        status == 2 && errors.contains("does not wait for its children"),
        "{errors}"
    );
    let (status, out, _) = check("--max-rate 20 -- ./workloads tick 1");
    assert!(status == 1 && !out.contains("soon ended"), "{out}");
    let phases = "-- sh -c './workloads tick 0.8; sleep 1.4; ./workloads tick 0.8'";
    both_ways(
        &scratch,
        &format!("--max-rate 10 --from 1 --to 2 {phases}"),
        0,
        "ok",
    );
}

#[test]
#[ignore = "needs cc, setpriv and root"]
fn live_start_up_on_the_edge_of_its_rules_gets_no_verdict() {
    both_ways(
        &bench(),
        "--max-rate 20 -d 3 -- sh -c './workloads tick 1.05; exec sleep 9'",
        2,
        "unclear where",
    );
}

#[test]
#[ignore = "needs cc and root"]
fn live_wait_for_a_cpu_that_another_program_has_fails_nothing() {
    let scratch = bench();
    let _busy = Running::start(
        &["taskset", "-c", "0", &scratch.path("workloads"), "spin"].map(String::from),
        |_| {},
    );
    let (status, out, _) = run(
        &scratch,
        "./wakegraph check --max-wait 50 -- taskset -c 0 nice -n 19 ./workloads spin 1",
    );
    assert_ne!(status, 1, "{out}");
}
