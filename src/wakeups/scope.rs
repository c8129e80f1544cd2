//! What the answers about a trace are made from.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::diagnosis::BUSY_IDLE_SHARE;
use super::findings::findings;
use super::names::TaskNames;
use super::options::{TraceOptions, Weight};
use super::scheduler::coverage::misses_many;
use super::scheduler::facts::Waker;
use super::stacks::call_stacks::CallStacks;
use super::stacks::needs::SymbolNeeds;
use super::stacks::pairs::{Pair, Weights};
use super::subject::strangers::Strangers;
use super::subject::{Selection, Subject};
use super::summary::Finding;
use super::summary::totals::ThreadTotals;
use super::sums::Sums;
use super::waits::sums::ThreadTimes;
use super::wake_graph::ArrowIds;
use super::window::start_up::SkippedStartUp;
use crate::messages::Warning;
use crate::trace::{ProcessRole, SampledEvent, SampledEventId, ThreadId, Trace};
use crate::wakeups::Side;
use crate::wakeups::options::Frames;

/// The sums of a trace, the threads of it that are asked about, and their names and stacks.
/// It has no name or frame of a [stranger](crate::wakeups::subject::strangers).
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
    pub(super) lookups: Vec<(SymbolNeeds, Vec<Warning>)>,
    /// The same with all wakeups counted, if the findings and the wake graph need that.
    pub with_busy_wakeups: Option<Box<Scope>>,
    /// Those that the lookups so far allow.
    pub(super) findings: OnceLock<Vec<Finding>>,
    pub(super) arrow_ids: OnceLock<ArrowIds>,
}

impl Scope {
    pub fn new(
        trace: &Arc<Trace>,
        sums: Arc<Sums>,
        subject: Subject,
        options: &TraceOptions,
    ) -> Self {
        let selection = Selection::new(trace, subject, options);
        let (trace, visibility) = match Strangers::find(trace, &sums, &selection) {
            Some(found) => (
                Arc::new(trace.anonymized(&found.is_stranger)),
                Some(found.visibility),
            ),
            None => (Arc::clone(trace), None),
        };
        Self {
            sums,
            selection,
            names: TaskNames::new(&trace),
            stacks: CallStacks::new(&trace, visibility),
            trace,
            lookups: Vec::new(),
            with_busy_wakeups: None,
            findings: OnceLock::new(),
            arrow_ids: OnceLock::new(),
            shows_what_ran: options.side == Some(Side::Ran),
            lists_all_waits: options.all_waits,
            frames: options.frames,
        }
    }

    /// The one that the findings and the wake graph are made from.
    pub fn of_findings(&self) -> &Self {
        self.with_busy_wakeups.as_deref().unwrap_or(self)
    }

    pub fn findings(&self) -> &[Finding] {
        let scope = self.of_findings();
        scope.findings.get_or_init(|| findings(scope))
    }

    pub fn arrow_ids(&self) -> &ArrowIds {
        self.arrow_ids.get_or_init(|| ArrowIds::new(self))
    }

    /// Whether the CPUs were so busy that idle wakeups give a wrong picture of the selected threads.
    pub fn is_crowded_out(&self) -> bool {
        /// That is so if other programs have the CPU at one in this many of their wakeups.
        const CROWDED_PART: u64 = 3;
        let (mut all, mut displaced, mut by_others) = (0, 0, 0);
        for (_, totals) in self.threads() {
            all += totals.woken_by.values().sum::<u64>();
            for (&other, count) in &totals.displaced {
                displaced += count;
                by_others += if self.selection.is_of_subject(other) {
                    0
                } else {
                    *count
                };
            }
        }
        let is_busy = self
            .sums
            .load
            .idle_share()
            .is_some_and(|share| share < BUSY_IDLE_SHARE);
        displaced > 0 && (is_busy || by_others * CROWDED_PART >= all)
    }

    /// The programs that ran in the window and that reports may name.
    pub fn named_programs(&self) -> BTreeSet<&str> {
        let ran = self
            .sums
            .waits
            .threads
            .iter()
            .filter(|(_, times)| times.cpu_ns() > 0);
        let sampled = self.sums.pairs.cpu_samples.keys().map(|pair| pair.thread);
        let totals = || {
            self.sums
                .totals
                .threads
                .iter()
                .filter(|(_, totals)| totals.switches > 0)
        };
        let wakers = totals().flat_map(|(_, totals)| totals.switches_by_waker.keys());
        ran.map(|(thread, _)| thread)
            .chain(totals().map(|(thread, _)| thread))
            .chain(wakers.filter_map(|waker| waker.thread()))
            .chain(sampled)
            .filter(|&thread| self.trace.role(thread) != ProcessRole::Stranger)
            .map(|thread| self.names.owner(thread))
            .collect()
    }

    pub fn start_up(&self) -> Option<SkippedStartUp> {
        SkippedStartUp::of(
            self.sums.start_ups.iter().flatten().copied(),
            self.sums.counting.all_wakeups,
        )
    }

    pub(super) fn misses_switches_of(&self, thread: ThreadId) -> bool {
        let totals = self.sums.totals.threads.get(thread);
        totals.is_some_and(|totals| misses_many(totals.missed, totals.switches))
    }

    /// Whether the recorder's samples have lengthened the runs of some selected threads.
    pub(super) fn is_slowed_by_sampling(&self) -> bool {
        let mut sampled = self.sums.pairs.cpu_samples.keys();
        self.trace.has_capped_samples && sampled.any(|pair| self.selection.has(pair.thread))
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
        events.sort_by_key(|&(id, event)| (event.kind, id));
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

    /// Whether the trace tells what caused any of the selected threads' wakeups.
    pub fn knows_wakers(&self) -> bool {
        self.threads()
            .any(|(_, totals)| totals.woken_by.keys().any(|&waker| waker != Waker::Unknown))
    }

    pub fn has_stacks(&self) -> bool {
        self.sums.coverage.iter().any(|trace| trace.stacks > 0)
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
