//! Finds the wakeups in traces, and answers questions about them.
//!
//! One state machine turns a trace's events into [`Fact`]s. Each analysis adds up a few of those.
//! The answers, such as a [`Summary`], are plain data made from the sums; a [`crate::Query`] gives
//! them. For an analysis of your own, see [`crate::Input::facts`].

mod chains;
mod changes;
mod chrome;
mod diagnosis;
mod exits;
mod findings;
#[cfg(feature = "cli")]
mod footprint;
mod names;
mod options;
mod own_code;
mod processes;
mod scheduler;
mod scope;
mod stacks;
mod stats;
mod subject;
mod summary;
mod sums;
mod wake_graph;

mod timeline;
mod waits;
mod window;

pub use chains::{Origin, OriginChange, OriginChanges, Origins};
pub(crate) use chains::{origin_changes, origins};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use chrome::type_switches as chromium_type_switches;
pub(crate) use diagnosis::{
    missed_window, require_cpu_samples, require_exits, require_ran_stacks, require_switches,
    require_wakeups,
};
pub(crate) use exits::idle_exits;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use exits::idle_exits_of_machine;
pub use exits::{ExitCause, ExitChange, IdleExits, SpanClass, StateResidency};
pub(crate) use findings::code_location::code_by_thread;

pub use options::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};
pub(crate) use processes::processes;
pub use processes::{ProcessList, ProcessSummary};
pub(crate) use scheduler::Scheduler;
pub use scheduler::facts::{
    CpuSample, Fact, IdleExit, IdleSpan, IdleStay, MissedSwitch, Pause, Ready, Run, Start, Timeout,
    Waker,
};
pub(crate) use scope::Scope;
pub(crate) use stacks::lookups::symbolize;
pub(crate) use stacks::needs::SymbolNeeds;
pub(crate) use stacks::profile::{Layout, Shape, Spelling, profile};
pub(crate) use stacks::sample_types::columns;
pub use stats::distribution::{TimingKind, WakeupTiming};
pub(crate) use summary::build::{diff, summary};
pub use summary::{
    Chain, ChainStep, Diff, Finding, FindingChange, FindingKind, FindingTrigger, LoopCallback,
    OwnCode, ProcessCost, Summary, ThreadChange, ThreadSummary,
};
pub(crate) use sums::{Counter, Sums};
pub(crate) use timeline::timeline_profile;
pub use timeline::{Moment, Timeline};
pub use waits::sums::WaitState;
pub(crate) use waits::wait_report;
pub use waits::{LongWait, Percentiles, ThreadWaits, WaitChange, WaitReport};
pub use wake_graph::{BoxKind, CodeRole, RowCode, WakeBox, WakeCost, WakeEdge, WakeGraph, WakeRow};
pub(crate) use wake_graph::{GraphScope, wake_graph};

#[cfg(feature = "cli")]
pub(crate) use footprint::{Estimate, Footprint, ThreadFootprint, footprint};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use own_code::known_code::{CodeOwner, owner_of_file};
pub(crate) use subject::{Subject, Unmatched};
#[cfg(feature = "cli")]
pub(crate) use waits::sums::MAX_LONGEST;
pub(crate) use window::CountOptions;
pub use window::start_up::SkippedStartUp;
pub(crate) use window::start_up::{Settling, WorkHistory, is_command};
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) use window::start_up::{StartUp, Work};
pub use window::suspends::Suspends;
