//! The time that a trace really covers: when all its CPUs were traced, and when the machine slept.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::{Event, EventKind};
use crate::messages::{Warning, WarningKind};

/// One time that the machine was suspended.
#[derive(Clone, Debug)]
pub(crate) struct Suspend {
    /// When it began and ended, as a trace's times leave it out.
    pub time_ns: u64,
    /// 0 if the tracer's clock stood still meanwhile.
    pub length_ns: u64,
    /// The wakeup source that became active first afterwards.
    pub ended_by: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TracedTime {
    /// The span in which every CPU was traced, if that is not the whole trace.
    pub span_ns: Option<RangeInclusive<u64>>,
    pub suspends: Vec<Suspend>,
}

impl TracedTime {
    /// That of a trace without suspends. If no time has every CPU, the whole trace counts.
    pub fn between(start_ns: u64, end_ns: Option<u64>) -> Self {
        let span_ns = start_ns..=end_ns.unwrap_or(u64::MAX);
        let is_part = (start_ns > 0 || end_ns.is_some()) && start_ns < *span_ns.end();
        Self {
            span_ns: is_part.then_some(span_ns),
            suspends: Vec::new(),
        }
    }

    /// What to say of a trace whose ring buffer has wrapped, if that costs some of it.
    pub fn wrap_warning(&self) -> Option<Warning> {
        let start_ns = self
            .span_ns
            .as_ref()
            .map(|span_ns| *span_ns.start())
            .filter(|&start_ns| start_ns > 0)?;
        let text = format!(
            "The ring buffer wrapped, so the trace's first {:.3} s lack some CPUs and are left out. Larger buffers hold more.",
            start_ns as f64 / 1e9
        );
        Some(Warning::new(WarningKind::Skipped, text))
    }

    /// The events without what the scheduler did outside the span. A profile's samples all stay.
    pub fn clip<'a>(&self, events: &'a [Event]) -> Cow<'a, [Event]> {
        let Some(span_ns) = &self.span_ns else {
            return Cow::Borrowed(events);
        };
        let counts = |event: &&Event| {
            span_ns.contains(&event.time_ns)
                || matches!(
                    event.kind,
                    EventKind::CpuSample { .. } | EventKind::AllTasks
                )
        };
        events.iter().filter(counts).copied().collect()
    }
}
