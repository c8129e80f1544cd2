//! Scheduler events, where they come from, and the threads and stacks that they refer to.
//!
//! A [`Source`] gives its events to a [`Feed`]. The readers of trace files are sources, and so can
//! a recorder or a simulator of yours be.

mod bytes;
mod emitter;
pub(crate) mod etl;
mod events;
pub(crate) mod interrupts;
mod linux;
mod log;
pub(crate) mod perf;
mod raw_stacks;
mod sampled;
mod source;
mod spaces;
mod stacks;
mod tables;
mod tasks;
mod wait_reason;

pub(crate) use emitter::{Clock, Emitter, stream};
pub(crate) use events::{Event, EventKind};
pub use events::{Switch, WokenBy};
pub(crate) use log::{EventLog, Logged};
pub use sampled::SampledEventId;
pub(crate) use sampled::{SampledEvent, SampledKind};
pub use source::{Feed, Flow, Source};
pub use stacks::StackId;
pub use tables::{Os, Trace};
pub(crate) use tasks::Tasks;
pub use tasks::{Process, ProcessId, Thread, ThreadId};
pub use wait_reason::WaitReason;
