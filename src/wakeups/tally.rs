//! What is kept of a trace's events: sums by thread, by pair and by chain.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::intervals::Intervals;
use super::paths::{Cause, Paths};
use crate::trace::{StackId, ThreadId, WaitReason};

/// The most bins in a timeline. They double in width as the trace goes on.
const MAX_BINS: u64 = 128;
const FIRST_BIN_NS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Waker {
    #[default]
    Unknown,
    Interrupt,
    Thread(ThreadId),
}

/// A woken thread and its stack, with its waker and that one's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pair {
    pub thread: ThreadId,
    pub stack: StackId,
    pub waker: Waker,
    pub waker_stack: StackId,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weights {
    pub count: u64,
    pub wait_ns: u64,
    pub ready_ns: u64,
    pub run_ns: u64,
}

/// Weights by pair, in the order first seen.
#[derive(Debug, Default)]
pub(super) struct Pairs {
    pub rows: Vec<(Pair, Weights)>,
    places: HashMap<Pair, usize>,
}

impl Pairs {
    /// Counts one, and returns the pair's row.
    pub fn count(&mut self, pair: Pair) -> usize {
        let place = *self.places.entry(pair).or_insert(self.rows.len());
        if place == self.rows.len() {
            self.rows.push((pair, Weights::default()));
        }
        self.rows[place].1.count += 1;
        place
    }
}

/// One wakeup or CPU sample, for the timeline.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub time_ns: u64,
    pub pair: usize,
    pub wait_ns: Option<u64>,
    pub ready_ns: Option<u64>,
    pub run_ns: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Durations {
    pub count: u64,
    sum_ns: u64,
    max_ns: u64,
}

impl Durations {
    pub fn add(&mut self, duration_ns: u64) {
        self.count += 1;
        self.sum_ns = self.sum_ns.saturating_add(duration_ns);
        self.max_ns = self.max_ns.max(duration_ns);
    }

    pub fn mean_ns(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum_ns as f64 / self.count as f64)
    }

    pub fn max_ns(&self) -> Option<f64> {
        (self.count > 0).then_some(self.max_ns as f64)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct ThreadTally {
    pub switches: u64,
    pub wakeups: u64,
    pub by_interrupt: u64,
    pub wait: Durations,
    pub ready: Durations,
    pub run: Durations,
    /// Wakeups after which it waited long for a CPU.
    pub delayed: u64,
    /// Wakeups after which it woke another thread.
    pub productive: u64,
    pub c_states: BTreeMap<u32, u64>,
    pub wait_reasons: BTreeMap<WaitReason, u64>,
    /// All its switches, idle wakeups or not, by waker. IdleWakeups lists these.
    pub switches_by_waker: HashMap<Waker, u64>,
    pub timeline: Vec<u64>,
    /// These include wakeups of a busy CPU: leaving them out would put holes in a rhythm.
    pub intervals: Intervals,
    pub interrupt_intervals: Intervals,
}

impl ThreadTally {
    pub fn commonest_wait_reason(&self) -> Option<WaitReason> {
        self.wait_reasons
            .iter()
            .max_by_key(|&(_, count)| count)
            .map(|(&reason, _)| reason)
    }

    /// A thread on a timer keeps its period even if other threads wake it in between.
    pub fn period_ms(&self) -> Option<f64> {
        self.intervals.period_ms().or_else(|| {
            self.interrupt_intervals
                .period_ms()
                .filter(|_| self.by_interrupt * 2 >= self.wakeups)
        })
    }
}

/// All counts are of the analysed window.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// By [`ThreadId`]; threads that never ran may be missing from the end.
    pub threads: Vec<ThreadTally>,
    pub wakeups: Pairs,
    pub cpu_samples: Pairs,
    pub wakeup_moments: Vec<Moment>,
    pub cpu_moments: Vec<Moment>,
    pub paths: Paths,
    pub causes: HashMap<Cause, u64>,
    pub duration_ns: u64,
    pub idle_ns: u64,
    pub busy_ns: u64,
    bin_doublings: u32,
}

impl Tally {
    pub fn thread(&mut self, thread: ThreadId) -> &mut ThreadTally {
        if self.threads.len() <= thread.index() {
            self.threads
                .resize_with(thread.index() + 1, ThreadTally::default);
        }
        &mut self.threads[thread.index()]
    }

    pub fn bin_ns(&self) -> u64 {
        FIRST_BIN_NS << self.bin_doublings
    }

    /// The bin of a time in the window, after widening the bins as far as it needs.
    pub fn bin(&mut self, time_ns: u64) -> usize {
        while time_ns / self.bin_ns() >= MAX_BINS {
            self.bin_doublings += 1;
            for thread in &mut self.threads {
                thread.timeline = thread
                    .timeline
                    .chunks(2)
                    .map(|bins| bins.iter().sum())
                    .collect();
            }
        }
        (time_ns / self.bin_ns()) as usize
    }
}
