//! Sampled events, against `perf report`.

use std::collections::BTreeMap;

use crate::support::traces::{gunzipped, parse_folded, report_on};
use crate::support::{Scratch, fixture, refusal, run, succeed, text, tool, wakegraph};

/// Each named function's share of one event in percent, as perf has it.
fn perf_shares(recording: &str, event: &str, options: &[&str]) -> BTreeMap<String, f64> {
    let report = tool(
        "perf",
        &[
            &[
                "report",
                "-f",
                "-i",
                recording,
                "--stdio",
                "--no-children",
                "-g",
                "none",
                "--no-inline",
                "-F",
                "period,sym",
            ],
            options,
        ]
        .concat(),
    );
    let section = report
        .split("# Samples: ")
        .find(|section| section.lines().next().unwrap().contains(event));
    let rows = section
        .unwrap()
        .lines()
        .skip(1)
        .filter(|row| !row.starts_with('#'));
    shares(rows.filter_map(|row| {
        let words: Vec<_> = row.split_whitespace().collect();
        Some((*words.get(2)?, words[0].parse().ok()?))
    }))
}

fn our_shares(arguments: &[&str]) -> BTreeMap<String, f64> {
    let stacks = parse_folded(&run(&[&["folded", "--noinlines"], arguments].concat()));
    shares(
        stacks
            .iter()
            .map(|(stack, &weight)| (stack.rsplit(';').next().unwrap(), weight)),
    )
}

/// The addresses without names are added up as one, as the two programs spell them differently.
fn shares<'a>(rows: impl Iterator<Item = (&'a str, u64)>) -> BTreeMap<String, f64> {
    let mut sums = BTreeMap::<String, f64>::new();
    for (name, weight) in rows {
        let name = if name.contains("0x") { "no name" } else { name };
        *sums.entry(name.to_owned()).or_default() += weight as f64;
    }
    let total: f64 = sums.values().sum();
    sums.into_iter()
        .map(|(name, sum)| (name, 100.0 * sum / total))
        .collect()
}

#[track_caller]
fn assert_same_shares(
    ours: &BTreeMap<String, f64>,
    theirs: &BTreeMap<String, f64>,
    functions: &[&str],
) {
    for &function in functions {
        assert!(
            (ours[function] - theirs[function]).abs() <= 0.1,
            "{function}: {ours:#?} against {theirs:#?}"
        );
    }
}

#[test]
#[ignore = "needs perf"]
fn the_bundled_cpu_samples_have_perf_reports_shares() {
    let scratch = Scratch::new();
    let recording = scratch.write("perf.data", gunzipped("linux/cpu-clock.perf.data.gz"));
    let kallsyms = scratch.write("kallsyms", gunzipped("linux/kallsyms.gz"));
    let theirs = perf_shares(
        &recording,
        "cpu-clock",
        &["--kallsyms", &kallsyms, "--symfs", &scratch.path("none")],
    );
    let ours = our_shares(&[&recording, "--kallsyms", &kallsyms]);
    let kernel = text(&gunzipped("linux/kallsyms.gz"));
    let functions = theirs
        .keys()
        .map(String::as_str)
        .filter(|name| kernel.contains(&format!(" {name}\n")));
    let functions: Vec<_> = functions.collect();
    assert!(functions.len() > 10, "{theirs:#?}");
    assert_same_shares(&ours, &theirs, &functions);
}

#[test]
#[ignore = "needs perf, root and a C compiler"]
fn live_samples_of_two_events_have_perf_reports_shares() {
    let scratch = Scratch::new();
    let source = scratch.write(
        "work.c",
        "#include <stdlib.h>
        void touch(long pages) { volatile char *p = malloc(pages << 12); while (pages--) p[pages \
         << 12] = 1; }
        void touch_more(long pages) { volatile char *p = malloc(pages << 12); while (pages--) \
         p[pages << 12] = 1; }
        void spin(void) { for (volatile long i = 0; i < 200000000; i++); }
        int main(void) { touch(20000); spin(); touch_more(60000); }",
    );
    let program = scratch.path("work");
    tool("cc", &["-O0", &source, "-o", &program]);
    let recording = scratch.path("perf.data");
    tool(
        "perf",
        &[
            "record",
            "-q",
            "-N",
            "-F",
            "999",
            "-g",
            "-e",
            "cpu-clock,page-faults",
            "-o",
            &recording,
            &program,
        ],
    );
    let script = scratch.write("script", tool("perf", &["script", "-i", &recording]));
    for (event, functions) in [
        ("cpu-clock", &["spin"][..]),
        ("page-faults", &["touch", "touch_more"]),
    ] {
        let theirs = perf_shares(&recording, event, &[]);
        for input in [&recording, &script] {
            assert_same_shares(
                &our_shares(&[input, "--sample-index", event]),
                &theirs,
                functions,
            );
        }
    }
}

#[test]
#[ignore = "needs perf and root"]
fn live_switch_records_count_as_the_tracepoint_does() {
    let scratch = Scratch::new();
    let recording = scratch.path("perf.data");
    tool(
        "perf",
        &[
            "record",
            "-q",
            "-N",
            "-a",
            "--switch-events",
            "-e",
            "dummy",
            "-o",
            &recording,
            "--",
            &fixture("linux/metronome"),
            "1",
        ],
    );
    let script = scratch.write(
        "script",
        tool(
            "perf",
            &["script", "--show-switch-events", "-i", &recording],
        ),
    );
    let [binary, printed] = [&recording, &script].map(|input| {
        crate::support::json(&[
            "summary",
            "--json",
            "--all-wakeups",
            "--thread",
            "poller",
            input,
        ])
    });
    assert_eq!(binary["idle_wakeups"], printed["idle_wakeups"]);
    assert!(
        (50..=105).contains(&binary["idle_wakeups"].as_u64().unwrap()),
        "{binary:#}"
    );
}

fn sample(head: &str, frames: &[&str]) -> String {
    format!(
        "{head}\n{}\n",
        frames
            .iter()
            .map(|frame| format!("\t{frame}\n"))
            .collect::<String>()
    )
}

#[test]
fn each_event_is_a_sample_type_and_cpu_time_comes_first() {
    let script = [
        sample(
            "app 7 1.000001: 1 syscalls:sys_enter_read: fd: 0x3",
            &["10 reader (/opt/app)"],
        ),
        sample(
            "app 7 1.000002: 20 cpu_atom/cycles/P:",
            &["20 work (/opt/app)"],
        ),
        sample(
            "app 7 1.000003: 30 cpu_core/cycles/P:",
            &["20 work (/opt/app)"],
        ),
    ]
    .concat();
    for (options, line) in [
        (&[][..], "work 50\n"),
        (&["--sample-index=samples"], "work 2\n"),
        (&["--sample-index=syscalls:sys_enter_read"], "reader 1\n"),
    ] {
        assert_eq!(
            report_on(&script, &[&["folded"], options].concat()),
            format!("process app;thread app;{line}")
        );
    }
}

#[test]
fn text_without_times_tells_a_period_from_an_id() {
    for (head, weight) in [
        ("pool 2   700     250000 cycles:", 250_000),
        ("pool 2   700 cycles:", 1),
        ("pool 2 7/700 [001] 9 cycles:", 9),
    ] {
        let script = format!(
            "A title\r\n{}",
            sample(head, &["20 work (/opt/app)"]).replace('\n', "\r\n")
        );
        assert!(
            report_on(script, &["folded"]).ends_with(&format!("thread pool 2;work {weight}\n")),
            "{head}"
        );
    }
}

#[test]
fn a_trace_whose_samples_are_all_idle_says_so() {
    let frames = [
        "ffffffff81000010 intel_idle ([kernel.kallsyms])",
        "ffffffff81000020 do_idle ([kernel.kallsyms])",
    ];
    let script = sample("swapper 0 [000] 1.000001: 1 cycles:", &frames).repeat(3);
    assert!(report_on(script, &[]).contains("Every one of the 3 samples found its CPU idle"));
}

#[test]
fn addresses_of_the_process_are_not_taken_for_offsets() {
    let metronome = fixture("linux/metronome");
    let scratch = Scratch::new();
    let folded = |module: &str| {
        let script = sample(
            "app 7 1.000001: 1 cycles:",
            &[&format!("55d0c0a01248 [unknown] ({module})")],
        );
        succeed(&mut wakegraph(&[
            "folded",
            &scratch.write("script", script),
            "--symbol-path",
            &metronome,
        ]))
    };
    assert!(text(&folded("/opt/demo/metronome+0x1248").stdout).ends_with(";poll_for_work 1\n"));
    let without = folded("/opt/demo/metronome");
    assert!(text(&without.stdout).ends_with(";0x55d0c0a01248 1\n"));
    assert!(text(&without.stderr).contains("-F +dsoff"));
}

#[test]
fn a_whole_file_of_another_format_is_named_and_not_called_damaged() {
    let scratch = Scratch::new();
    let files: [(&[u8], &str); 6] = [
        (b"FLR\0\0\x02\0\x01", "JFR"),
        (
            b"\x0a\x08\x0a\x02\x08\x01\x12\x02\x12\x00\x12\x02\x2a\x00",
            "OTLP",
        ),
        (b"{\"resourceProfiles\": []}", "OTLP"),
        (b"go 1.26 trace\0\0\0", "Go execution trace"),
        (b"goroutine 1 [running]:\nmain.main()\n", "debug=2"),
        (b"404 page not found\n", "\"404 page not found\""),
    ];
    for (content, name) in files {
        let message = refusal(&["top", &scratch.write("input", content)]);
        assert!(
            message.contains(name) && !message.contains("damaged"),
            "{message}"
        );
    }
}

#[test]
fn in_a_trace_with_switches_a_sample_keeps_the_name_of_its_time() {
    use crate::support::script_builder::{IDLE, Script};

    let [shell, program] = [("sh", 7), ("app", 7)];
    let mut script = Script::default();
    script.switch(0, 0, IDLE, "R", shell, &[]);
    for (time_us, task) in [(1, shell), (2, shell), (3, program)] {
        script.event(task, 0, time_us, "1 cpu-clock:", &["app_work"]);
    }
    script.switch(0, 4, program, "S", IDLE, &[]);
    let scratch = Scratch::new();
    let trace = scratch.write("trace", &script.0);
    let folded = crate::support::run(&["folded", "--weight", "cpu", &trace]);
    assert_eq!(
        folded,
        "process app;thread app;app_work 1\nprocess sh;thread sh;app_work 2\n"
    );
}
