//! Reads Linux perf traces, as perf.data or as `perf script` text.

pub(crate) mod attachment;
pub(crate) mod data;
pub(crate) mod dumps;
pub(crate) mod event_names;
pub(crate) mod script;
mod switch_records;

fn lost_events_warning(count: impl std::fmt::Display) -> String {
    format!(
        "perf lost {count} events, so counts are too low. Record with larger buffers (perf record \
         -m 16M)."
    )
}

/// For samples of the idle thread that have no kernel symbols.
const IDLE_WORK_WARNING: &str = "Samples of idle CPUs are left out. Without kernel symbols, the \
                                 work of interrupts among them cannot be told from the idle loop.";
