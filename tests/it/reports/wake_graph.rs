//! The wake graph: its figures, its pruning, and what its real readers make of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wakegraph::graph::Pruning;
use wakegraph::graph::petgraph::algo::has_path_connecting;
use wakegraph::graph::petgraph::graph::{DiGraph, NodeIndex};
use wakegraph::wakeups::BoxKind;
use wakegraph::{Query, QueryOptions, Reader};

use crate::support::random::Random;
use crate::support::script_builder::{IDLE, Script, TIMER};
use crate::support::traces::{METRONOME, fixture_summary, report_on};
use crate::support::{Scratch, fixture, graphviz_arrows, json, refusal, run, tool};

const NAMES: [&str; 8] = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"];
const WAITS: [&str; 3] = ["app_read", "app_lock", "app_sleep"];

/// Timers start chains through random threads, which may come back to one.
fn random_trace(seed: u64) -> String {
    let mut random = Random(seed);
    let mut script = Script::default();
    let task = |index: usize| (NAMES[index], 10 + index as u32);
    let mut now_us = 0;
    for _ in 0..40 {
        let (mut running, mut cpu) = (random.below(3), 0);
        now_us += 1_000;
        script.waking(cpu, now_us, IDLE, task(running), TIMER);
        script.switch(cpu, now_us + 1, IDLE, "R", task(running), &[]);
        for _ in 0..random.below(6) {
            let next = (running + 1 + random.below(4)) % NAMES.len();
            let waits = ["__schedule", WAITS[random.below(3)], "app_main"];
            now_us += 10;
            script.waking(
                cpu,
                now_us,
                task(running),
                task(next),
                &["app_post", "app_main"],
            );
            // On the waker's own CPU it is no idle wakeup.
            if random.below(4) == 0 {
                script.switch(cpu, now_us + 1, task(running), "S", task(next), &waits);
            } else {
                script.switch(cpu, now_us + 1, task(running), "S", IDLE, &waits);
                cpu = 1 - cpu;
                script.switch(cpu, now_us + 2, IDLE, "R", task(next), &[]);
            }
            running = next;
        }
        script.switch(
            cpu,
            now_us + 5,
            task(running),
            "S",
            IDLE,
            &["__schedule", "app_sleep"],
        );
    }
    script.0
}

fn query(trace: &str) -> Query {
    let input = Reader::default()
        .read("trace", trace.as_bytes())
        .unwrap()
        .finish()
        .unwrap();
    input.query(&QueryOptions::default()).unwrap()
}

#[test]
fn what_a_timer_sets_off_through_a_thread_is_as_in_chains() {
    for seed in 0..20 {
        let mut query = query(&random_trace(seed));
        let graph = query.wake_graph().unwrap();
        let mut by_origin = BTreeMap::<String, u64>::new();
        for (waker, woken, edge) in graph.edges() {
            if graph.box_of(waker).kind == BoxKind::Interrupt {
                *by_origin
                    .entry(graph.box_of(woken).name.clone())
                    .or_insert(0_u64) += edge.cum.wakeups;
            }
        }
        let origins = query.origins().unwrap().origins.into_iter();
        let expected: BTreeMap<_, u64> = origins
            .map(|origin| (origin.thread, origin.wakeups))
            .collect();
        assert_eq!(by_origin, expected, "seed {seed}");
    }
}

#[test]
fn pruning_loses_no_wakeup_and_cuts_no_box_from_its_origin() {
    for seed in 0..20 {
        let mut query = query(&random_trace(seed));
        let total = query.summary().unwrap().idle_wakeups;
        let mut pruning = Pruning::default().with_node_count(1 + seed as usize % 7);
        pruning.edge_fraction = 0.01 * (seed % 5) as f64;
        let graph = query.wake_graph().unwrap().pruned(pruning);
        let drawn: u64 = graph.edges().map(|(.., edge)| edge.flat.wakeups).sum();
        assert!(graph.dropped.wakeups > 0, "seed {seed}");
        assert_eq!(drawn + graph.dropped.wakeups, total, "seed {seed}");

        let owner = |row: NodeIndex| graph.petgraph()[row].owner as u32;
        let ends = graph
            .edges()
            .map(|(waker, woken, _)| (owner(waker), owner(woken)));
        let boxes = DiGraph::<(), ()>::from_edges(ends);
        let timer = graph
            .boxes()
            .iter()
            .position(|owner| owner.name == "timer")
            .unwrap() as u32;
        for owner in boxes.node_indices() {
            assert!(
                has_path_connecting(&boxes, timer.into(), owner, None),
                "seed {seed}"
            );
        }
        let numbered = graph.boxes().iter().flat_map(|owner| &owner.findings);
        assert_eq!(numbered.count(), graph.findings.len(), "seed {seed}");
    }
}

/// By function, the first event's inclusive cost.
fn inclusive(callgrind: &str) -> BTreeMap<String, u64> {
    let scratch = Scratch::new();
    let file = scratch.write("callgrind.out", callgrind);
    let options = [
        "--inclusive=yes",
        "--auto=no",
        "--threshold=100",
        "--show-percs=no",
        "--show=Wakeups",
        &file,
    ];
    let row = |line: &str| {
        let (count, name) = line.trim().split_once("  ")?;
        Some((name.trim().to_owned(), count.replace(',', "").parse().ok()?))
    };
    tool("callgrind_annotate", &options)
        .lines()
        .filter_map(row)
        .collect()
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn callgrind_annotate_gives_each_row_all_that_it_sets_off() {
    for seed in 0..5 {
        let trace = random_trace(seed);
        let graph = query(&trace).wake_graph().unwrap();
        let costs = inclusive(&report_on(&trace, &["callgrind"]));
        assert_eq!(costs["PROGRAM TOTALS"], graph.total.wakeups);
        for row in graph
            .petgraph()
            .node_weights()
            .filter(|row| row.cum.wakeups > 0)
        {
            let Some(code) = &row.code else { continue };
            let thread = &graph.boxes()[row.owner].name;
            let verb = if code.function == "app_post" {
                "wakes"
            } else {
                "waits"
            };
            let name = format!(
                "???:{} [{thread} {verb}] [{thread}: {thread}]",
                code.function
            );
            assert_eq!(
                costs.get(&name),
                Some(&row.cum.wakeups),
                "{name} in {costs:#?}"
            );
        }
    }
}

#[test]
fn a_call_in_callgrind_is_a_wakeup() {
    let file = run(&["callgrind", &fixture(METRONOME)]);
    assert!(
        file.contains(" wait_for_task [relay waits]\ncalls=37 "),
        "{file}"
    );
}

#[test]
#[ignore = "needs dot"]
fn graphviz_finds_the_whole_chain_from_the_timer() {
    let arrows = graphviz_arrows(&run(&["dot", &fixture(METRONOME)]));
    for arrow in [
        "timer → poller waits in poll_for_work",
        "timer → ui producer waits in blink_cursor",
        "ui producer wakes from post_task → relay waits in wait_for_task",
        "relay wakes from forward_task → consumer waits in wait_for_result",
    ] {
        assert!(
            arrows.iter().any(|drawn| drawn == arrow),
            "{arrow} in {arrows:#?}"
        );
    }
}

#[test]
#[ignore = "needs dot"]
fn names_stay_text_for_graphviz() {
    let name = r#"<b>&\N"]\"#;
    let mut script = Script::default();
    (0..20).for_each(|round| _ = script.nap(round * 10_000, (name, 7)));
    let arrows = graphviz_arrows(&report_on(script.0, &["dot"]));
    assert!(
        arrows.contains(&format!("timer → {name} waits in app_sleep")),
        "{arrows:?}"
    );
}

#[test]
fn a_finding_has_its_chain_and_is_matched_across_traces_by_its_key() {
    let summary = fixture_summary(METRONOME, &[]);
    let [poller, producer] = [0, 1].map(|rank| &summary["findings"][rank]);
    assert_eq!(
        [&poller["polls"], &poller["trigger"]],
        [&json!(true), &json!("timer")]
    );
    let keys = ["thread", "waits_in", "wakes_from", "wakeups"];
    let steps = producer["chain"].as_array().unwrap().iter();
    let steps: Value = steps
        .map(|step| json!(keys.map(|key| &step[key])))
        .collect();
    assert_eq!(
        steps,
        json!([
            ["ui producer", "blink_cursor", "post_task", 41],
            ["relay", "wait_for_task", "forward_task", 37],
            ["consumer", "wait_for_result", null, 26]
        ])
    );

    let slow = fixture("linux/metronome-slow-poll.perf-script.txt.gz");
    let compared = [&slow, "--diff-base", &fixture(METRONOME)];
    let change = &json(&[&["summary", "--json"], &compared[..]].concat())["diff"]["findings"][0];
    assert_eq!(
        [&change["key"], &change["base_rate"]],
        [&poller["key"], &poller["rate"]]
    );
    assert!((8.0..10.0).contains(&change["rate"].as_f64().unwrap()));
    assert!(run(&[&["dot"], &compared[..]].concat()).contains("61.3 → 8.9/s (-85%)"));
}

#[test]
fn markdown_has_the_findings_and_the_graph() {
    let trace = fixture(METRONOME);
    let check = ["check", "--markdown", "--max-rate=999", &trace];
    for arguments in [
        &["summary", "--markdown", &trace][..],
        &check,
        &["html", &trace],
    ] {
        let text = run(arguments);
        for part in [
            "wakes every 11.6 ms",
            "```mermaid\nflowchart LR",
            "forward_task",
        ] {
            assert!(text.contains(part), "{part} in {arguments:?}");
        }
    }
    assert!(
        run(&[&trace, "--markdown", "--title", "Build 7"]).starts_with("### Build 7: 120 idle")
    );
}

#[test]
fn a_focus_keeps_the_way_from_the_origin_and_other_options_give_the_call_graph() {
    let trace = fixture(METRONOME);
    let focused = run(&["dot", &trace, "--focus=forward_task"]);
    assert!(focused.contains("timer wakes ui producer: 0") && !focused.contains("poll_for_work"));
    assert!(!run(&["dot", &trace, "--side=both"]).contains("rankdir=LR"));
    assert!(refusal(&["dot", &trace, "--graph=wakes", "--call-tree"]).contains("leave it out"));
}

#[test]
fn the_call_graph_keeps_threads_apart_and_ranks_wakers_by_what_they_cause() {
    let trace = fixture("linux/metronome.perf.data.gz");
    assert!(!run(&["dot", &trace, "-p", "metronome", "--graph=calls"]).contains("start_thread"));
    let tree = run(&["tree", &trace, "--side=both", "--nodecount=30"]);
    assert!(tree.contains("post_task [waker] (wakes this)"), "{tree}");
    let file = run(&[
        "callgrind",
        &trace,
        "--graph=calls",
        "--focus=wait_for_task",
    ]);
    assert!(file.contains("calls=37 "), "{file}");
}
