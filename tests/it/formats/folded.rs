//! Folded stacks, in and out.

use crate::support::profiles::{case, rows, run_with_warnings, top};
use crate::support::{Scratch, refusal, run};

fn refold(text: impl AsRef<[u8]>) -> (String, String) {
    run_with_warnings(&["folded", &Scratch::new().write("in.folded", text)])
}

#[test]
fn spaces_digits_and_array_types_stay_in_their_frames() {
    let scratch = Scratch::new();
    let input = scratch.write(
        "in.folded",
        "Worker 2;drop<[u8; 32]>;[unknown] 5\nWorker 2 3\n",
    );
    assert_eq!(
        top(&[&input]),
        rows([
            ("Worker 2", 3, 8),
            ("drop<[u8; 32]>", 0, 5),
            ("[unknown]", 5, 5)
        ])
    );
    assert_eq!(
        run(&["folded", &input]),
        "Worker 2 3\nWorker 2;drop<[u8: 32]>;[unknown] 5\n"
    );
}

#[test]
fn output_has_one_line_and_the_same_depth_for_each_stack() {
    for (name, lines) in [("rust-and-windows-names", 3), ("newline-in-name", 1)] {
        let output = run(&["folded", &case(name)]);
        assert_eq!(
            (output.lines().count(), output.matches(';').count()),
            (lines, lines),
            "{output}"
        );
    }
}

#[test]
fn fractional_counts_are_kept_and_merge_with_whole_ones() {
    assert_eq!(
        refold("m;a 2\nm;b 0.25\nm;b 0.000125\nm;c 1e3\n").0,
        "m;a 2\nm;b 0.250125\nm;c 1000\n"
    );
    assert!(refold("m;a 1.00000001\n").1.contains("rounded"));
    let scratch = Scratch::new();
    let report = run(&[
        "top",
        &scratch.write("whole", "m;a 2\n"),
        &scratch.write("part", "m;a 0.5\n"),
    ]);
    assert!(report.contains("of 2.5 total"), "{report}");
}

#[test]
fn repeated_stacks_are_one_sample_unless_their_signs_differ() {
    let traces = run(&[
        "traces",
        &Scratch::new().write("in.folded", "m;a 2\nm;b 7\nm;a 3\nm;a -1\nm;a 0.5\n"),
    ]);
    let leaves: Vec<_> = traces
        .lines()
        .filter_map(|line| line.trim().split_once("   "))
        .collect();
    assert_eq!(leaves, [("5.5", "a"), ("7", "b"), ("-1", "a")]);
}

#[test]
fn files_as_people_save_them_read_the_same() {
    let clean = "m;a 2\nm;b c 3\n";
    let utf16: Vec<u8> = "\u{feff}m;a 2\r\nm;b c 3\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(refold(utf16).0, clean);
    for text in [
        "\u{feff}m;a 2\r\nm;b c 3",
        "m;a 2\rm;b c 3\r",
        "\n# run 7\n m;a\t2 \n\nm; b c;  3\n",
    ] {
        assert_eq!(refold(text), (clean.to_owned(), String::new()), "{text:?}");
    }
}

#[test]
fn lines_without_a_count_are_counted_in_a_warning() {
    let (stacks, warnings) = refold("My profile\nm;a 2\nm;cut");
    assert_eq!(stacks, "m;a 2\n");
    assert!(
        warnings.contains("2 lines") && warnings.contains("line 1"),
        "{warnings}"
    );
}

#[test]
fn an_ambiguous_count_is_refused_with_its_line() {
    let message = refusal(&[
        "top",
        &Scratch::new().write("in.folded", "m;a 2\nm;b 1,234\n"),
    ]);
    assert!(
        message.contains("line 2") && message.contains("1,234"),
        "{message}"
    );
}
