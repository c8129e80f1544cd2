//! Reading traces, and what the reports say about their wakeups.

mod answers;
mod cases;
mod check;
mod command_line;
mod comparisons;
mod damage;
mod etl;
mod exits;
mod expected;
mod findings;
mod ftrace;
mod idlewakeups;
mod inputs;
mod perf_data;
mod perf_text;
mod samples;
mod sentences;
mod simpleperf;
mod views;
mod waits;
mod warnings;

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use crate::support::{Scratch, fixture, json, run};

const METRONOME: &str = "linux/metronome.perf-script.txt.gz";
const MADE_DESKTOP: &str = "windows/made-desktop.etl.gz";

fn gunzipped(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(fixture(name)).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// What a command prints for an input with this content.
fn report_on(content: impl AsRef<[u8]>, arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    run(&[arguments, &[&scratch.write("input", content)]].concat())
}

fn summary_of(content: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&report_on(content, &["summary", "--json"])).unwrap()
}

fn case(name: &str) -> String {
    fixture(&format!("cases/traces/{name}"))
}

fn first_finding(summary: &Value) -> &str {
    summary["findings"][0]["text"].as_str().unwrap()
}

fn fixture_summary(name: &str, options: &[&str]) -> Value {
    json(&[&["summary", "--json", &fixture(name)], options].concat())
}

fn threads(summary: &Value) -> &[Value] {
    summary["threads"].as_array().unwrap()
}

fn thread(summary: &Value, tid: u64) -> &Value {
    threads(summary)
        .iter()
        .find(|thread| thread["tid"] == tid)
        .unwrap_or_else(|| panic!("no thread {tid} in {summary:#}"))
}

fn warns(summary: &Value, words: &str) -> bool {
    summary["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(words))
}

fn parse_folded(text: &str) -> BTreeMap<String, u64> {
    text.lines()
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(stack, count)| (stack.to_owned(), count.parse().unwrap()))
        .collect()
}

/// A seeded generator, so that a failure can be repeated.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// Makes `perf script` text for one thread at a time. Times are in microseconds.
#[derive(Default)]
struct Script(String);

type Task<'a> = (&'a str, u32);
const IDLE: Task<'_> = ("swapper", 0);
const TIMER: &[&str] = &[
    "try_to_wake_up",
    "hrtimer_wakeup",
    "asm_sysvec_apic_timer_interrupt",
];

impl Script {
    /// Frames are innermost first. Those that start with `app_` are the program's, the rest the
    /// kernel's.
    fn event(
        &mut self,
        (name, tid): Task<'_>,
        cpu: u32,
        time_us: u64,
        event: &str,
        frames: &[&str],
    ) -> &mut Self {
        self.0 += &format!(
            "{name} {tid}/{tid} [{cpu:03}] {}.{:06}: {event}\n",
            100 + time_us / 1_000_000,
            time_us % 1_000_000
        );
        for frame in frames {
            let (address, module) = if frame.starts_with("app_") {
                ("1234", "/opt/app")
            } else {
                ("ffffffff81001234", "[kernel.kallsyms]")
            };
            self.0 += &format!("\t{address:>16} {frame}+0x10 ({module})\n");
        }
        self.0 += "\n";
        self
    }

    fn switch(
        &mut self,
        cpu: u32,
        time_us: u64,
        from: Task<'_>,
        state: &str,
        to: Task<'_>,
        frames: &[&str],
    ) -> &mut Self {
        let fields = format!(
            "prev_comm={} prev_pid={} prev_prio=120 prev_state={state} ==> next_comm={} \
             next_pid={} next_prio=120",
            from.0, from.1, to.0, to.1
        );
        self.event(
            from,
            cpu,
            time_us,
            &format!("sched:sched_switch: {fields}"),
            frames,
        )
    }

    fn waking(
        &mut self,
        cpu: u32,
        time_us: u64,
        by: Task<'_>,
        (name, tid): Task<'_>,
        frames: &[&str],
    ) -> &mut Self {
        self.event(
            by,
            cpu,
            time_us,
            &format!("sched:sched_waking: comm={name} pid={tid} prio=120 target_cpu=000"),
            frames,
        )
    }

    /// A timer wakes the thread on an idle CPU 0, and it runs for 50 µs.
    fn nap(&mut self, time_us: u64, task: Task<'_>) -> &mut Self {
        self.waking(0, time_us, IDLE, task, TIMER)
            .switch(0, time_us + 10, IDLE, "R", task, &[]);
        self.switch(
            0,
            time_us + 60,
            task,
            "S",
            IDLE,
            &["__schedule", "app_sleep", "app_main"],
        )
    }
}
