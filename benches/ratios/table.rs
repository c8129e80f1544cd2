//! Prints one row of the table for each comparison.

use crate::measure::{Cost, in_turn};

pub const HEAD: &str = "| Work | wakegraph | Against | Speed (range) |\n|---|---|---|---|";

/// `costs` are wakegraph's and the peer's.
pub fn row(work: &str, peer: &str, [ours, theirs]: [&Cost; 2]) {
    let speed = theirs.seconds.over(&ours.seconds).as_ratio();
    println!("| {work} | {ours} | {peer}: {theirs} | {speed} |");
}

/// Runs two commands in turn, wakegraph's first.
pub fn compare(work: &str, peer: &str, commands: [&[&str]; 2]) {
    row(work, peer, in_turn(commands).each_ref());
}
