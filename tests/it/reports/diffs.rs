//! Merging profiles and comparing them.

use crate::support::pprof_builder::PprofBuilder;
use crate::support::profiles::{case, rows, run_with_warnings, top};
use crate::support::{Scratch, refusal, run};

#[test]
fn a_diff_is_in_percent_of_the_base() {
    let new = case("diff-new");
    let old = case("diff-old");
    assert_eq!(
        top(&[&new, "--diff-base", &old]),
        rows([("a", 5, 5), ("b", -5, -5)])
    );
    let report = run(&["top", &new, "--diff-base", &old]);
    assert!(
        report.contains("of 20 total") && report.contains("-5 25.00%"),
        "{report}"
    );
    assert!(run(&["top", &new, "--base", &old]).contains("of 10 total"));
    assert_eq!(
        top(&[&new, "--diff-base", &old, "--drop-negative"]),
        rows([("a", 5, 5)])
    );
    assert_eq!(
        run(&["folded", &new, "--diff-base", &old]),
        "main;a 5\nmain;b -5\n"
    );
}

#[test]
fn a_caller_whose_changes_cancel_out_stays_in_trees_and_graphs() {
    let new = case("diff-new");
    let old = case("diff-old");
    assert!(run(&["calltree", &new, "--diff-base", &old]).contains("0     0%  main\n"));
    let dot = run(&["dot", &new, "--diff-base", &old]);
    assert!(
        dot.contains("main -> a (5)") && dot.contains("main -> b (-5)"),
        "{dot}"
    );
}

#[test]
fn a_profile_against_itself_shows_no_difference() {
    let plain = case("plain");
    for flag in ["--base", "--diff-base"] {
        for report in ["top", "tree", "calltree", "dot", "callgrind", "folded"] {
            let (output, warnings) =
                run_with_warnings(&[report, &plain, flag, &plain, "--normalize"]);
            assert!(
                warnings.contains("no difference") && !output.contains("NaN"),
                "{report} {flag}: {output}"
            );
        }
        assert!(run(&["dot", &plain, flag, &plain]).contains("no difference"));
    }
}

#[test]
fn a_saved_diff_is_still_a_diff() {
    let scratch = Scratch::new();
    let new = case("diff-new");
    let old = case("diff-old");
    let saved = scratch.path("diff.pb.gz");
    run(&["pprof", &new, "--diff-base", &old, "-o", &saved]);
    assert_eq!(
        run(&["top", &saved]),
        run(&["top", &new, "--diff-base", &old])
    );
}

#[test]
fn normalize_compares_shapes() {
    let scratch = Scratch::new();
    let new = scratch.write("new", "m;a 300\nm;b 100\n");
    let old = scratch.write("old", "m;a 10\nm;b 10\n");
    assert_eq!(
        run(&["folded", &new, "--diff-base", &old, "--normalize"]),
        "m;a 5\nm;b -5\n"
    );
}

#[test]
fn merging_keeps_the_shared_sample_types_in_the_finer_unit() {
    let scratch = Scratch::new();
    let one = scratch.write(
        "one.pb",
        PprofBuilder::new(&["n/count", "cpu/milliseconds"])
            .sample(&["a"], &[1, 2])
            .bytes(),
    );
    let two = scratch.write(
        "two.pb",
        PprofBuilder::new(&["cpu/microseconds"])
            .sample(&["a"], &[500])
            .bytes(),
    );
    assert_eq!(run(&["folded", &one, &two]), "a 2500\n");
    assert!(refusal(&["top", &one, &case("plain")]).contains("no sample type in common"));
    let bytes = scratch.write(
        "bytes.pb",
        PprofBuilder::new(&["cpu/bytes"])
            .sample(&["a"], &[1])
            .bytes(),
    );
    assert!(refusal(&["top", &two, &bytes]).contains("cannot be added"));
}
