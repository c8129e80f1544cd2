//! Reading pprof profiles, odd and damaged ones too, and writing them again.

use crate::support::pprof_builder::{PprofBuilder, message, number};
use crate::support::profiles::{case, rows, run_with_warnings, top};
use crate::support::{Scratch, fixture, refusal, run, tool};

#[test]
fn every_encoding_of_a_profile_gives_the_same_rows() {
    for name in [
        "plain",
        "not-gzipped",
        "unpacked-fields",
        "no-mappings",
        "dangling-mapping",
    ] {
        assert_eq!(
            top(&[&case(name)]),
            rows([("b", 10, 10), ("a", 5, 15), ("main", 1, 16)]),
            "{name}"
        );
    }
}

#[test]
fn names_that_are_not_utf8_load_and_print_as_utf8() {
    for report in [
        "top",
        "tree",
        "traces",
        "raw",
        "calltree",
        "dot",
        "callgrind",
        "folded",
    ] {
        assert!(
            run(&[report, &case("not-utf8")]).contains(char::REPLACEMENT_CHARACTER),
            "{report}"
        );
    }
}

#[test]
fn a_sample_without_a_stack_counts_towards_the_total() {
    let profile = case("sample-without-stack");
    assert!(run(&["top", &profile]).contains("of 20 total"));
    assert!(run(&["calltree", &profile]).contains("accounting for 20, 100% of 20 total"));
    assert!(run(&["callgrind", &profile]).contains("\nsummary: 20\n"));
    assert!(run(&["folded", &profile]).contains("[no stack] 4\n"));
}

#[test]
fn a_profile_without_samples_gives_a_report_that_says_so() {
    for report in ["top", "tree", "traces", "calltree", "dot", "callgrind"] {
        assert!(
            run(&[report, &case("no-samples")]).contains("The profile has no samples"),
            "{report}"
        );
    }
}

#[test]
fn a_damaged_profile_is_refused_with_the_record_at_fault() {
    let scratch = Scratch::new();
    let whole = PprofBuilder::counts().sample(&["main"], &[1]).bytes();
    let with = |record: Vec<u8>| [whole.clone(), record].concat();
    for (bytes, expected) in [
        (
            std::fs::read(case("no-function-ids")).unwrap(),
            "function 1 has the id 0",
        ),
        (whole[..whole.len() - 2].to_vec(), "is cut short"),
        (
            PprofBuilder::new(&["a/count", "b/count"])
                .sample(&["main"], &[1])
                .bytes(),
            "sample 1 has 1 values",
        ),
        (
            with(message(2, &[number(1, 99), number(2, 1)])),
            "sample 2 refers to location 99",
        ),
        (with(message(4, &[number(1, 1)])), "location 2 has the id 1"),
        (
            with(message(4, &[number(1, 9), message(4, &[number(1, 7)])])),
            "location 2 refers to function 7",
        ),
        (
            with(message(5, &[number(1, 9), number(2, 1 << 40)])),
            "function 2 refers to string",
        ),
    ] {
        let message = refusal(&["top", &scratch.write("damaged.pb", bytes)]);
        assert!(
            message.contains("damaged.pb") && message.contains(expected),
            "{message}"
        );
    }
}

#[test]
fn ids_may_be_huge_and_strings_repeated() {
    let mut made = PprofBuilder::counts();
    made.first_id = u64::MAX - 100;
    let bytes = made
        .sample(&["main", "f@x.c"], &[2])
        .sample(&["main", "f@y.c"], &[3])
        .bytes();
    assert_eq!(
        top(&[&Scratch::new().write("ids.pb", bytes)]),
        rows([("f", 5, 5), ("main", 0, 5)])
    );
}

#[test]
fn values_near_the_limit_are_exact_or_refused() {
    let scratch = Scratch::new();
    let fits = scratch.write(
        "fits.pb",
        PprofBuilder::counts()
            .sample(&["a"], &[i64::MAX - 1])
            .sample(&["a"], &[1])
            .bytes(),
    );
    assert_eq!(run(&["folded", &fits]), format!("a {}\n", i64::MAX));
    let lowest = scratch.write(
        "lowest.pb",
        PprofBuilder::counts().sample(&["a"], &[i64::MIN]).bytes(),
    );
    for report in ["top", "tree", "tags", "calltree", "dot", "callgrind"] {
        run(&[report, &fits]);
        for arguments in [
            &[report, &fits, &fits][..],
            &[report, &lowest],
            &[report, &fits, "--base", &lowest],
        ] {
            assert!(
                refusal(arguments).contains("more than 64 bits"),
                "{arguments:?}"
            );
        }
    }
}

#[test]
fn drop_frames_and_keep_frames_cut_reports_but_not_the_export() {
    let scratch = Scratch::new();
    let made = PprofBuilder::counts()
        .header(7, "malloc|free")
        .header(8, "free");
    let made = made
        .sample(&["main", "work>malloc", "brk"], &[3])
        .sample(&["main", "free", "munmap"], &[2]);
    let input = scratch.write("drop.pb", made.bytes());
    let export = scratch.path("export.pb.gz");
    run(&["pprof", &input, "-o", &export]);
    for profile in [&input, &export] {
        assert_eq!(
            run(&["folded", profile]),
            "main;free;munmap 2\nmain;work 3\n"
        );
    }
    let mut exported = Vec::new();
    std::io::copy(
        &mut flate2::read::GzDecoder::new(std::fs::File::open(export).unwrap()),
        &mut exported,
    )
    .unwrap();
    assert!(exported.windows(3).any(|window| window == b"brk"));
}

#[test]
fn a_bad_drop_frames_costs_only_a_warning() {
    let bytes = PprofBuilder::counts()
        .header(7, "(")
        .sample(&["main", "a"], &[1])
        .bytes();
    let (stacks, warnings) =
        run_with_warnings(&["folded", &Scratch::new().write("drop.pb", bytes)]);
    assert_eq!(stacks, "main;a 1\n");
    assert!(warnings.contains("drop_frames"), "{warnings}");
}

#[test]
fn a_frame_without_a_symbol_is_named_by_module_and_offset_and_exported_bare() {
    let scratch = Scratch::new();
    let mapping = message(
        3,
        &[
            number(1, 1),
            number(2, 0x7000),
            number(3, 0x9000),
            number(4, 0x100),
            number(5, 1),
        ],
    );
    let location = message(4, &[number(1, 1), number(2, 1), number(3, 0x7042)]);
    let sample = message(2, &[number(1, 1), number(2, 6)]);
    let bytes = [
        PprofBuilder::new(&["libmissing.so/count"]).bytes(),
        mapping,
        location,
        sample,
    ]
    .concat();
    let input = scratch.write("bare.pb", bytes);
    let export = scratch.path("export.pb.gz");
    assert_eq!(
        top(&[&input, "--focus", r"\+0x142"]),
        rows([("libmissing.so+0x142", 6, 6)])
    );
    run(&["pprof", &input, "-o", &export]);
    assert!(run(&["raw", &export]).contains("     1: 0x7042 M=1 \n"));
}

#[test]
#[ignore = "needs pprof"]
fn pprof_finds_in_the_export_all_that_the_input_had() {
    let scratch = Scratch::new();
    for name in ["block", "cpu", "heap", "mutex"] {
        let input = fixture(&format!("profiles/go-{name}.pb.gz"));
        let export = scratch.path("export.pb.gz");
        run(&["pprof", &input, "-o", &export, "--symbolize", "none"]);
        let raw = |profile: &str| tool("pprof", &["-raw", "-symbolize=none", profile]);
        assert!(raw(&input) == raw(&export), "{name}");
    }
}
