//! Finds the wakeups in a trace.

mod options;
pub(crate) mod summary;

pub use options::{Frames, GraphKind, Ids, Side, TraceOptions, Weight};
