//! Finds the wakeups in traces, and answers questions about them.
//!
//! One state machine turns a trace's events into [`Fact`]s. Each analysis adds up a few of those.
//! The answers, such as a [`Summary`], are plain data made from the sums; a [`crate::Query`] gives
//! them. For an analysis of your own, see [`crate::Input::facts`].

mod analyses;
mod answers;
mod call_stacks;
mod chrome;
mod counter;
mod diagnosis;
mod facts;
mod lookups;
mod names;
mod options;
mod own_code;
mod per_thread;
mod plumbing;
mod scheduler;
mod scope;
#[cfg(test)]
mod script;
mod selection;
mod window;

pub use answers::{
    Chain, Diff, Finding, FindingKind, Moment, Origin, OriginChange, OriginChanges, Origins,
    OwnCode, ProcessList, ProcessSummary, Summary, ThreadChange, ThreadEdge, ThreadGraph,
    ThreadNode, ThreadSummary, Timeline,
};
pub(crate) use answers::{
    Layout, Shape, Spelling, columns, diff, origin_changes, origins, processes, profile, summary,
    thread_graph, timeline_profile,
};
pub(crate) use counter::{Counter, Sums};
pub(crate) use diagnosis::{
    missed_window, require_cpu_samples, require_ran_stacks, require_wakeups,
};
pub use facts::{CpuSample, Fact, IdleSpan, Pause, Ready, Run, Start, Timeout, Waker};
pub(crate) use lookups::{Needs, symbolize};
pub use options::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};
pub(crate) use scheduler::Scheduler;
pub(crate) use scope::Scope;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use selection::matches as matches_task;
pub(crate) use window::Counting;
