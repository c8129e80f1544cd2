//! Finds the code that wakes a CPU from idle, in Linux, Windows and Android traces, and draws who
//! wakes whom. It also writes reports on any pprof profile.
//!
//! Read an [`Input`], make a [`Query`] of it, and ask that for figures, a [`profile::View`] or a
//! [`Report`]. Each stage also works alone: see [`profile`], [`graph`], [`render`] and [`trace`].
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]
#![cfg_attr(
    not(feature = "serve"),
    allow(dead_code, reason = "some of the crate serves only the program")
)]

#[cfg(feature = "cli")]
mod cli;
pub mod graph;
mod input;
mod messages;
mod util;

pub mod profile;
mod query;

#[cfg(feature = "cli")]
mod record;
pub mod render;
pub mod symbols;
pub mod trace;
pub mod wakeups;

/// The body of the `wakegraph` program, and no part of the library's interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_program;
pub use input::{Format, Input, Live, Reader};
pub use messages::{
    Error, ErrorKind, Message, Result, Setting, Term, Warning, WarningKind, Wording,
};

pub use profile::{Granularity, ProfileOptions};
pub use query::{Query, QueryOptions};
pub use render::report::Report;
pub use render::{HtmlOptions, TableFormat};
pub use symbols::SymbolOptions;
pub use wakeups::{
    Chain, Diff, Finding, FindingKind, Frames, GraphKind, Ids, Side, Summary, ThreadChange,
    ThreadSummary, TraceOptions, WakeGraph, Weight,
};
