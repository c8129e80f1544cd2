//! Reads Linux perf traces, as perf.data or as `perf script` text.

pub(crate) mod attachment;
pub(crate) mod data;
mod scheduler;
pub(crate) mod script;
