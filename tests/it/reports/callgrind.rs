//! The callgrind file, as `callgrind_annotate` reads it.

use std::collections::BTreeMap;

use insta::assert_snapshot;

use crate::support::pprof_builder::PprofBuilder;
use crate::support::profiles::case;
use crate::support::{Scratch, fixture, run, succeed, text};

const TOTALS: &str = "PROGRAM TOTALS";

/// The cost of each event for each row. The tool must have nothing to complain of.
fn annotate(arguments: &[&str], inclusive: bool) -> BTreeMap<String, Vec<i64>> {
    let scratch = Scratch::new();
    let file = scratch.write("callgrind.out", run(&[&["callgrind"], arguments].concat()));
    let inclusive = if inclusive {
        "--inclusive=yes"
    } else {
        "--inclusive=no"
    };
    let options = [
        "--auto=no",
        "--threshold=100",
        "--show-percs=no",
        inclusive,
        &file,
    ];
    let output = succeed(std::process::Command::new("callgrind_annotate").args(options));
    assert_eq!(text(&output.stderr), "");
    let parse = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let number = |word: &&str| {
            if *word == "." {
                Some(0)
            } else {
                word.replace(',', "").parse().ok()
            }
        };
        let costs: Vec<i64> = words.iter().map_while(number).collect();
        (!costs.is_empty()).then(|| (words[costs.len()..].join(" "), costs))
    };
    text(&output.stdout).lines().filter_map(parse).collect()
}

/// The first event's costs of the rows that contain `name`, largest first.
fn costs(rows: &BTreeMap<String, Vec<i64>>, name: &str) -> Vec<i64> {
    let mut costs: Vec<_> = rows
        .iter()
        .filter(|(row, _)| row.contains(name))
        .map(|(_, costs)| costs[0])
        .collect();
    costs.sort_unstable_by_key(|cost| -cost);
    costs
}

#[test]
fn the_file_looks_as_it_did() {
    assert_snapshot!(run(&[
        "callgrind",
        &crate::reports::text::server(&Scratch::new())
    ]));
}

#[test]
fn files_with_the_same_last_part_give_their_functions_different_names() {
    let bytes = PprofBuilder::counts()
        .sample(&["new@x/mod.rs"], &[2])
        .sample(&["new@y/mod.rs"], &[1])
        .bytes();
    let file = run(&["callgrind", &Scratch::new().write("mods.pb", bytes)]);
    assert!(
        file.contains(") new [x/mod.rs]\n") && file.contains(") new [y/mod.rs]\n"),
        "{file}"
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn totals_are_exact_in_base_units() {
    for (name, total) in [
        ("plain", 16),
        ("sample-without-stack", 20),
        ("small-and-large-times", 2_691_900_000),
    ] {
        let rows = annotate(&[&case(name)], false);
        assert_eq!(costs(&rows, TOTALS), [total], "{name}");
        assert_eq!(
            rows.values().map(|costs| costs[0]).sum::<i64>(),
            2 * total,
            "{name}"
        );
    }
    assert_eq!(
        annotate(&[&fixture("profiles/go-cpu.pb.gz")], false)[TOTALS],
        [7_780_000_000, 778]
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn functions_are_told_apart_by_file_object_and_context() {
    assert_eq!(
        costs(&annotate(&[&case("same-name-two-files")], false), ":init"),
        [10, 3]
    );
    assert_eq!(
        annotate(&[&case("two-libraries")], true)["f.c:f [libx.so]"],
        [10]
    );
    assert_eq!(
        costs(&annotate(&[&case("two-contexts")], false), ":w"),
        [13]
    );
    assert_eq!(
        costs(
            &annotate(&[&case("two-contexts"), "--call-tree"], false),
            ":w"
        ),
        [10, 3]
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn inclusive_costs_count_each_sample_once() {
    let rows = annotate(&[&case("mutual-recursion")], true);
    assert!(
        rows.len() >= 4 && rows.values().all(|costs| costs == &[10]),
        "{rows:?}"
    );
    assert_eq!(
        costs(
            &annotate(&[&Scratch::new().write("in", "main;f 10\nf 4\n")], true),
            ":f"
        ),
        [14]
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn odd_names_are_read_whole() {
    let rows = annotate(&[&case("name-like-an-id")], false);
    assert_eq!(
        [
            costs(&rows, "a.c:(1) x"),
            costs(&rows, "a.c:(anonymous namespace)::f")
        ],
        [[10], [10]]
    );
    assert_eq!(
        costs(&annotate(&[&case("newline-in-name")], false), "\\n"),
        [10]
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn a_diff_has_an_event_for_increases_and_one_for_decreases() {
    let rows = annotate(&[&case("diff-new"), "--diff-base", &case("diff-old")], true);
    let row = |name: &str| rows[&format!("a.c:{name} [app]")].clone();
    assert_eq!([row("main"), row("a"), row("b")], [[5, 5], [5, 0], [0, 5]]);
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn a_joined_profile_has_an_event_for_each_side() {
    let rows = annotate(
        &[&Scratch::new().write("pairs", crate::reports::joined::PAIRS)],
        true,
    );
    assert_eq!(rows[TOTALS], [100, 90]);
    assert_eq!(rows["???:wait_for_task [???]"], [90, 90]);
    assert_eq!(rows["???:post_task [waker] [???]"], [0, 60]);
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn a_trace_has_its_wakeups_as_the_total_whatever_the_side() {
    let trace = fixture("linux/metronome.perf-script.txt.gz");
    assert_eq!(annotate(&[&trace], true)[TOTALS][0], 371);
    assert_eq!(annotate(&[&trace, "--graph=calls"], true)[TOTALS].len(), 6);
    for side in ["woken", "both"] {
        let rows = annotate(&[&trace, "--side", side], true);
        assert_eq!(
            (rows[TOTALS][0], costs(&rows, ":poll_for_work")[0]),
            (371, 190),
            "{side}"
        );
        assert!(rows.values().all(|costs| costs[0] <= 371));
    }
}
