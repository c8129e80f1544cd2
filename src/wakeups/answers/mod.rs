//! The answers about a trace. Each is a function from a scope to plain data, or to a profile.

mod beat;
mod callbacks;
mod columns;
mod culprit;
mod cures;
mod findings;
mod origins;
mod pace;
mod place;
mod processes;
mod profile;
mod ranking;
mod shares;
mod starters;
mod summarize;
mod summary;
mod suspects;
mod thread_graph;
mod timeline;

pub(crate) use columns::columns;
pub(super) use findings::suspect_threads;
pub use origins::{Origin, OriginChange, OriginChanges, Origins};
pub(crate) use origins::{origin_changes, origins};
pub(crate) use processes::processes;
pub use processes::{ProcessList, ProcessSummary};
pub(crate) use profile::{Layout, Shape, Spelling, profile};
pub(crate) use summarize::{diff, summary};
pub use summary::{
    Chain, Diff, Finding, FindingKind, OwnCode, Summary, ThreadChange, ThreadSummary,
};
pub(crate) use thread_graph::thread_graph;
pub use thread_graph::{ThreadEdge, ThreadGraph, ThreadNode};
pub(crate) use timeline::timeline_profile;
pub use timeline::{Moment, Timeline};
