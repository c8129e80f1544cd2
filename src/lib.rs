//! Finds the code that wakes a CPU from idle, in Windows ETW and Linux perf traces, and writes
//! reports on those or on any pprof profile.
//!
//! Set [`Options`], open an [`Analysis`], and ask it for figures or for a [`Report`].
//!
//! ```
//! use wakegraph::{Analysis, Options};
//!
//! let mut options = Options::default();
//! options.trace.processes = vec!["metronome".to_owned()];
//! let mut analysis = Analysis::open(&["fixtures/linux/metronome.perf-script.txt.gz"], options)?;
//!
//! let summary = analysis.summary()?;
//! assert_eq!(summary.threads[0].name.as_deref(), Some("poller"));
//! assert_eq!(summary.findings[0].function.as_deref(), Some("poll_for_work"));
//! # Ok::<(), wakegraph::Error>(())
//! ```
//!
//! A report goes to any writer:
//!
//! ```
//! use wakegraph::{Analysis, Options, Report};
//!
//! let mut options = Options::default();
//! options.profile.sample_index = Some("alloc_space".to_owned());
//! options.profile.node_count = Some(5);
//! let mut text = Vec::new();
//! Analysis::open(&["fixtures/profiles/go-heap.pb.gz"], options)?.render(&Report::Top, &mut text)?;
//! assert!(String::from_utf8_lossy(&text).contains("Type: alloc_space"));
//! # Ok::<(), wakegraph::Error>(())
//! ```
//!
//! # Features
//!
//! All are on by default.
//!
//! - `cli`: the `wakegraph` program and its dependencies. A library user does not need it.
//! - `symbols`: lines and inlines from PDB and DWARF, symbol servers and debuginfod. Without it,
//!   names come from symbol tables, exports, kallsyms and perf's JIT maps.
//! - `https`: TLS for those servers. It needs a C compiler.
//! - `mimalloc`: a faster allocator for the program, not for the library. It needs a C compiler.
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
mod panics;
mod parallel;
pub mod profile;
pub mod progress;
mod query;
#[cfg(feature = "cli")]
mod record;
pub mod render;
mod report;
pub mod symbols;
pub mod text;
pub mod timings;
pub mod trace;
pub mod wakeups;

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
