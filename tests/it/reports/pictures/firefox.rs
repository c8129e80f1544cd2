//! The Firefox Profiler export, as JSON.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{METRONOME, STACKS};
use crate::support::{Scratch, fixture, json, run};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn sum(column: &Value) -> f64 {
    list(column)
        .iter()
        .map(|value| value.as_f64().unwrap())
        .sum()
}

#[test]
fn a_small_export_matches_its_snapshot() {
    insta::assert_snapshot!(run(&[
        "firefox",
        &Scratch::new().write("stacks.folded", STACKS)
    ]));
}

#[test]
fn each_wakeup_is_a_timed_sample_and_a_marker_on_the_track_of_its_thread() {
    let export = json(&["firefox", &fixture(METRONOME)]);
    let summary = json(&["summary", "--json", &fixture(METRONOME)]);
    let wakeups: BTreeMap<_, _> = list(&summary["threads"])
        .iter()
        .map(|thread| (thread["tid"].to_string(), &thread["idle_wakeups"]))
        .collect();
    assert_eq!(list(&export["threads"]).len(), wakeups.len());
    for track in list(&export["threads"]) {
        let expected = wakeups[track["tid"].as_str().unwrap()];
        assert_eq!(
            [&track["samples"]["length"], &track["markers"]["length"]],
            [expected, expected]
        );
        if track["name"] == "poller" {
            let last_s = sum(&track["samples"]["timeDeltas"]) / 1e3;
            assert!(
                (0.0..0.2).contains(&(summary["duration_s"].as_f64().unwrap() - last_s)),
                "{last_s}"
            );
        }
    }
}

#[test]
fn frames_are_told_apart_as_kernel_system_and_application_code() {
    let export = json(&["firefox", "--frames", "all", &fixture(METRONOME)]);
    let track = list(&export["threads"])
        .iter()
        .find(|track| track["name"] == "poller")
        .unwrap();
    let at = |list: &Value, index: &Value| list[index.as_u64().unwrap() as usize].clone();
    let frames = list(&track["frameTable"]["func"])
        .iter()
        .zip(list(&track["frameTable"]["category"]));
    let category = |wanted: &str| {
        let is_wanted = |function| {
            at(
                &track["stringArray"],
                &at(&track["funcTable"]["name"], function),
            )
            .to_string()
            .contains(wanted)
        };
        at(
            &export["meta"]["categories"],
            frames.clone().find(|frame| is_wanted(frame.0)).unwrap().1,
        )["name"]
            .clone()
    };
    assert_eq!(
        ["__schedule", "clock_nanosleep", "poll_for_work"].map(category),
        ["Kernel", "System", "Application"]
    );
}

#[test]
fn libraries_carry_the_identity_that_symbol_servers_need() {
    let export = json(&[
        "firefox",
        "--symbolize",
        "none",
        &fixture("profiles/go-cpu.pb.gz"),
    ]);
    let library = &export["libs"][0];
    assert_eq!(
        library["codeId"],
        "6e8501fe67d8a1c70c347f77bbc611c9a1fdf372"
    );
    assert_eq!(library["breakpadId"], "FE01856ED867C7A10C347F77BBC611C90");
}

#[test]
fn cpu_time_is_exported_in_milliseconds() {
    let samples = &json(&["firefox", &fixture("profiles/go-cpu.pb.gz")])["threads"][0]["samples"];
    assert_eq!(
        (samples["weightType"].as_str(), sum(&samples["weight"])),
        (Some("tracing-ms"), 7780.0)
    );
}
