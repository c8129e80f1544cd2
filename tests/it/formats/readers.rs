//! Small files with the traits of real recordings: losses, weights, names and other spellings.

use std::fs;

use serde_json::{Value, json};

use crate::support::traces::{
    MADE_DESKTOP, METRONOME, gunzipped, report_on, thread, threads, warns,
};
use crate::support::{Scratch, fixture, json, refusal, run, succeed, text, wakegraph};

pub fn case(name: &str) -> String {
    fixture(&format!("cases/readers/{name}"))
}

pub fn summary(name: &str) -> Value {
    json(&["summary", "--json", &case(name)])
}

/// Each row of `top` that has a weight of its own, as `FLAT NAME`.
fn flat(arguments: &[&str]) -> Vec<String> {
    let top = run(&[&["top"], arguments].concat());
    let rows = top
        .lines()
        .skip_while(|line| !line.contains("flat%"))
        .skip(1);
    let words = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
    words
        .filter(|words| words[0] != "0")
        .map(|words| format!("{} {}", words[0], words[5..].join(" ")))
        .collect()
}

#[test]
fn each_profile_has_its_weights_and_names() {
    for (name, rows) in [
        (
            "frequency-page-faults.pftrace",
            &["4950 heavy", "50 rare"][..],
        ),
        ("raw-event.pftrace", &["694 heavy"]),
        ("switch-samples-only.pftrace", &["100 heavy"]),
        ("go-mutex-debug1.txt", &["1s sync.(*Mutex).Unlock"]),
        ("fractions.speedscope.json", &["0.6 c", "0.4 a", "0.4 b"]),
        ("unclosed.speedscope.json", &["990ms b", "10ms a"]),
        (
            "ss-dotnet-leaf.json",
            &["7ms App!Hash()", "3ms App!Parse()"],
        ),
        ("devtools-array.json", &["3ms draw"]),
        ("v8-head-tree.cpuprofile", &["3ms draw", "1ms main"]),
        ("node.heapprofile", &["3kB grow", "1kB main"]),
        ("perf-mangled.txt", &["700 demo::work"]),
        ("simpleperf-unpadded-time.txt", &["4ms work"]),
        ("simpleperf-old-tracing-data.data", &["100ms work"]),
        ("simpleperf-symbol-map.data", &["100ms work"]),
    ] {
        assert_eq!(flat(&[&case(name)]), rows, "{name}");
    }
    assert_eq!(flat(&[&case("minified.cpuprofile")]).len(), 6);
    assert_eq!(
        flat(&["--lines", &case("ticks.cpuprofile")]),
        ["10ms work /demo/my script.js:3"]
    );
    assert_eq!(
        flat(&["--tagfocus=job=sync", &case("go-goroutine-labels.txt")]),
        ["3 time.Sleep"]
    );
}

#[test]
fn a_heap_profile_may_be_as_deep_as_a_stack() {
    let node = r#"{"callFrame": {"functionName": "f"}, "selfSize": 1, "children": ["#;
    let profile = format!(r#"{{"head": {}{}}}"#, node.repeat(200), "]}".repeat(200));
    assert_eq!(report_on(profile, &["folded"]).lines().count(), 200);
}

#[test]
fn what_is_lost_or_unnamed_is_told() {
    for (report, name, words) in [
        ("top", "simpleperf-lost.data", "lost 900 of 1,000 samples"),
        ("top", "skipped-unwind.pftrace", "unwind 90 samples"),
        (
            "top",
            "folded-no-stack.txt",
            "Line 2 has a count and no stack",
        ),
        ("exits", "no-ksyms.pftrace", "symbolize_ksyms"),
        ("exits", "no-ksyms.pftrace", "timer   an unnamed function"),
        (
            "waits",
            "blocked-reason.pftrace",
            "blocked on I/O in folio_wait_bit_common",
        ),
    ] {
        let printed = run(&[report, &case(name)]);
        assert!(printed.contains(words), "{name}: {printed}");
    }
    let scratch = Scratch::new();
    for (whole, end, words) in [
        (case("old-systrace.html"), "dummy-0000", "cut short"),
        (
            fixture("other/jemalloc.txt"),
            "MAPPED_LIBRARIES",
            "may be cut",
        ),
    ] {
        let whole = fs::read_to_string(whole).unwrap();
        let cut = scratch.write("cut", &whole[..whole.find(end).unwrap()]);
        let said = text(&succeed(&mut wakegraph(&["folded", &cut])).stderr);
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn each_trace_has_its_threads_and_wakeups() {
    for (name, wakeups) in [
        ("old-systrace.html", 10),
        ("systrace-in.json", 10),
        ("guest-first.pftrace", 99),
        // A CPU's first compact switch does not say that it leaves idle.
        ("new-sequence.pftrace", 399),
    ] {
        assert_eq!(summary(name)["idle_wakeups"], wakeups, "{name}");
    }
    let reused = &summary("tid-reuse.pftrace")["processes"][0];
    assert_eq!(
        [&reused["process"], &reused["idle_wakeups"]],
        [&json!("busy"), &json!(100)]
    );
    for name in ["parked-4.9.pftrace", "parked.report.txt"] {
        let summary = summary(name);
        assert_eq!(threads(&summary).len(), 2, "{name}");
        assert!(
            thread(&summary, 600)["avg_wait_ms"].as_f64() > Some(999.0),
            "{name}"
        );
    }
    assert!(!warns(
        &summary("flags-one-new-thread.pftrace"),
        "interrupt"
    ));
    assert!(!warns(&summary("quiet-compact.pftrace"), "busy"));
}

#[test]
fn no_wait_spans_a_loss() {
    assert!(warns(&summary("packet-loss.pftrace"), "lost"));
    let waits = json(&[
        "waits",
        "--json",
        "--all-waits",
        &case("packet-loss.pftrace"),
    ]);
    let mut longest = waits["longest"].as_array().unwrap().iter();
    assert!(
        longest.all(|wait| wait["is_open"] == true || wait["duration_ms"].as_f64() < Some(20.0)),
        "{waits:#}"
    );
}

#[test]
fn other_tools_files_are_named_and_tables_are_no_folded_stacks() {
    assert!(refusal(&["top", &case("callgrind.out.100")]).contains("KCachegrind"));
    assert!(refusal(&[&case("trace-cmd-bputs.txt")]).contains("no context switches"));
    let scratch = Scratch::new();
    for (content, words) in [
        (&b"gmon\x01\0\0\0"[..], "gprof"),
        (b"\xfb\xa9\x03\xfa\x01~", "pstats"),
        (b"desc: (none)\ncmd: ./demo\ntime_unit: i\n", "ms_print"),
        (
            b"name, self, total\nmain, 1, 9\nwork, 8, 8\ndraw, 0, 3\n",
            "format is unknown",
        ),
        (b"main\t1\t9\nwork\t8\t8\n", "format is unknown"),
        (b"3 10\n+1 10\n0x4a1b 2 0 1 7\n", "format is unknown"),
        (
            br#"{"traceEvents": [{"name": "paint", "ph": "X"}]}"#,
            "neither",
        ),
    ] {
        let said = refusal(&["top", &scratch.write("input", content)]);
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn a_second_part_is_read_or_refused() {
    let scratch = Scratch::new();
    let twice = |bytes: Vec<u8>| scratch.write("twice", bytes.repeat(2));
    let read = |path: String| fs::read(path).unwrap();
    for (bytes, words) in [
        (gunzipped(MADE_DESKTOP), "a second recording"),
        (read(case("simpleperf-lost.data")), "a second recording"),
        (gunzipped(METRONOME), "run backwards"),
        (read(case("go-mutex-debug1.txt")), "a second profile"),
    ] {
        let said = refusal(&["top", &twice(bytes)]);
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(
        flat(&[&twice(read(case("node.heapprofile")))]),
        ["6kB grow", "2kB main"]
    );
}

#[test]
fn a_sample_keeps_the_name_that_its_thread_had() {
    let sample = |name, time_s| {
        format!("{name} 7/7 {time_s}.000000: 1 cycles:\n\t401000 work (/opt/{name})\n\n")
    };
    let stacks = report_on(sample("sh", 1) + &sample("app", 2), &["folded"]);
    assert_eq!(
        stacks,
        "process app;thread app;work 1\nprocess sh;thread sh;work 1\n"
    );
}

#[test]
fn callers_have_means_in_a_view_of_means() {
    let peek = run(&["peek", "Unlock", "--mean", &case("go-mutex-debug1.txt")]);
    assert!(peek.contains("33.33ms   100% |   main.hold"), "{peek}");
}

#[test]
fn of_two_sample_types_the_one_is_taken_that_pprof_takes() {
    let profile = case("go-mutex-debug1.txt");
    for (options, chosen) in [
        (["-total_delay", "-contentions"], "Type: delay"),
        (
            ["-sample_index=contentions", "-total_delay"],
            "Type: contentions",
        ),
    ] {
        assert!(run(&[&["-top"], &options[..], &[&profile]].concat()).contains(chosen));
    }
}
