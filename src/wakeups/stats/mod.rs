//! Histograms, quantiles and per-thread tables, in bounded memory.

pub(crate) mod distribution;
pub(crate) mod intervals;
pub(crate) mod per_thread;
pub(crate) mod quantiles;
