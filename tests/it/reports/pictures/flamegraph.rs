//! Flame graphs as files.

use super::{STACKS, captures, markup};
use crate::support::{Scratch, fixture, run};

/// The width, tooltip and colour of each frame.
fn frames(svg: &str) -> Vec<[&str; 3]> {
    captures(
        r#"class="box".* width="(\S+)%".*<title>(.*)</title>.* fill="(\S+)""#,
        svg,
    )
}

#[test]
fn a_small_flame_graph_matches_its_snapshot() {
    insta::assert_snapshot!(markup(&run(&[
        "flamegraph",
        &Scratch::new().write("stacks.folded", STACKS)
    ])));
}

#[test]
fn an_inverted_one_starts_at_the_innermost_frames() {
    let svg = run(&[
        "flamegraph",
        "--inverted",
        &Scratch::new().write("stacks.folded", STACKS),
    ]);
    assert_eq!(
        captures(r#"y="19" width="(\S+)%".*<title>(\w+)"#, &svg),
        [["55", "draw"], ["45", "lex"]]
    );
}

#[test]
fn in_a_diff_main_stays_visible_though_its_net_is_zero() {
    let svg = run(&[
        "flamegraph",
        &fixture("cases/diff-new.pb"),
        "--diff-base",
        &fixture("cases/diff-old.pb"),
    ]);
    let frames = frames(&svg);
    assert_eq!(frames[1], ["100", "main: 0 (0%)", "#868e9a"]);
    let colour = |sign| {
        frames
            .iter()
            .find(|frame| frame[1].contains(sign) && frame[1].contains("25.00%"))
            .unwrap()[2]
    };
    assert_eq!([colour(": +"), colour(": -")], ["#e0501a", "#14966b"]);
}

#[test]
fn a_profile_against_itself_has_no_difference() {
    let svg = markup(&run(&[
        "flamegraph",
        &fixture("cases/plain.pb"),
        "--diff-base",
        &fixture("cases/plain.pb"),
    ]));
    assert!(
        svg.contains("no difference") && !svg.contains("NaN"),
        "{svg}"
    );
}

#[test]
fn a_very_deep_stack_is_cut_with_a_note() {
    let scratch = Scratch::new();
    let svg = run(&[
        "flamegraph",
        &scratch.write("deep.folded", "f;".repeat(100_000) + "g 1\n"),
    ]);
    assert_eq!(svg.matches(r#"class="box""#).count(), 20_001);
    assert!(svg.contains("left out"));
}
