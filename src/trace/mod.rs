//! Reads traces as OS-neutral events.

pub(crate) mod perf;
