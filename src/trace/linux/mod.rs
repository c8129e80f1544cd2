//! What all formats of Linux traces share: the kernel's tracepoints, as bytes and as text.

pub(crate) mod formats;
mod names;
mod process_table;
mod queue;
pub(super) mod text;
mod tracepoints;
mod tracer;
mod tracer_clock;
mod tracer_event;

pub(super) use names::NameTable;
pub(super) use process_table::ListedProcess;
pub(crate) use tracepoints::{
    CpuContext, NamedThread, PrevState, SLEEP_TIMER_FUNCTION, Tracepoint, idle_state, ready, switch,
};
pub(super) use tracer::Tracer;
use tracer_clock::is_suspending;
pub(super) use tracer_event::{
    ReadyTracepoint, TracedThread, TracerEntry, TracerEvent, UNKNOWN_TID,
};
