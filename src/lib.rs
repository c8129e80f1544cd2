//! Finds the code that wakes a CPU from idle, in Windows ETW and Linux perf traces, and writes
//! reports on those or on any pprof profile.
//!
//! Read an [`Input`], make a [`Query`] of it, and ask that for figures, a [`profile::View`] or a
//! [`Report`]. Each stage also works alone: see [`profile`], [`graph`], [`render`] and [`trace`].
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

mod analysis;
#[cfg(feature = "cli")]
mod cli;
pub mod graph;
mod input;
mod intern;
mod limits;
mod messages;
mod options;
mod order;
mod panics;
mod parallel;
pub mod profile;
pub mod progress;
mod query;
mod recent;
#[cfg(feature = "cli")]
mod record;
pub mod render;
mod report;
mod scratch;
pub mod symbols;
pub mod text;
pub mod timings;
pub mod trace;
pub mod wakeups;
mod wire;

pub use analysis::Analysis;
/// The body of the `wakegraph` program, and no part of the library's interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_program;
pub use input::{Input, Live, Reader};
pub use messages::{
    Error, ErrorKind, Failure, Message, Result, Setting, Term, Warning, WarningKind, Wording,
};
pub use options::Options;
pub use profile::{Granularity, ProfileOptions};
pub use query::{Query, QueryOptions};
pub use render::{HtmlOptions, TableFormat};
pub use report::Report;
pub use symbols::SymbolOptions;
pub use wakeups::{
    Chain, Diff, Finding, FindingKind, Frames, GraphKind, Ids, Side, Summary, ThreadChange,
    ThreadSummary, TraceOptions, Weight,
};
