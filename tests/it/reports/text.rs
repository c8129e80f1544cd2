//! The text reports and the options that shape them.

use insta::assert_snapshot;

use crate::support::pprof_builder::PprofBuilder;
use crate::support::profiles::{case, rows, run_with_warnings, top};
use crate::support::{Scratch, refusal, run};

/// Has recursion, inlining, labels of both kinds and two sample types.
pub fn server(scratch: &Scratch) -> String {
    let made = PprofBuilder::new(&["samples/count", "cpu/nanoseconds"])
        .header(13, "A made profile")
        .labelled(
            &["main", "serve", "parse>scan"],
            &[6, 60_000_000],
            &[("route", "json"), ("bytes", "2048")],
        )
        .labelled(
            &["main", "serve", "parse", "parse", "scan"],
            &[3, 30_000_000],
            &[("route", "xml"), ("bytes", "64")],
        )
        .labelled(
            &["main", "serve", "log@log.c", "write@log.c"],
            &[2, 1_500_000_000],
            &[("route", "json")],
        )
        .sample(&["main", "idle"], &[1, 1_000_000]);
    scratch.write("server.pb", made.bytes())
}

#[test]
fn each_text_report_looks_as_it_did() {
    let scratch = Scratch::new();
    let profile = server(&scratch);
    for report in [
        "top", "tree", "traces", "tags", "comments", "raw", "calltree", "folded",
    ] {
        assert_snapshot!(report, run(&[report, &profile]));
    }
    assert_snapshot!("peek", run(&["peek", "^parse", &profile]));
    assert_snapshot!(
        "inverted",
        run(&["calltree", "--inverted", "--nodecount", "6", &profile])
    );
}

#[test]
fn each_filter_leaves_the_stacks_that_it_should() {
    let scratch = Scratch::new();
    let profile = server(&scratch);
    let folded = |option: &str| {
        run(&["folded", "--sample-index=samples", option, &profile]).replace('\n', ", ")
    };
    for (option, expected) in [
        ("--focus=log.c", "main;serve;log;write 2, "),
        ("--ignore=serve", "main;idle 1, "),
        ("--hide=main|serve|parse|idle", "log;write 2, scan 9, "),
        ("--show=parse", "parse 6, parse;parse 3, "),
        ("--show-from=scan", "scan 9, "),
        ("--prune-from=serve", "main;idle 1, main;serve 11, "),
        (
            "--tagfocus=route=xml,yaml",
            "main;serve;parse;parse;scan 3, ",
        ),
        (
            "--tagfocus=json,route",
            "main;serve;log;write 2, main;serve;parse;scan 6, ",
        ),
        ("--tagfocus=1kb:", "main;serve;parse;scan 6, "),
        ("--tagfocus=bytes=1b:1kb", "main;serve;parse;parse;scan 3, "),
        ("--tagignore=route:", "main;idle 1, "),
        (
            "--granularity=files",
            "made.c;made.c 1, made.c;made.c;log.c;log.c 2, made.c;made.c;made.c;made.c 6, \
             made.c;made.c;made.c;made.c;made.c 3, ",
        ),
    ] {
        assert_eq!(folded(option), expected, "{option}");
    }
    let options = [
        "--tagroot=route",
        "--tagleaf=bytes",
        "--noinlines",
        "--tagfocus=2kb",
        "--unit=ms",
    ];
    assert_eq!(
        run(&[&["folded", &profile], &options[..]].concat()),
        "json;main;serve;parse;2048 60\n"
    );
}

#[test]
fn a_file_is_one_row() {
    let profile = crate::support::fixture("profiles/go-cpu.pb.gz");
    let report = run(&["top", "--granularity=files", "--trim=false", &profile]);
    assert_eq!(report.matches("runtime/malloc.go").count(), 1, "{report}");
}

#[test]
fn recursion_counts_once_for_each_sample() {
    assert!(
        top(&[&case("mutual-recursion")])
            .values()
            .all(|&(_, cum)| cum == 10)
    );
}

#[test]
fn a_filter_that_matches_nothing_is_reported() {
    let (report, warnings) = run_with_warnings(&["top", "--focus=absent", &case("plain")]);
    assert!(report.contains("accounting for 0, 0% of 16 total"));
    assert!(warnings.contains("--focus matched nothing"), "{warnings}");
}

#[test]
fn a_bad_option_is_refused_with_what_would_work() {
    for (option, expected) in [
        ("--focus=(*T).Run", r"write `\(\*T\)\.Run`"),
        ("--sample-index=cpu", "one of: samples (0)"),
        ("--divide-by=0", "above 0"),
        ("--nodefraction=5", "from 0 to 1"),
        ("--normalize", "--diff-base"),
    ] {
        let message = refusal(&["top", option, &case("plain")]);
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal(&["peek", "absent", &case("plain")]).contains("no function matches"));
}

#[test]
fn terminal_escapes_in_a_profile_are_inert() {
    let nasty = "a\x1b[2Jb";
    let made = PprofBuilder::new(&[&format!("{nasty}/{nasty}")])
        .header(13, nasty)
        .labelled(&[nasty], &[1], &[(nasty, nasty)]);
    let scratch = Scratch::new();
    let profile = scratch.write("escapes.pb", made.bytes());
    for report in [
        "top",
        "tree",
        "traces",
        "tags",
        "comments",
        "raw",
        "calltree",
        "folded",
        "dot",
        "callgrind",
    ] {
        let output = run(&[report, &profile]);
        assert!(
            !output.contains('\x1b') && output.contains("[2Jb"),
            "{report}: {output}"
        );
    }
}

#[test]
fn a_stack_of_100_000_frames_goes_through_every_report() {
    let scratch = Scratch::new();
    let frames: Vec<_> = (0..100_000)
        .map(|depth| format!("f{}", depth % 50_000))
        .collect();
    let stacks = format!("{} 7\n", frames.join(";"));
    let input = scratch.write("deep.folded", &stacks);
    let export = scratch.path("deep.pb.gz");
    run(&["pprof", &input, "-o", &export]);
    assert!(run(&["folded", &export]) == stacks);
    assert_eq!(top(&[&export, "--nodecount=1"]), rows([("f49999", 7, 7)]));
    assert!(run(&["calltree", &export]).ends_with("[100000] f49999\n"));
    assert!(run(&["callgrind", &export]).contains("summary: 7"));
    assert!(run(&["dot", &export, "--call-tree"]).contains("Showing top 80 nodes out of 100000"));
}

#[test]
fn a_profile_that_is_read_in_parts_adds_up_as_a_whole() {
    // Enough samples for several threads, with a label and an inlined call only in the last of
    // them.
    let made = (0..40_000).fold(PprofBuilder::counts(), |made, row| match row {
        39_000.. => made.labelled(&["main>late", "leaf"], &[2], &[("phase", "end")]),
        _ => made.sample(&["main", ["even", "odd"][row % 2], "leaf"], &[1]),
    });
    let scratch = Scratch::new();
    let profile = scratch.write("many.pb", made.bytes());
    let expected = rows([
        ("leaf", 41_000, 41_000),
        ("main", 0, 41_000),
        ("even", 0, 19_500),
        ("odd", 0, 19_500),
        ("late", 0, 2_000),
    ]);
    assert_eq!(top(&[&profile]), expected);
    let callees = run(&["peek", "main", &profile]);
    assert!(
        callees.contains("19500 47.56% |   odd\n")
            && callees.contains("2000  4.88% |   late (inline)\n"),
        "{callees}"
    );
    assert!(run(&["tags", &profile]).contains("2000 ( 4.88%): end"));
    let callgrind = run(&["callgrind", &profile]);
    assert!(
        callgrind.contains("summary: 41000\n") && callgrind.contains("calls=19500 "),
        "{callgrind}"
    );
}
