//! The answers about a trace. Each is a function from a scope to plain data, or to a profile.

mod beat;
mod callbacks;
mod changes;
mod columns;
mod costs;
mod culprit;
mod cures;
mod exits;
mod findings;
mod footprint;
mod origins;
mod pace;
mod place;
mod processes;
mod profile;
mod ranking;
mod shares;
pub(super) mod stalls;
mod starters;
mod summarize;
mod summary;
mod suspects;
mod thread_graph;
mod timeline;
pub(super) mod waits;

pub(crate) use columns::columns;
pub(crate) use culprit::code_by_thread;
pub(crate) use exits::idle_exits;
pub use exits::{ExitCause, ExitChange, IdleExits, SpanClass, StateResidency};
pub(super) use findings::suspect_threads;
pub(crate) use footprint::footprint;
pub use footprint::{Footprint, ThreadFootprint};
pub use origins::{Origin, OriginChange, OriginChanges, Origins};
pub(crate) use origins::{origin_changes, origins};
pub(crate) use processes::processes;
pub use processes::{ProcessList, ProcessSummary};
pub(crate) use profile::{Layout, Shape, Spelling, profile};
pub(crate) use summarize::{diff, summary};
pub use summary::{
    Chain, Diff, Finding, FindingKind, OwnCode, ProcessCost, Summary, ThreadChange, ThreadSummary,
};
pub(crate) use thread_graph::thread_graph;
pub use thread_graph::{ThreadEdge, ThreadGraph, ThreadNode};
pub(crate) use timeline::timeline_profile;
pub use timeline::{Moment, Timeline};
pub(crate) use waits::wait_report;
pub use waits::{LongWait, Percentiles, ThreadWaits, WaitChange, WaitReport};
