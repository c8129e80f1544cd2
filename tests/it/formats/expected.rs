//! Recorded traces against the values of a separate decoder.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::traces::{MADE_DESKTOP, fixture_summary, parse_folded, thread, threads, warns};
use crate::support::{corpus, fixture, json, refusal, run};

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// `resolution_us` is that of the trace's timestamps.
fn assert_matches(summary: &Value, expected: &Value, resolution_us: f64) {
    assert_eq!(
        [&summary["idle_wakeups"], &summary["context_switches"]],
        [&expected["idle_wakeups"], &expected["context_switches"]]
    );
    assert_eq!(threads(summary).len(), threads(expected).len());
    let is_close =
        |ours: &Value, theirs: &Value, tolerance: f64| match ours.as_f64().zip(theirs.as_f64()) {
            Some((ours, theirs)) => (ours - theirs).abs() <= tolerance,
            None => ours == theirs,
        };
    assert!(is_close(
        &summary["duration_s"],
        &expected["duration_s"],
        2e-6
    ));
    for theirs in threads(expected) {
        let ours = thread(summary, theirs["tid"].as_u64().unwrap());
        let tolerances = [
            ("name", 0.0),
            ("idle_wakeups", 0.0),
            ("by_interrupt", 0.0),
            ("avg_wait_ms", 0.002),
            ("avg_ready_us", resolution_us + 0.001),
        ];
        for (key, tolerance) in tolerances {
            assert!(
                is_close(&ours[key], &theirs[key], tolerance),
                "{key}: {ours} against {theirs}"
            );
        }
    }
}

fn assert_windows_threads_match(summary: &Value, expected: &Value) {
    let row = |thread: &Value, interrupts: &str| {
        [
            "tid",
            "pid",
            "process",
            "idle_wakeups",
            "context_switches",
            interrupts,
        ]
        .map(|key| thread[key].to_string())
    };
    let woke = |thread: &&Value| thread["idle_wakeups"] != 0;
    let mut theirs: Vec<_> = expected["by_thread"]
        .as_array()
        .unwrap()
        .iter()
        .filter(woke)
        .map(|thread| row(thread, "readied_by_dpc"))
        .collect();
    let mut ours: Vec<_> = threads(summary)
        .iter()
        .map(|thread| row(thread, "by_interrupt"))
        .collect();
    theirs.sort();
    ours.sort();
    assert_eq!(ours, theirs);
    assert_eq!(
        [&summary["c_states"], &summary["wakers"]],
        [
            &expected["previous_cstate"],
            &expected["waker_processes_of_idle_wakeups"]
        ]
    );
}

#[test]
fn each_bundled_trace_gives_its_expected_threads() {
    for (name, expected, resolution_us) in [
        ("linux/desktop.perf.data.gz", "desktop", 0.0),
        ("linux/desktop.perf-script.txt.gz", "desktop", 0.0),
        (MADE_DESKTOP, "desktop", 0.1),
        ("linux/metronome.perf.data.gz", "metronome", 0.0),
        ("linux/metronome.perf-script.txt.gz", "metronome", 1.0),
        (
            "linux/metronome-slow-poll.perf-script.txt.gz",
            "metronome-slow-poll",
            1.0,
        ),
        ("linux/metronome-pipe.perf.data.gz", "metronome-pipe", 0.0),
        ("linux/metronome-zstd.perf.data", "metronome-zstd", 0.0),
    ] {
        assert_matches(
            &fixture_summary(name, &[]),
            &read_json(&fixture(&format!("expected/{expected}.json"))),
            resolution_us,
        );
    }
}

#[test]
fn the_made_desktop_etl_has_its_dpcs_and_chrome_types() {
    let summary = fixture_summary(MADE_DESKTOP, &[]);
    assert_windows_threads_match(&summary, &read_json(&fixture("expected/made-desktop.json")));
    for label in ["browser", "renderer", "gpu-process", "NetworkService"] {
        assert!(
            threads(&summary)
                .iter()
                .any(|thread| thread["process_type"] == label),
            "{label}"
        );
    }
    assert_eq!(
        fixture_summary(MADE_DESKTOP, &["-p", "Chrome"])["idle_wakeups"],
        551
    );
}

/// The counts of a folded report's stacks, innermost frame first and without pseudo-frames.
fn by_frames(folded: &str) -> BTreeMap<Vec<String>, u64> {
    let mut counts = BTreeMap::new();
    for (stack, count) in parse_folded(folded) {
        let is_code = |frame: &&str| frame.contains("0x");
        *counts
            .entry(
                stack
                    .rsplit(';')
                    .filter(is_code)
                    .map(str::to_owned)
                    .collect(),
            )
            .or_default() += count;
    }
    counts.remove(&Vec::new());
    counts
}

fn assert_top_stacks(folded: &str, expected: &Value) {
    let counts = by_frames(folded);
    let mut highest: Vec<_> = counts.values().collect();
    highest.sort_by_key(|&&count| std::cmp::Reverse(count));
    assert!(!expected.as_array().unwrap().is_empty());
    for (stack, &highest) in expected.as_array().unwrap().iter().zip(highest) {
        let frames: Vec<String> = serde_json::from_value(stack["frames"].clone()).unwrap();
        assert_eq!(
            [counts[&frames], highest].map(Value::from),
            [stack["count"].clone(), stack["count"].clone()]
        );
    }
}

#[test]
fn the_made_desktop_etl_has_its_top_stacks_on_both_sides() {
    let expected = read_json(&fixture("expected/made-desktop.json"));
    for (side, key) in [("woken", "top_woken_stacks"), ("waker", "top_waker_stacks")] {
        assert_top_stacks(
            &run(&[
                "folded",
                &fixture(MADE_DESKTOP),
                "--frames",
                "all",
                "--side",
                side,
            ]),
            &expected[key],
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_powerpoint_trace_gives_its_counts_and_periodic_threads() {
    let trace = corpus("traces/windows/win7-ppt-cswitch.zip");
    let summary = json(&["summary", "--json", &trace]);
    assert_eq!(
        [&summary["idle_wakeups"], &summary["context_switches"]],
        [13_987, 15_546]
    );
    assert_windows_threads_match(
        &summary,
        &read_json(&corpus("traces/windows/expected/win7-ppt-cswitch.json")),
    );
    assert!(warns(&summary, "no ready events"));
    assert!(
        summary["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["kind"] == "periodic")
            .count()
            >= 2
    );
    assert_eq!(
        json(&["summary", "--json", "-p", "powerpnt", &trace])["idle_wakeups"],
        770
    );
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_cpu_samples_give_their_top_stacks() {
    for name in ["win7-ppt-cswitch", "win7-net45-x86", "win8-net452-x64"] {
        let folded = run(&[
            "folded",
            "--weight",
            "cpu",
            "--ignore",
            "^DPC$",
            "--frames",
            "all",
            "--symbolize",
            "none",
            &corpus(&format!("traces/windows/{name}.zip")),
        ]);
        let expected = read_json(&corpus(&format!("traces/windows/expected/{name}.json")));
        assert_top_stacks(
            &folded,
            &expected["stack_check"]["top_non_idle_sample_stacks"],
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_etls_without_switches_say_so_and_still_list_their_processes() {
    for (name, has_processes) in [
        ("win7-net45-x86.zip", true),
        ("win8-net452-x64.zip", true),
        ("ws2022-threadnames.etl", true),
        ("win11-26100-tracelogging.etl.gz", true),
        ("win10-shutdown.etl.gz", true),
        ("win10-gpuvis-32bit-header.etl.gz", false),
    ] {
        let trace = corpus(&format!("traces/windows/{name}"));
        let message = refusal(&["summary", &trace]);
        assert!(
            message.contains("no context switches") && message.contains("xperf"),
            "{message}"
        );
        let listing = json(&["processes", "--json", &trace]);
        assert_eq!(
            listing["processes"]
                .as_array()
                .unwrap()
                .iter()
                .any(|process| process["process"] == "System"),
            has_processes
        );
        assert!(
            !warns(&listing, "damaged"),
            "{name}: {}",
            listing["warnings"]
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_perf_data_agrees_with_its_own_text() {
    for (stem, text, counts) in [
        ("desktop", "desktop", [1017, 3715]),
        ("metronome", "metronome", [371, 455]),
        ("metronome", "metronome-no-stacks", [371, 455]),
        ("metronome-slow-poll", "metronome-slow-poll", [337, 377]),
        ("metronome-dwarf", "metronome-dwarf", [226, 272]),
        (
            "metronome-sched-record",
            "metronome-sched-record",
            [210, 230],
        ),
    ] {
        let [binary, text] = [
            format!("{stem}.perf.data"),
            format!("{text}.perf-script.txt.gz"),
        ]
        .map(|name| {
            json(&[
                "summary",
                "--json",
                &corpus(&format!("traces/linux/{name}")),
            ])
        });
        assert_eq!(
            [&binary["idle_wakeups"], &binary["context_switches"]],
            counts
        );
        let mut expected = binary.clone();
        if warns(&text, "cannot tell an interrupt") {
            for ours in expected["threads"].as_array_mut().unwrap() {
                ours["by_interrupt"] =
                    thread(&text, ours["tid"].as_u64().unwrap())["by_interrupt"].clone();
            }
        }
        assert_matches(&text, &expected, 1.0);
    }
}

#[test]
fn cpu_samples_are_the_default_weight_of_a_trace_without_switches() {
    for name in [
        "linux/cpu-clock.perf.data.gz",
        "linux/cpu-clock.perf-script.txt.gz",
    ] {
        assert_eq!(
            parse_folded(&run(&["folded", "--sample-index=samples", &fixture(name)]))
                .values()
                .sum::<u64>(),
            2662
        );
        assert!(run(&[&fixture(name)]).contains("Type: cpu-clock"));
        assert!(refusal(&["summary", &fixture(name)]).contains("It does have CPU samples"));
    }
}

#[test]
fn a_recording_of_one_task_says_that_it_needs_the_whole_machine() {
    let message = refusal(&["summary", &fixture("linux/metronome-per-task.perf.data.gz")]);
    assert!(
        message.contains("without -a") && message.contains("perf record -a"),
        "{message}"
    );
}

#[test]
fn perf_sched_record_gives_wakeups_and_says_that_it_has_no_stacks() {
    let summary = fixture_summary("linux/metronome-sched-record.perf.data.gz", &[]);
    assert_eq!(
        [&summary["idle_wakeups"], &summary["c_states"]],
        [&json!(210), &json!({})]
    );
    assert!(warns(&summary, "no stacks"));
}
