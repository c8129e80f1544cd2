//! Asks the kernel for events, and takes them from its buffers.

mod event;
mod ring;
mod samplers;
mod taps;
mod throttle;
mod tracefs;

pub(super) use event::{attribute_bytes, base_attributes, monotonic_ns};
pub(super) use ring::Ring;
pub(super) use samplers::Samplers;
pub(super) use taps::{CLOCK_PERIOD_NS, Taps, check_rights};
pub(super) use tracefs::{KnownTracepoint, Tracepoints, Use};
