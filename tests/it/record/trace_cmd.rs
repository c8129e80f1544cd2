//! One workload, recorded by trace-cmd and by `record`.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::Recording;
use crate::support::traces::threads;
use crate::support::{Scratch, fixture, json, run, succeed, tool};

/// Those of the line in `docs/recording.md`, but for the events of suspends.
const EVENTS: [&str; 11] = [
    "sched_switch",
    "sched_waking",
    "sched_wakeup_new",
    "task_newtask",
    "sched_process_exec",
    "cpu_idle",
    "irq_handler_entry",
    "softirq_entry",
    "hrtimer_expire_entry",
    "timer_expire_entry",
    "workqueue_execute_start",
];

fn assert_shows_the_metronome(trace: &str) {
    let summary = json(&["summary", "--json", "--all-wakeups", trace]);
    for (name, period_ms, wakeups) in [
        ("poller", 10.0, 200.0),
        ("ui producer", 50.0, 40.0),
        ("relay", 50.0, 40.0),
        ("consumer", 50.0, 40.0),
    ] {
        let threads = summary["threads"].as_array().unwrap();
        let thread = threads
            .iter()
            .find(|thread| thread["name"] == name)
            .unwrap_or(&Value::Null);
        let is_near = |key: &str, value: f64| {
            thread[key]
                .as_f64()
                .is_some_and(|ours| (ours / value - 1.0).abs() < 0.1)
        };
        assert!(
            is_near("period_ms", period_ms) && is_near("idle_wakeups", wakeups),
            "{trace}: {thread}"
        );
        assert_eq!(thread["process"], "metronome", "{trace}");
    }
    let chains = run(&["chains", "--all-wakeups", trace]);
    assert!(
        chains.contains("timer → ui producer → relay → consumer"),
        "{trace}: {chains}"
    );
}

/// Builds the workload, and checks what `record` makes of it.
fn metronome(scratch: &Scratch) -> String {
    let program = scratch.path("metronome");
    tool(
        "cc",
        &[
            "-O2",
            "-pthread",
            &fixture("linux/metronome.c"),
            "-o",
            &program,
        ],
    );
    assert_shows_the_metronome(&Recording::by(scratch, &["--", &program, "2"], |_| {}).trace);
    program
}

fn assert_its_file_and_report_show_it(scratch: &Scratch) {
    let recording = scratch.path("trace.dat");
    assert_shows_the_metronome(&recording);
    assert_shows_the_metronome(
        &scratch.write("report", tool("trace-cmd", &["report", "-i", &recording])),
    );
}

#[test]
#[ignore = "needs root, trace-cmd, and a kernel that lets it reset the function tracer"]
fn live_trace_cmd_record_gives_the_threads_periods_and_chain_that_record_gives() {
    let scratch = Scratch::new();
    let program = metronome(&scratch);
    let events = EVENTS.iter().flat_map(|event| ["-e", event]);
    succeed(
        Command::new("trace-cmd")
            .args(["record", "-T"])
            .args(events)
            .args([&program, "2"])
            .current_dir(scratch.dir()),
    );
    assert_its_file_and_report_show_it(&scratch);
}

/// An instance of the kernel's tracer, which is removed when the test ends.
struct Instance(String);

impl Instance {
    fn new() -> Self {
        const TRACEFS: &str = "/sys/kernel/tracing";
        if !fs::exists(format!("{TRACEFS}/instances")).unwrap() {
            tool("mount", &["-t", "tracefs", "tracefs", TRACEFS]);
        }
        let instance = Self(format!("{TRACEFS}/instances/wakegraph-test"));
        fs::create_dir(&instance.0).unwrap();
        instance
    }

    fn set(&self, file: &str, value: &str) {
        fs::write(format!("{}/{file}", self.0), value).unwrap();
    }

    /// Stops it, and saves its text and its trace.dat. Returns the text's path.
    fn save(&self, scratch: &Scratch) -> String {
        self.set("tracing_on", "0");
        let text = scratch.write("text", fs::read(format!("{}/trace", self.0)).unwrap());
        succeed(
            Command::new("trace-cmd")
                .args(["extract", "-B", "wakegraph-test"])
                .current_dir(scratch.dir()),
        );
        text
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // trace-cmd has removed it if it got that far.
        let _ = fs::remove_dir(&self.0);
    }
}

#[test]
#[ignore = "needs root and trace-cmd"]
fn live_ftrace_and_trace_cmd_extract_give_the_threads_periods_and_chain_that_record_gives() {
    let scratch = Scratch::new();
    let program = metronome(&scratch);
    let instance = Instance::new();
    instance.set("buffer_size_kb", "8192");
    instance.set("options/stacktrace", "1");
    instance.set("set_event", &EVENTS.join("\n"));
    tool(&program, &["2"]);
    assert_shows_the_metronome(&instance.save(&scratch));
    assert_its_file_and_report_show_it(&scratch);
}

#[test]
#[ignore = "needs root and trace-cmd"]
fn live_ftrace_with_a_buffer_that_wraps_gives_a_ticker_its_true_rate() {
    let scratch = Scratch::new();
    let program = metronome(&scratch);
    let instance = Instance::new();
    instance.set("buffer_size_kb", "32");
    instance.set("set_event", "sched_switch\nsched_waking");
    tool(&program, &["8"]);
    for trace in [instance.save(&scratch), scratch.path("trace.dat")] {
        let summary = json(&["summary", "--json", "--all-wakeups", &trace]);
        let poller = threads(&summary)
            .iter()
            .find(|thread| thread["name"] == "poller");
        let wakeups = poller
            .and_then(|poller| poller["idle_wakeups"].as_f64())
            .unwrap_or(0.0);
        let due = summary["duration_s"].as_f64().unwrap() * 100.0;
        assert!(
            due < 700.0 && (wakeups - due).abs() < 3.0 + due * 0.1,
            "{trace}: {summary:#}"
        );
    }
}
