//! Which facts count: those in a span of time, and of wakeups those that found the CPU idle.

pub(crate) mod start_up;
pub(crate) mod suspends;

use super::options::TraceOptions;
use super::scheduler::facts::{Fact, Start};

/// The options that decide what is added up. All the others apply to the sums afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CountOptions {
    pub from_ns: u64,
    pub to_ns: u64,
    /// The window starts where a recorded command has settled, in place of at `from_ns`.
    pub skips_start_up: bool,
    pub all_wakeups: bool,
    /// Each wakeup gets a row, so memory follows their number.
    pub keeps_timeline: bool,
}

impl Default for CountOptions {
    fn default() -> Self {
        Self::new(&TraceOptions::default(), false)
    }
}

impl CountOptions {
    pub fn new(options: &TraceOptions, keeps_timeline: bool) -> Self {
        let ns = |seconds: f64| (seconds * 1e9).round() as u64;
        Self {
            from_ns: options.from_s.map_or(0, ns),
            skips_start_up: options.from_s.is_none(),
            to_ns: options.to_s.map_or(u64::MAX, ns),
            all_wakeups: options.all_wakeups,
            keeps_timeline,
        }
    }

    /// Whether sums that were counted this way have all that the other asks for, if they leave out
    /// the same start-ups.
    pub fn serves(&self, other: &Self) -> bool {
        *self
            == Self {
                keeps_timeline: self.keeps_timeline || other.keeps_timeline,
                skips_start_up: self.skips_start_up,
                ..*other
            }
    }
}

/// The part of one trace that counts. The windows of several traces are laid end to end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    counting: CountOptions,
    /// When the scheduler's events start, or the counting if that is later.
    start_ns: u64,
    /// The length of the windows before it.
    offset_ns: u64,
}

impl Window {
    pub fn new(counting: CountOptions, first_event_ns: u64, offset_ns: u64) -> Self {
        Self {
            counting,
            start_ns: counting.from_ns.max(first_event_ns),
            offset_ns,
        }
    }

    pub fn contains(&self, time_ns: u64) -> bool {
        (self.counting.from_ns..=self.counting.to_ns).contains(&time_ns)
    }

    pub fn start_ns(&self) -> u64 {
        self.start_ns
    }

    /// How far a time that it contains is from the start of the first window.
    pub fn offset_of(&self, time_ns: u64) -> u64 {
        self.offset_ns
            .saturating_add(time_ns.saturating_sub(self.start_ns))
    }

    /// How much of a span is inside it.
    pub fn overlap_ns(&self, start_ns: u64, end_ns: u64) -> u64 {
        end_ns
            .min(self.counting.to_ns)
            .saturating_sub(start_ns.max(self.counting.from_ns))
    }

    /// The fact's start, if it counts as a wakeup. Any thread that takes a CPU out of idle does.
    pub fn wakeup<'a>(&self, fact: &'a Fact) -> Option<&'a Start> {
        let start = match fact {
            Fact::Wakeup(start) if start.is_from_idle || self.counting.all_wakeups => start,
            Fact::Resumption(start) if start.is_from_idle => start,
            _ => return None,
        };
        self.contains(start.time_ns).then_some(start)
    }
}
