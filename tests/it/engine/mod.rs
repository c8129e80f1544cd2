//! The report engine, on profiles.

mod callgrind;
mod diffs;
mod dot;
mod folded;
mod joined;
pub mod made;
mod other_formats;
mod parity;
mod properties;
mod reading;
mod schema;
mod spelling;
mod text;

use std::collections::BTreeMap;

use crate::support::{fixture, run};

fn case(name: &str) -> String {
    fixture(&format!("cases/{name}.pb"))
}

/// The flat and cumulative weight of each row of a `top` report on plain counts.
fn parse_top(report: &str) -> BTreeMap<String, (i64, i64)> {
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

fn top(arguments: &[&str]) -> BTreeMap<String, (i64, i64)> {
    parse_top(&run(&[&["top"], arguments].concat()))
}

fn rows<const N: usize>(rows: [(&str, i64, i64); N]) -> BTreeMap<String, (i64, i64)> {
    rows.into_iter()
        .map(|(name, flat, cum)| (name.to_owned(), (flat, cum)))
        .collect()
}

/// Standard output and standard error of a run that succeeds.
fn run_with_warnings(arguments: &[&str]) -> (String, String) {
    let output = crate::support::succeed(&mut crate::support::wakegraph(arguments));
    (
        crate::support::text(&output.stdout),
        crate::support::text(&output.stderr),
    )
}
