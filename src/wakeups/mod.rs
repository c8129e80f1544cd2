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
mod coverage;
mod diagnosis;
mod facts;
mod idling;
mod lookups;
mod names;
mod needs;
mod options;
mod own_code;
mod pauses;
mod per_thread;
mod plumbing;
mod scheduler;
mod scope;
#[cfg(test)]
mod script;
mod selection;
mod window;

pub use analyses::{TimingKind, WaitState, WakeupTiming};
pub use answers::{
    Chain, Diff, ExitCause, ExitChange, Finding, FindingKind, Footprint, IdleExits, LongWait,
    Moment, Origin, OriginChange, OriginChanges, Origins, OwnCode, Percentiles, ProcessCost,
    ProcessList, ProcessSummary, SpanClass, StateResidency, Summary, ThreadChange, ThreadEdge,
    ThreadFootprint, ThreadGraph, ThreadNode, ThreadSummary, ThreadWaits, Timeline, WaitChange,
    WaitReport,
};
pub(crate) use answers::{
    Layout, Shape, Spelling, code_by_thread, columns, diff, footprint, idle_exits, origin_changes,
    origins, processes, profile, summary, thread_graph, timeline_profile, wait_report,
};
pub(crate) use counter::{Counter, Sums};
pub(crate) use diagnosis::{
    missed_window, require_cpu_samples, require_exits, require_ran_stacks, require_switches,
    require_wakeups,
};
pub use facts::{
    CpuSample, Fact, IdleExit, IdleSpan, IdleStay, Pause, Ready, Run, Start, Timeout, Waker,
};
pub(crate) use lookups::symbolize;
pub(crate) use needs::Needs;
pub use options::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};
pub(crate) use scheduler::Scheduler;
pub(crate) use scope::Scope;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use selection::matches as matches_task;
pub(crate) use window::Counting;
