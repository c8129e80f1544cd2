//! What the answers about a trace are made from.

use std::sync::Arc;

use foldhash::HashSet;

use super::analyses::{Pair, ThreadTotals, Weights};
use super::call_stacks::CallStacks;
use super::counter::Sums;
use super::names::TaskNames;
use super::needs::Needs;
use super::options::{TraceOptions, Weight};
use super::selection::Selection;
use crate::messages::Warning;
use crate::order::SharedSort;
use crate::trace::{SampledEvent, SampledEventId, ThreadId, Trace};
use crate::wakeups::Side;
use crate::wakeups::analyses::ThreadTimes;
use crate::wakeups::options::Frames;

/// The sums of a trace, the threads of it that are asked about, and their names and stacks.
#[derive(Debug)]
pub(crate) struct Scope {
    pub trace: Arc<Trace>,
    pub sums: Arc<Sums>,
    pub selection: Selection,
    /// Stacks are of the code that ran after a wakeup, in place of where the thread waited.
    pub(super) shows_what_ran: bool,
    pub(super) lists_all_waits: bool,
    pub(super) frames: Option<Frames>,
    pub(super) names: TaskNames,
    pub(super) stacks: CallStacks,
    /// What has been looked up for those, each with all the warnings by then.
    pub(super) lookups: Vec<(Needs, Vec<Warning>)>,
}

impl Scope {
    pub fn new(trace: &Arc<Trace>, sums: Arc<Sums>, options: &TraceOptions) -> Self {
        let names = TaskNames::new(trace);
        Self {
            trace: Arc::clone(trace),
            sums,
            selection: Selection::new(trace, &names, options),
            names,
            stacks: CallStacks::new(trace),
            lookups: Vec::new(),
            shows_what_ran: options.side == Some(Side::Ran),
            lists_all_waits: options.all_waits,
            frames: options.frames,
        }
    }

    pub fn duration_s(&self) -> f64 {
        self.sums.duration_ns as f64 / 1e9
    }

    /// The time that this weight was measured over.
    pub fn duration_ns(&self, weight: Weight) -> u64 {
        if weight == Weight::Cpu {
            self.sums.whole_ns
        } else {
            self.sums.duration_ns
        }
    }

    /// The events that have samples in the window, the one that reports prefer first.
    pub(super) fn sampled_events(&self) -> Vec<(SampledEventId, &SampledEvent)> {
        let ids: HashSet<_> = self
            .sums
            .pairs
            .cpu_samples
            .keys()
            .map(|pair| pair.event)
            .collect();
        let event = |id: SampledEventId| &self.trace.sampled_events[id.index()];
        let mut events: Vec<_> = ids.into_iter().map(|id| (id, event(id))).collect();
        events.order_by_key(|&(id, event)| (event.kind, id));
        events
    }

    /// `None` if the window has no length.
    pub(super) fn rate(&self, count: u64) -> Option<f64> {
        (self.sums.duration_ns > 0).then(|| count as f64 / self.duration_s())
    }

    /// A time as milliseconds for each second of the window.
    pub(super) fn ms_per_s(&self, time_ns: u64) -> Option<f64> {
        self.rate(time_ns).map(|ns_per_s| ns_per_s / 1e6)
    }

    pub(super) fn cpu_ns(&self, thread: ThreadId) -> u64 {
        self.sums
            .waits
            .threads
            .get(thread)
            .map_or(0, ThreadTimes::cpu_ns)
    }

    /// The selected threads' times on and off the CPU.
    pub(super) fn times(&self) -> impl Iterator<Item = (ThreadId, &ThreadTimes)> {
        self.sums
            .waits
            .threads
            .iter()
            .filter(|&(thread, _)| self.selection.has(thread))
    }

    /// How many distinct pairs of a woken stack and a waker's the selected threads have.
    pub fn pair_count(&self) -> usize {
        self.pairs(Weight::Wakeups).count()
    }

    /// Those of the selected threads.
    pub(super) fn pairs(&self, weight: Weight) -> impl Iterator<Item = (&Pair, &Weights)> {
        self.sums
            .pairs
            .by(weight)
            .iter()
            .filter(|(pair, _)| self.selection.has(pair.thread))
    }

    /// The selected threads, but for some that never ran.
    pub(super) fn threads(&self) -> impl Iterator<Item = (ThreadId, &ThreadTotals)> {
        self.sums
            .totals
            .threads
            .iter()
            .filter(|&(thread, _)| self.selection.has(thread))
    }

    /// A thread on a timer keeps its period even if other threads wake it in between.
    pub(super) fn period_ms(&self, thread: ThreadId) -> Option<f64> {
        let rhythm = self.sums.periods.threads.get(thread)?;
        let totals = self.sums.totals.threads.get(thread)?;
        let is_mostly_interrupted = totals.by_interrupt * 2 >= totals.wakeups;
        let by_interrupt = || {
            rhythm
                .by_interrupt
                .period_ms()
                .or_else(|| self.timer_period_ms(thread))
        };
        rhythm
            .all
            .period_ms()
            .or_else(|| by_interrupt().filter(|_| is_mostly_interrupted))
    }

    /// That of the thread's own timeouts, if the trace has them.
    pub(super) fn timer_period_ms(&self, thread: ThreadId) -> Option<f64> {
        self.sums.timeouts.threads.get(thread)?.rhythm.period_ms()
    }
}
