//! Finds the wakeups in a trace.

pub(crate) mod summary;
