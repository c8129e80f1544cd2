//! Finds the code that wakes a CPU from idle.
#![allow(dead_code, unused_imports)]

#[cfg(feature = "cli")]
mod cli;
mod error;
mod graph;
mod intern;
mod limits;
mod profile;
mod progress;
#[cfg(feature = "cli")]
mod record;
mod render;
mod report;
mod symbols;
mod timings;
mod trace;
mod wakeups;
mod warnings;
