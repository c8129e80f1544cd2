//! Scheduler events, where they come from, and the threads and stacks that they refer to.
//!
//! A [`Source`] gives its events to a [`Feed`]. The readers of trace files are sources, and so can
//! a recorder or a simulator of yours be.

mod address_spaces;
pub(crate) mod bytes;
mod emitter;
pub(crate) mod etl;
mod events;
pub(crate) mod ftrace_text;
pub(crate) mod handlers;
pub(crate) mod interrupts;
mod joined;
pub(crate) mod linux;
mod log;
mod model;
pub(crate) mod perf;
pub(crate) mod perfetto;
mod raw_stacks;
mod running_threads;
mod sampled;
mod skipped;
mod source;
mod stacks;
mod task_names;
mod tasks;
pub(crate) mod trace_cmd;
mod traced_time;
mod wait_reason;

pub(crate) use emitter::{Clock, Emitter, stream};
pub(crate) use events::{Event, EventKind};
pub use events::{Switch, WokenBy};
pub use handlers::ExitKind;
pub(crate) use handlers::HandlerKind;
pub(crate) use log::{EventLog, Logged};
pub use model::{Os, Trace};
pub use sampled::SampledEventId;
pub(crate) use sampled::{SampledEvent, SampledKind, SeenBy};
pub use source::{Feed, Flow, Source};
pub use stacks::StackId;
pub(crate) use task_names::matches_task;
pub use tasks::{Process, ProcessId, Thread, ThreadId};
pub(crate) use tasks::{ProcessRole, Tasks};
pub(crate) use traced_time::{Suspend, TracedTime};
pub use wait_reason::WaitReason;
