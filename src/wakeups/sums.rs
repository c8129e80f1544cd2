//! Gives the scheduler's facts to every analysis.

use super::chains::sums::Causes;
use super::exits::sums::Exits;
use super::findings::bursts::Bursts;
use super::findings::recent_samples::RecentSamples;
use super::scheduler::Scheduler;
use super::scheduler::coverage::Coverage;
use super::scheduler::facts::Fact;
use super::stacks::pairs::Pairs;
use super::stacks::ran::RanStacks;
use super::summary::activity::Activity;
use super::summary::load::Load;
use super::summary::periods::Periods;
use super::summary::timeouts::Timeouts;
use super::summary::totals::Totals;
use super::timeline::sums::TimelineRows;
use super::waits::sums::Waits;
use super::wake_graph::steps::StepTree;
use super::window::start_up::StartUp;
use super::window::{CountOptions, Window};
use crate::trace::{Event, Trace};
use std::ops::Range;

/// What the analyses have made of the windows of one or more traces.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sums {
    pub counting: CountOptions,
    /// For each trace, the start-up that is left out.
    pub start_ups: Vec<Option<StartUp>>,
    /// Where the first window starts in its trace.
    pub start_ns: u64,
    /// How long the scheduler was traced.
    pub duration_ns: u64,
    /// How long anything was. Samples can start before the scheduler's events.
    pub whole_ns: u64,
    /// One for each trace.
    pub coverage: Vec<Coverage>,
    pub(super) totals: Totals,
    pub(super) pairs: Pairs,
    pub(super) causes: Causes,
    pub(super) steps: StepTree,
    pub(super) periods: Periods,
    pub(super) activity: Activity,
    pub(super) bursts: Bursts,
    pub(super) load: Load,
    pub(super) ran: RanStacks,
    pub(super) recent_samples: RecentSamples,
    pub(super) timeouts: Timeouts,
    pub(super) exits: Exits,
    pub(super) waits: Waits,
    /// Empty unless the counting keeps the timeline.
    pub(super) timeline_rows: TimelineRows,
}

impl Sums {
    fn add(&mut self, fact: &Fact, window: &Window) {
        self.totals.add(fact, window);
        self.pairs.add(fact, window);
        self.causes.add(fact, window);
        self.steps.add(fact, window);
        self.periods.add(fact, window);
        self.activity.add(fact, window);
        self.bursts.add(fact, window);
        self.load.add(fact, window);
        self.ran.add(fact, window);
        self.recent_samples.add(fact, window);
        self.timeouts.add(fact, window);
        self.exits.add(fact, window);
        self.waits.add(fact, window);
        if self.counting.keeps_timeline {
            let whole = Window::new(self.counting_of(self.coverage.len()), 0, self.whole_ns);
            self.timeline_rows.add(
                fact,
                if matches!(fact, Fact::CpuSample(_)) {
                    &whole
                } else {
                    window
                },
            );
        }
    }

    /// That of the trace with this number, from its start-up's end on.
    pub(super) fn counting_of(&self, trace: usize) -> CountOptions {
        let start_up = self.start_ups.get(trace).copied().flatten();
        CountOptions {
            from_ns: start_up.map_or(self.counting.from_ns, |start_up| start_up.end_ns),
            ..self.counting
        }
    }

    /// The times at which the windows start and end, if they are laid end to end from the first.
    pub fn span_ns(&self) -> Range<u64> {
        self.start_ns..self.start_ns.saturating_add(self.duration_ns)
    }

    pub fn has_cpu_samples(&self) -> bool {
        self.coverage.iter().any(|trace| trace.cpu_samples > 0)
    }

    /// Whether any trace has switches that can show who took a CPU out of idle.
    pub fn can_show_wakeups(&self) -> bool {
        let can_show = |trace: &Coverage| {
            trace.switches > 0 && (self.counting.all_wakeups || !trace.is_of_some_tasks())
        };
        self.coverage.iter().any(can_show)
    }

    /// Whether it is a profile rather than a trace of the scheduler.
    pub fn has_only_samples(&self, trace: &Trace) -> bool {
        (self.has_cpu_samples() || trace.idle_samples > 0) && !self.can_show_wakeups()
    }
}

/// Counts the events of one trace after another.
#[derive(Clone, Debug)]
pub(crate) struct Counter {
    scheduler: Scheduler,
    /// The time of the current trace's first scheduler event.
    first_event_ns: Option<u64>,
    sums: Sums,
}

impl Counter {
    /// `start_ups` has those to leave out, for each trace.
    pub fn new(counting: CountOptions, start_ups: Vec<Option<StartUp>>) -> Self {
        Self {
            scheduler: Scheduler::default(),
            first_event_ns: None,
            sums: Sums {
                counting,
                start_ups,
                ..Sums::default()
            },
        }
    }

    pub fn add(&mut self, events: &[Event]) {
        let first = || {
            Some(
                events
                    .iter()
                    .find(|event| event.kind.is_scheduling())?
                    .time_ns,
            )
        };
        self.first_event_ns = self.first_event_ns.or_else(first);
        let window = self.window();
        let sums = &mut self.sums;
        self.scheduler
            .add(events, move |fact| sums.add(fact, &window));
    }

    /// That of the trace that is being counted.
    fn window(&self) -> Window {
        Window::new(
            self.sums.counting_of(self.sums.coverage.len()),
            self.first_event_ns.unwrap_or(0),
            self.sums.duration_ns,
        )
    }

    pub fn end_trace(&mut self, length_ns: u64, trace: &Trace) {
        let window = self.window();
        self.first_event_ns = None;
        let sums = &mut self.sums;
        let scheduler = std::mem::take(&mut self.scheduler);
        let coverage = scheduler.finish(
            length_ns,
            |thread| trace.thread(thread).has_ended,
            &mut |fact| sums.add(fact, &window),
        );
        let span_ns = coverage.span_ns();
        let window_ns = window.overlap_ns(span_ns.start, span_ns.end);
        sums.whole_ns = sums
            .whole_ns
            .saturating_add(window.overlap_ns(0, length_ns));
        if sums.coverage.is_empty() {
            sums.start_ns = window.start_ns();
        }
        sums.pairs.end_trace(&trace.tasks);
        sums.exits.end_trace(coverage.logged_exits > 0);
        sums.coverage.push(coverage);
        sums.duration_ns = sums.duration_ns.saturating_add(window_ns);
        sums.load.end_trace(window_ns);
        sums.activity.widen_for(sums.duration_ns);
    }

    pub fn into_sums(self) -> Sums {
        self.sums
    }
}
