//! Why CPUs left idle, and how long they stayed there.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::etl_builder::{AT_START, Etl, KERNEL};
use crate::support::script_builder::{IDLE, Script};
use crate::support::traces::{METRONOME, gunzipped, report_on};
use crate::support::{Scratch, fixture, json, run, text};

fn exits_of(content: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&report_on(content, &["exits", "--json"])).unwrap()
}

/// `kind name exits`, sorted.
fn causes(exits: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let row = |cause: &Value| {
        format!(
            "{} {} {}",
            word(&cause["kind"]),
            word(&cause["name"]),
            cause["exits"]
        )
    };
    let mut rows: Vec<_> = exits["causes"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect();
    rows.sort();
    rows
}

/// CPU 0 is idle for 900 µs of each millisecond, and these events end each stay in turn.
fn idling(rounds: u64, handlers: &[&[&str]]) -> String {
    let mut script = Script::default();
    script.nap(0, ("app", 7));
    for (round, events) in (1..=rounds).zip(handlers.iter().cycle()) {
        let start_us = round * 1000;
        script.event(IDLE, 0, start_us, "power:cpu_idle: state=2 cpu_id=0", &[]);
        script.event(
            IDLE,
            0,
            start_us + 900,
            "power:cpu_idle: state=4294967295 cpu_id=0",
            &[],
        );
        for event in *events {
            script.event(IDLE, 0, start_us + 910, event, &[]);
        }
    }
    script.event(
        IDLE,
        0,
        rounds * 1000 + 1000,
        "power:cpu_idle: state=2 cpu_id=0",
        &[],
    );
    script.nap(rounds * 1000 + 2000, ("app", 7));
    script.0
}

const TICK: &str = "timer:hrtimer_expire_entry: hrtimer=0xffff1 function=tick_nohz_handler now=1";
const NETWORK: &str = "irq:irq_handler_entry: irq=30 name=eth0";

#[test]
fn each_exit_has_its_most_specific_cause() {
    let exits = exits_of(idling(
        6,
        &[
            &[NETWORK, "irq:softirq_entry: vec=3 [action=NET_RX]"],
            &[TICK],
            &[
                TICK,
                "irq:softirq_entry: vec=1 [action=TIMER]",
                "timer:timer_expire_entry: timer=0xffff2 function=blink_led now=1 baseclk=1",
            ],
            &[],
            &["irq_vectors:reschedule_entry: vector=253"],
            &[NETWORK],
        ],
    ));
    assert_eq!(exits["idle_exits"], 6);
    assert_eq!(
        causes(&exits),
        [
            "ipi reschedule 1",
            "irq eth0 2",
            "tick tick 1",
            "timer blink_led 1",
            "unknown unknown 1"
        ]
    );
}

#[test]
fn a_device_that_keeps_the_cpu_up_is_a_finding_and_shows_in_a_comparison() {
    let noisy = idling(2000, &[&[NETWORK]]);
    let summary = report_on(&noisy, &["summary"]);
    assert!(
        summary.lines().next().unwrap().contains("eth0"),
        "{summary}"
    );

    let scratch = Scratch::new();
    let base = scratch.write("base", idling(2000, &[&[TICK]]));
    let changes = run(&["exits", &scratch.write("new", noisy), "--diff-base", &base]);
    let row = |name| changes.lines().find(|line| line.ends_with(name)).unwrap();
    assert!(
        row("eth0").contains("+998.97") && row("tick").contains("-998.97"),
        "{changes}"
    );
}

#[test]
fn residency_is_the_time_between_each_entry_and_its_exit() {
    let mut entered = BTreeMap::new();
    let mut expected = BTreeMap::new();
    let mut last_s = 0.0;
    for line in text(&gunzipped(METRONOME))
        .lines()
        .filter(|line| line.contains("sched:") || line.contains("power:"))
    {
        let mut words = line.split_whitespace();
        last_s = words
            .find_map(|word| word.strip_suffix(':')?.parse().ok())
            .unwrap();
        let Some((_, cpu)) = line.split_once("cpu_id=") else {
            continue;
        };
        let cpu: u64 = cpu.trim().parse().unwrap();
        let (entries, seconds) = expected.entry(cpu).or_insert((0, 0.0));
        if !line.contains("state=4294967295") {
            entered.insert(cpu, last_s);
            *entries += 1;
        } else if let Some(start_s) = entered.remove(&cpu) {
            *seconds += last_s - start_s;
        }
    }
    for (cpu, start_s) in entered {
        expected.get_mut(&cpu).unwrap().1 += last_s - start_s;
    }

    let exits = json(&["exits", "--json", &fixture(METRONOME)]);
    let states = exits["states"].as_array().unwrap();
    assert_eq!(states.len(), 2);
    for state in states {
        let (entries, seconds) = expected[&state["cpu"].as_u64().unwrap()];
        assert_eq!(state["entries"], entries);
        assert!(
            (state["residency_s"].as_f64().unwrap() - seconds).abs() < 1e-6,
            "{state}"
        );
    }
}

fn windows_machine() -> Etl {
    let mut etl = Etl::new();
    etl.process(AT_START, 10, "app.exe", "app.exe")
        .thread(AT_START, 10, 11, "worker");
    etl.image(AT_START, 0, KERNEL, 0x1000, r"\SystemRoot\ndis.sys");
    etl.image(
        AT_START,
        0,
        KERNEL + 0x1000,
        0x1000,
        r"\SystemRoot\tcpip.sys",
    );
    etl
}

#[test]
fn on_windows_the_causes_are_drivers() {
    const INTERRUPT: u16 = 0x0f43;
    const DPC: u16 = 0x0f44;
    const TIMER_DPC: u16 = 0x0f45;

    let mut etl = windows_machine();
    etl.at(0, 1000).switch(11, 0);
    etl.at(0, 2010).handler(INTERRUPT, 2000, KERNEL + 0x10);
    etl.at(0, 2300).handler(DPC, 2020, KERNEL + 0x20);
    etl.at(0, 4010).handler(TIMER_DPC, 4000, KERNEL + 0x1010);
    etl.at(0, 6000)
        .switch(0, 11)
        .at(0, 7000)
        .switch(11, 0)
        .at(0, 9000)
        .switch(0, 11);
    let exits = exits_of(etl.finish());
    assert_eq!(
        causes(&exits),
        [
            "irq ndis.sys 1",
            "thread worker (app.exe) 2",
            "timer tcpip.sys 1"
        ]
    );
    let state = &exits["states"][0];
    assert_eq!(
        [&state["index"], &state["entries"], &state["residency_s"]],
        [&json!(1), &json!(2), &json!(0.007)]
    );
}

#[test]
fn a_stay_whose_start_is_missing_has_no_residency() {
    let mut etl = windows_machine();
    etl.at(0, 1000).switch(11, 0).at(0, 2000).switch(0, 11);
    etl.at(0, 5000).switch(0, 11).at(0, 9000).switch(0, 11);
    assert_eq!(exits_of(etl.finish())["states"][0]["residency_s"], 0.001);
}
