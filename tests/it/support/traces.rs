//! Runs reports on traces, and picks figures out of them.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use super::{Scratch, fixture, json, run};

pub const METRONOME: &str = "linux/metronome.perf-script.txt.gz";
pub const MADE_DESKTOP: &str = "windows/made-desktop.etl.gz";

pub fn gunzipped(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(fixture(name)).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// What a command prints for an input with this content.
pub fn report_on(content: impl AsRef<[u8]>, arguments: &[&str]) -> String {
    let scratch = Scratch::new();
    run(&[arguments, &[&scratch.write("input", content)]].concat())
}

pub fn summary_of(content: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&report_on(content, &["summary", "--json"])).unwrap()
}

pub fn case(name: &str) -> String {
    fixture(&format!("cases/traces/{name}"))
}

pub fn first_finding(summary: &Value) -> &str {
    summary["findings"][0]["text"].as_str().unwrap()
}

pub fn fixture_summary(name: &str, options: &[&str]) -> Value {
    json(&[&["summary", "--json", &fixture(name)], options].concat())
}

pub fn threads(summary: &Value) -> &[Value] {
    summary["threads"].as_array().unwrap()
}

pub fn thread(summary: &Value, tid: u64) -> &Value {
    threads(summary)
        .iter()
        .find(|thread| thread["tid"] == tid)
        .unwrap_or_else(|| panic!("no thread {tid} in {summary:#}"))
}

pub fn warns(summary: &Value, words: &str) -> bool {
    summary["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|warning| warning.as_str().unwrap().contains(words))
}

pub fn parse_folded(text: &str) -> BTreeMap<String, u64> {
    text.lines()
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(stack, count)| (stack.to_owned(), count.parse().unwrap()))
        .collect()
}
