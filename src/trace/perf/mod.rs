//! Linux perf traces.

pub(crate) mod attachment;
