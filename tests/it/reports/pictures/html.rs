//! What an HTML report holds, and what it leaves out.

use super::{DESKTOP, METRONOME, STACKS, captures, markup};
use crate::support::{Scratch, fixture, refusal, run, succeed, text, tool, wakegraph};

const MAX_BYTES: usize = 5_000_000;

#[test]
fn a_small_report_matches_its_snapshot() {
    let scratch = Scratch::new();
    scratch.write("stacks.folded", STACKS);
    let page =
        text(&succeed(wakegraph(&["html", "stacks.folded"]).current_dir(scratch.dir())).stdout);
    insta::assert_snapshot!(markup(&page).replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn the_same_trace_gives_the_same_small_file() {
    let page = run(&["html", &fixture(DESKTOP)]);
    assert!(page.len() < 1_000_000);
    assert!(page == run(&["html", &fixture(DESKTOP)]));
}

#[test]
fn command_lines_are_embedded_only_when_asked_for() {
    let trace = fixture("windows/made-desktop.etl.gz");
    assert!(!run(&["html", &trace]).contains("--type=renderer"));
    assert!(run(&["html", "--command-lines", &trace]).contains("--type=renderer"));
}

#[test]
fn source_and_machine_code_are_embedded_only_when_asked_for() {
    let trace = fixture("linux/metronome.perf.data.gz");
    let folder = fixture("linux");
    let words = [
        "html",
        &trace,
        "--symbol-path",
        &folder,
        "--source-path",
        &folder,
    ];
    assert!(!run(&words).contains(r#"class="listing""#));
    let page = run(&[&words[..], &["--source", "^poll_for_work$"]].concat());
    let weighted = captures(
        r#"<tr class="(\w+) weighted"><td align="right">(\d+)<.*<code>(.*)</code>"#,
        &page,
    );
    let [[_, line_weight, line], ["instruction", call_weight, call]] = weighted[..] else {
        panic!("{weighted:?}")
    };
    assert!(
        line.contains("sleep") && call.contains("call"),
        "{weighted:?}"
    );
    assert_eq!(line_weight, call_weight);
    assert!(refusal(&["html", &trace, "--source", "("]).contains("--source"));
}

#[test]
fn warnings_reach_the_first_screen() {
    let page = run(&["html", "--focus", "no_such_function", &fixture(METRONOME)]);
    assert!(captures::<1>(r#"<ul class="warnings">(.*)</ul>"#, &page)[0][0].contains("no samples"));
}

#[test]
fn missing_symbols_are_told_once_however_many_sections_miss_them() {
    let page = run(&["html", &fixture("windows/made-desktop.etl.gz")]);
    let [warnings] = captures(r#"<ul class="warnings">(.*)</ul>"#, &page).remove(0);
    assert_eq!(warnings.matches("no symbols for").count(), 1, "{warnings}");
}

#[test]
fn busy_wakeups_are_not_said_to_wake_the_cpu() {
    assert!(run(&["html", &fixture(METRONOME)]).contains("<h1>The CPU was woken"));
    assert!(
        run(&["html", "--all-wakeups", &fixture(METRONOME)]).contains("<h1>Threads were woken")
    );
}

#[test]
fn a_report_leaves_detail_out_to_fit_and_says_what() {
    // Long names that hardly compress: too much for the flame graph, and for the download.
    let mut state = 1_u64;
    let mut word = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        format!("{state:016x}")
    };
    let stacks: String = (0..9_000)
        .map(|_| format!("main;{} 1\n", (0..60).map(&mut word).collect::<String>()))
        .collect();
    let page = run(&["html", &Scratch::new().write("long.folded", stacks)]);
    assert!(page.len() <= MAX_BYTES, "{} bytes", page.len());
    let [omissions] = captures(r#"<ul id="omissions">(.*)</ul>"#, &page)[0];
    for part in ["flame graph", "pprof profile"] {
        assert!(omissions.contains(part), "{omissions}");
    }
    assert!(page.contains("<dd>9,000</dd>") && !page.contains(r#"id="download""#));
}

#[test]
#[ignore = "needs cmark-gfm"]
fn the_copied_summary_is_commonmark_with_a_table() {
    let scratch = Scratch::new();
    let names = ["a|b", "__init__", "*x*", "[y](z)", "`tick`"];
    let stacks: String = names.iter().map(|name| format!("{name} 5\n")).collect();
    for (input, cells) in [
        (scratch.write("odd.folded", stacks), &names[..]),
        (fixture(METRONOME), &["poller 121"]),
    ] {
        let page = run(&["html", &input]);
        let [markdown] = captures(r#"(?s)id="markdown">(.*?)</pre>"#, &page)[0];
        let rendered = tool(
            "cmark-gfm",
            &["-e", "table", &scratch.write("summary.md", markdown)],
        );
        assert!(
            rendered.starts_with("<h3>") && rendered.contains("<ol>"),
            "{rendered}"
        );
        for cell in cells {
            assert!(
                rendered.contains(&format!("<td>{cell}</td>")),
                "{cell} in {rendered}"
            );
        }
    }
}
