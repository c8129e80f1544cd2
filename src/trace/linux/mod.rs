//! What all formats of Linux traces share: the kernel's tracepoints, as bytes and as text.

pub(crate) mod formats;
mod meaning;
mod names;
mod queue;
mod roster;
pub(super) mod text;
mod tracer;
mod tracer_event;

pub(crate) use meaning::{
    CpuContext, Leaving, NamedThread, SLEEP_TIMER_FUNCTION, Tracepoint, idle_state, ready, switch,
};
pub(super) use names::NameTable;
pub(super) use roster::ListedProcess;
pub(super) use tracer::Tracer;
pub(super) use tracer_event::{
    ReadyTracepoint, TracedThread, TracerEntry, TracerEvent, UNKNOWN_TID,
};
