//! Reads Linux perf traces, as perf.data or as `perf script` text.

pub(crate) mod attachment;
pub(crate) mod data;
mod scheduler;
pub(crate) mod script;

fn lost_events_warning(count: impl std::fmt::Display) -> String {
    format!(
        "perf lost {count} events, so counts are too low. Record with larger buffers (perf record \
         -m 16M)."
    )
}
