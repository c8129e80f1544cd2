//! Runs reports on profiles, and reads their rows.

use std::collections::BTreeMap;

use super::{fixture, run};

pub fn case(name: &str) -> String {
    fixture(&format!("cases/{name}.pb"))
}

/// The flat and cumulative weight of each row of a `top` report on plain counts.
pub fn parse_top(report: &str) -> BTreeMap<String, (i64, i64)> {
    let rows = report
        .lines()
        .skip_while(|line| !line.contains("flat%"))
        .skip(1);
    rows.map(|row| {
        let words: Vec<_> = row.split_whitespace().collect();
        let name = words[5..]
            .join(" ")
            .replace(" (inline)", "")
            .replace(" (partial-inline)", "");
        (name, (words[0].parse().unwrap(), words[3].parse().unwrap()))
    })
    .collect()
}

pub fn top(arguments: &[&str]) -> BTreeMap<String, (i64, i64)> {
    parse_top(&run(&[&["top"], arguments].concat()))
}

pub fn rows<const N: usize>(rows: [(&str, i64, i64); N]) -> BTreeMap<String, (i64, i64)> {
    rows.into_iter()
        .map(|(name, flat, cum)| (name.to_owned(), (flat, cum)))
        .collect()
}

/// Standard output and standard error of a run that succeeds.
pub fn run_with_warnings(arguments: &[&str]) -> (String, String) {
    let output = crate::support::succeed(&mut crate::support::wakegraph(arguments));
    (
        crate::support::text(&output.stdout),
        crate::support::text(&output.stderr),
    )
}
