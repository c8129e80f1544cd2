//! Finds the code that wakes a CPU from idle.
#![allow(dead_code, unused_imports)]

mod analysis;
#[cfg(feature = "cli")]
mod cli;
mod error;
mod graph;
mod input;
mod intern;
mod limits;
mod options;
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

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_program;
