//! Adds up wakeups by the wakeups that led to them, as a tree of bounded size.

use indexmap::IndexMap;

use crate::trace::ThreadId;
use crate::wakeups::scheduler::facts::{Fact, Start};
use crate::wakeups::stacks::pairs::{Pair, Weights};
use crate::wakeups::stats::per_thread::UntilGap;
use crate::wakeups::window::Window;

/// Past either limit, a step hangs from its chain's first, and skips what lies between.
const MAX_DEPTH: u32 = 16;
const MAX_STEPS: usize = 1 << 18;

/// Wakeups of one kind that came one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    /// The index of the step that had set the waker running. It is lower than this one's.
    pub before: Option<u32>,
    pub pair: Pair,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StepSums {
    /// Those of the wakeups that count. The others only link the chain.
    pub weights: Weights,
    /// Those in the window that do not count, as they found the CPU busy.
    pub busy_wakeups: u64,
    depth: u32,
    /// The step from which the woken thread's own wakeups go on. If the thread is in the chain
    /// already it is that earlier step, which folds a ping-pong into one round.
    onward: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct ThreadSteps {
    /// The step that set the thread running.
    own: Option<u32>,
    /// The step that the thread's present run is added to.
    counted: Option<u32>,
    /// What had set its latest waker running.
    of_waker: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StepTree {
    pub steps: IndexMap<Step, StepSums, foldhash::fast::RandomState>,
    threads: UntilGap<ThreadSteps>,
}

impl StepTree {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Ready(ready) => {
                let waker = ready.waker.thread();
                let own = waker.and_then(|waker| self.threads.entry(waker).own);
                self.threads.entry(ready.thread).of_waker =
                    own.map(|own| self.steps[own as usize].onward);
            }
            Fact::Wakeup(start) => {
                let before = start.ready.and(self.threads.entry(start.thread).of_waker);
                let step = self.step(before, Pair::of_wakeup(start));
                self.threads.entry(start.thread).own = Some(step);
                let counts = window.wakeup(fact).is_some();
                self.steps[step as usize].busy_wakeups +=
                    u64::from(!counts && window.contains(start.time_ns));
                self.count(start, counts.then_some(step));
            }
            // A preempted thread is still at the work that it was woken for.
            Fact::Resumption(start) => {
                let step = window
                    .wakeup(fact)
                    .map(|_| self.step(None, Pair::of_wakeup(start)));
                self.count(start, step);
            }
            Fact::Run(run) => {
                if let Some(step) = self.threads.entry(run.thread).counted {
                    let weights = &mut self.steps[step as usize].weights;
                    weights.run_ns = weights.run_ns.saturating_add(run.duration_ns());
                }
            }
            Fact::Gap(thread) => self.threads.forget(*thread),
            _ => {}
        }
    }

    fn count(&mut self, start: &Start, step: Option<u32>) {
        self.threads.entry(start.thread).counted = step;
        if let Some(step) = step {
            self.steps[step as usize].weights.add_wakeup(start);
        }
    }

    fn step(&mut self, before: Option<u32>, pair: Pair) -> u32 {
        if let Some(index) = self.steps.get_index_of(&Step { before, pair }) {
            return index as u32;
        }
        let earlier = self
            .back_from(before)
            .find(|&step| self.thread_of(step) == pair.thread);
        let is_too_deep = |step: u32| self.steps[step as usize].depth >= MAX_DEPTH;
        let before = match self.steps.len() >= MAX_STEPS || before.is_some_and(is_too_deep) {
            true => self.back_from(before).last(),
            false => before,
        };
        let depth = before.map_or(0, |step| self.steps[step as usize].depth) + 1;
        let entry = self.steps.entry(Step { before, pair });
        let index = entry.index() as u32;
        entry.or_insert(StepSums {
            weights: Weights::default(),
            busy_wakeups: 0,
            depth,
            onward: earlier.unwrap_or(index),
        });
        index
    }

    fn thread_of(&self, step: u32) -> ThreadId {
        self.steps.keys()[step as usize].pair.thread
    }

    fn back_from(&self, step: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(step, |&step| self.steps.keys()[step as usize].before)
    }

    /// For each step, whether its chain has come through one of these threads.
    pub fn downstream_of(&self, threads: &foldhash::HashSet<ThreadId>) -> Vec<bool> {
        let mut is_downstream = Vec::with_capacity(self.steps.len());
        for step in self.steps.keys() {
            let follows = match step.before {
                Some(before) => is_downstream[before as usize],
                None => step
                    .pair
                    .waker
                    .thread()
                    .is_some_and(|waker| threads.contains(&waker)),
            };
            is_downstream.push(follows || threads.contains(&step.pair.thread));
        }
        is_downstream
    }
}
