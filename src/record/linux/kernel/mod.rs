//! Asks the kernel for events, and takes them from its buffers.

mod event;
mod hotplug;
mod perf_events;
mod ring;
mod samplers;
mod throttle;
mod tracefs;

pub(super) use event::{attribute_bytes, base_attributes, monotonic_ns};
pub(super) use perf_events::{CLOCK_PERIOD_NS, PerfEventPlan, PerfEvents, check_rights};
pub(super) use ring::Ring;
pub(super) use samplers::Samplers;
pub(super) use tracefs::{KnownTracepoint, TracepointRole, Tracepoints};
