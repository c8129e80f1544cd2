//! The time that a trace really covers: when all its CPUs were traced, and when the machine slept.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::{Event, EventKind};
use crate::messages::{Error, ErrorKind, Warning, WarningKind};

/// The refusal of a file that is cut before it has had every CPU, so that no rate would be true.
pub(super) fn lacks_cpu(format: &str, cpu: u16) -> Error {
    let text = format!(
        "the {format} is cut or damaged, and has no events of CPU {cpu}, so all its rates would be too low; copy the file again"
    );
    Error::new(ErrorKind::Damaged, text)
}

/// The spans of a recorder's clock that a trace's times leave out.
#[derive(Clone, Debug, Default)]
pub(super) struct LeftOutTime {
    /// The end of each span, with the length of all until then.
    ends_ns: Vec<(u64, u64)>,
}

impl LeftOutTime {
    /// Spans are added in order.
    pub fn add(&mut self, end_ns: u64, length_ns: u64) {
        let sum_ns = self.before(end_ns).saturating_add(length_ns);
        self.ends_ns.push((end_ns, sum_ns));
    }

    /// How much is left out before this time.
    pub fn before(&self, time_ns: u64) -> u64 {
        let count = self
            .ends_ns
            .partition_point(|&(end_ns, _)| end_ns <= time_ns);
        self.ends_ns[..count]
            .last()
            .map_or(0, |&(_, sum_ns)| sum_ns)
    }
}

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

impl Suspend {
    pub(super) fn starting_at(time_ns: u64) -> Self {
        Self {
            time_ns,
            length_ns: 0,
            ended_by: None,
        }
    }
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
