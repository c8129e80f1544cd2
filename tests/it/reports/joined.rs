//! Samples that join a woken stack to its waker's, here from bcc's folded form.

use insta::assert_snapshot;

use crate::support::profiles::{rows, top};
use crate::support::{Scratch, fixture, run};

pub const PAIRS: &str = "\
relay;run;wait_for_task;--;post_task;run;producer 60
consumer;run;wait_for_task;--;forward_task;run;relay 30
poller;poll_for_work 10
";

fn report(arguments: &[&str]) -> String {
    run(&[arguments, &[&Scratch::new().write("pairs.folded", PAIRS)]].concat())
}

#[test]
fn a_function_on_both_sides_is_two_rows_and_flats_sum_to_the_wakeups() {
    let scratch = Scratch::new();
    let expected = rows([
        ("wait_for_task", 90, 90),
        ("poll_for_work", 10, 10),
        ("run", 0, 90),
        ("relay", 0, 60),
        ("consumer", 0, 30),
        ("poller", 0, 10),
        ("run [waker]", 0, 90),
        ("post_task [waker]", 0, 60),
        ("producer [waker]", 0, 60),
        ("forward_task [waker]", 0, 30),
        ("relay [waker]", 0, 30),
    ]);
    assert_eq!(top(&[&scratch.write("pairs.folded", PAIRS)]), expected);
}

#[test]
fn peek_tells_who_wakes_a_function_and_whom_it_wakes() {
    assert_snapshot!(report(&["peek", "_task"]));
}

#[test]
fn the_graph_has_wakes_edges_and_no_node_for_the_joint() {
    let dot = report(&["dot"]);
    assert!(
        dot.contains("post_task [waker] wakes wait_for_task (60)"),
        "{dot}"
    );
    assert_eq!(dot.matches("label=\" wakes").count(), 2);
    assert_eq!(dot.matches("dir=back").count(), 4);
    assert!(!dot.contains("--"));
}

#[test]
fn a_small_budget_goes_to_the_heaviest_pair() {
    assert!(
        report(&["dot", "--nodecount=2"]).contains("post_task [waker] wakes wait_for_task (60)")
    );
    let dot = report(&["dot", "--nodefraction=0.7"]);
    assert!(
        dot.contains("run [waker] wakes wait_for_task (90)"),
        "{dot}"
    );
}

#[test]
fn filters_keep_pairs_and_work_on_each_side() {
    let folded =
        |options: &[&str]| report(&[&["folded", "--ignore=poller|consumer"], options].concat());
    assert_eq!(
        report(&["folded", "--focus=post_task"]),
        PAIRS.lines().next().unwrap().to_owned() + "\n"
    );
    assert_eq!(
        folded(&["--hide=run|-"]),
        "relay;wait_for_task;--;post_task;producer 60\n"
    );
    assert_eq!(folded(&["--show=_task"]), "wait_for_task;--;post_task 60\n");
    assert_eq!(
        folded(&["--show-from=run"]),
        "run;wait_for_task;--;post_task;run 60\n"
    );
    assert_eq!(
        folded(&["--prune-from=run"]),
        "relay;run;--;run;producer 60\n"
    );
}

#[test]
fn the_export_stays_joined() {
    let scratch = Scratch::new();
    let export = scratch.path("pairs.pb.gz");
    report(&["pprof", "-o", &export]);
    assert_eq!(run(&["tree", &export]), report(&["tree"]));
}

/// The tooltips of the wakes edges in the call graph of a trace, and how many nodes it has.
fn wakes_edges(trace: &str) -> (Vec<String>, usize) {
    let dot = run(&[
        "dot",
        &fixture(&format!("linux/{trace}.perf-script.txt.gz")),
        "--symbolize=none",
        "--graph=calls",
    ]);
    let tooltips = dot
        .lines()
        .filter_map(|line| line.split_once("labeltooltip=\"")?.1.strip_suffix("\"]"));
    (
        tooltips
            .filter(|text| text.contains(" wakes "))
            .map(str::to_owned)
            .collect(),
        dot.matches(" shape=").count(),
    )
}

#[test]
fn the_graph_of_a_trace_is_small_and_shows_who_woke_whom() {
    let (edges, nodes) = wakes_edges("metronome");
    assert!(nodes <= 30);
    for expected in [
        "post_task [waker] wakes wait_for_task (37)",
        "hrtimer_wakeup [waker] wakes poll_for_work (190)",
    ] {
        assert!(edges.iter().any(|edge| edge == expected), "{edges:?}");
    }
    assert!(
        !edges
            .iter()
            .any(|edge| edge.starts_with("poll_for_work") || edge.starts_with("thread poller"))
    );
    let (edges, nodes) = wakes_edges("desktop");
    assert!(
        nodes <= 30
            && edges
                .iter()
                .any(|edge| edge.ends_with("wakes epoll_pwait (169)")),
        "{edges:?}"
    );
}
