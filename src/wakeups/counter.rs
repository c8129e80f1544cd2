//! Gives the scheduler's facts to every analysis.

use super::analyses::{Activity, Causes, Load, Moments, Pairs, Periods, Totals};
use super::facts::Fact;
use super::scheduler::{Coverage, Scheduler};
use super::window::{Counting, Window};
use crate::trace::Event;

/// What the analyses have made of the windows of one or more traces.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sums {
    pub counting: Counting,
    pub duration_ns: u64,
    /// One for each trace.
    pub(super) coverage: Vec<Coverage>,
    pub(super) totals: Totals,
    pub(super) pairs: Pairs,
    pub(super) causes: Causes,
    pub(super) periods: Periods,
    pub(super) activity: Activity,
    pub(super) load: Load,
    /// Empty unless the counting keeps the timeline.
    pub(super) moments: Moments,
}

impl Sums {
    #[inline]
    fn add(&mut self, fact: &Fact, window: &Window) {
        self.totals.add(fact, window);
        self.pairs.add(fact, window);
        self.causes.add(fact, window);
        self.periods.add(fact, window);
        self.activity.add(fact, window);
        self.load.add(fact, window);
        if self.counting.keeps_timeline {
            self.moments.add(fact, window);
        }
    }

    /// The window of the trace that is being counted.
    fn window(&self) -> Window {
        Window::new(self.counting, self.duration_ns)
    }

    pub fn has_cpu_samples(&self) -> bool {
        self.coverage.iter().any(|trace| trace.cpu_samples > 0)
    }

    pub fn has_only_cpu_samples(&self) -> bool {
        self.has_cpu_samples() && self.coverage.iter().all(|trace| trace.switches == 0)
    }
}

/// Counts the events of one trace after another.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    scheduler: Scheduler,
    sums: Sums,
}

impl Counter {
    pub fn new(counting: Counting) -> Self {
        Self {
            scheduler: Scheduler::default(),
            sums: Sums {
                counting,
                ..Sums::default()
            },
        }
    }

    pub fn add(&mut self, events: &[Event]) {
        let window = self.sums.window();
        self.scheduler
            .add(events, &mut |fact| self.sums.add(fact, &window));
    }

    pub fn end_trace(&mut self, length_ns: u64) {
        let sums = &mut self.sums;
        let window = sums.window();
        let scheduler = std::mem::take(&mut self.scheduler);
        let coverage = scheduler.finish(length_ns, &mut |fact| sums.add(fact, &window));
        let window_ns = window.overlap_ns(0, length_ns);
        sums.coverage.push(coverage);
        sums.duration_ns = sums.duration_ns.saturating_add(window_ns);
        sums.load.end_trace(window_ns);
        sums.activity.widen_for(sums.duration_ns);
    }

    pub fn into_sums(self) -> Sums {
        self.sums
    }
}
