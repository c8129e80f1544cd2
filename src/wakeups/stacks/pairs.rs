//! Wakeups and CPU samples by their stacks.

use indexmap::IndexMap;

use crate::trace::{SampledEventId, StackId, Tasks, ThreadId};
use crate::wakeups::options::Weight;
use crate::wakeups::scheduler::facts::{CpuSample, Fact, Pause, Start, Waker};
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

/// A woken thread and its stack, with its waker and that one's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    pub thread: ThreadId,
    pub stack: StackId,
    pub waker: Waker,
    pub waker_stack: StackId,
    /// For a sample, what was sampled.
    pub event: SampledEventId,
}

impl Pair {
    pub fn of_wakeup(start: &Start) -> Self {
        Self {
            thread: start.thread,
            stack: start.stack,
            waker: start.waker(),
            waker_stack: start
                .ready
                .map(|ready| ready.waker_stack)
                .unwrap_or_default(),
            event: SampledEventId::default(),
        }
    }

    pub fn of_sample(sample: &CpuSample) -> Self {
        Self {
            thread: sample.thread,
            stack: sample.stack,
            waker: Waker::Unknown,
            waker_stack: StackId::default(),
            event: sample.event,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weights {
    pub count: u64,
    pub wait_ns: u64,
    pub ready_ns: u64,
    pub run_ns: u64,
    /// The sum of the samples' periods.
    pub periods: u64,
}

impl Weights {
    /// Those of one wakeup whose run has only begun.
    pub fn of_wakeup(start: &Start) -> Self {
        Self {
            count: 1,
            wait_ns: start.wait_ns().unwrap_or(0),
            ready_ns: start.ready_ns().unwrap_or(0),
            ..Self::default()
        }
    }

    pub fn add_wakeup(&mut self, start: &Start) {
        self.count += 1;
        self.wait_ns = self.wait_ns.saturating_add(start.wait_ns().unwrap_or(0));
        self.ready_ns = self.ready_ns.saturating_add(start.ready_ns().unwrap_or(0));
    }

    /// The count, and the wait, ready and run times.
    pub fn amounts(&self) -> [u64; 4] {
        [self.count, self.wait_ns, self.ready_ns, self.run_ns]
    }

    pub fn from_amounts([count, wait_ns, ready_ns, run_ns]: [u64; 4]) -> Self {
        Self {
            count,
            wait_ns,
            ready_ns,
            run_ns,
            periods: 0,
        }
    }

    pub fn of(&self, weight: Weight) -> u64 {
        match weight {
            Weight::Wakeups => self.count,
            Weight::Cpu => self.periods,
            Weight::Wait | Weight::Blocked | Weight::Preempted => self.wait_ns,
            Weight::Ready => self.ready_ns,
            Weight::Run => self.run_ns,
        }
    }
}

/// In the order first seen.
type WeightsByPair = IndexMap<Pair, Weights, foldhash::fast::RandomState>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    pub wakeups: WeightsByPair,
    pub cpu_samples: WeightsByPair,
    /// Those of the trace that is being read, each with how often its thread had been renamed.
    new_samples: IndexMap<(Pair, u16), Weights, foldhash::fast::RandomState>,
    /// These two count whether or not the CPU was idle at their end.
    blocked: WeightsByPair,
    preempted: WeightsByPair,
    /// The row that each thread's run is added to.
    running: PerThread<Option<usize>>,
}

fn add_pause(pairs: &mut WeightsByPair, pause: &Pause, window: &Window) {
    if let overlap_ns @ 1.. = window.overlap_ns(pause.start_ns, pause.end_ns) {
        let pair = Pair {
            thread: pause.thread,
            stack: pause.stack,
            waker: pause.by,
            waker_stack: pause.by_stack,
            event: SampledEventId::default(),
        };
        let weights = pairs.entry(pair).or_default();
        weights.count += 1;
        weights.wait_ns = weights.wait_ns.saturating_add(overlap_ns);
    }
}

impl Pairs {
    /// Those that have this weight.
    pub fn by(&self, weight: Weight) -> &WeightsByPair {
        match weight {
            Weight::Wakeups | Weight::Wait | Weight::Ready | Weight::Run => &self.wakeups,
            Weight::Cpu => &self.cpu_samples,
            Weight::Blocked => &self.blocked,
            Weight::Preempted => &self.preempted,
        }
    }

    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) | Fact::Resumption(start) => {
                let row = window.wakeup(fact).map(|start| self.add_wakeup(start));
                *self.running.entry(start.thread) = row;
            }
            Fact::Run(run) => {
                if let Some(row) = *self.running.entry(run.thread) {
                    let weights = &mut self.wakeups[row];
                    weights.run_ns = weights.run_ns.saturating_add(run.duration_ns());
                }
            }
            Fact::Wait(pause) if pause.is_blocked => add_pause(&mut self.blocked, pause, window),
            Fact::Preemption(pause) => add_pause(&mut self.preempted, pause, window),
            Fact::CpuSample(sample) if window.contains(sample.time_ns) => {
                let key = (Pair::of_sample(sample), sample.renames);
                let weights = self.new_samples.entry(key).or_default();
                weights.count += 1;
                weights.periods = weights.periods.saturating_add(sample.period);
            }
            _ => {}
        }
    }

    /// Gives each sample the thread that has the name of its time, which is only known now.
    pub fn end_trace(&mut self, tasks: &Tasks) {
        let samples = std::mem::take(&mut self.new_samples).into_iter();
        self.cpu_samples
            .extend(samples.map(|((pair, renames), weights)| {
                let thread = tasks.as_named(pair.thread, renames);
                (Pair { thread, ..pair }, weights)
            }));
    }

    /// Returns its pair's row.
    fn add_wakeup(&mut self, start: &Start) -> usize {
        let pair = Pair::of_wakeup(start);
        let is_same = |&row: &usize| self.wakeups.keys()[row] == pair;
        let same_as_last = self.running.entry(start.thread).filter(is_same);
        let row = same_as_last.unwrap_or_else(|| {
            let entry = self.wakeups.entry(pair);
            let row = entry.index();
            entry.or_default();
            row
        });
        self.wakeups[row].add_wakeup(start);
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn wakeups_at_one_stack_share_a_row_and_the_first_has_no_stack() {
        let pairs = Script::default()
            .tick(0, A)
            .tick(13, A)
            .tick(36, A)
            .run(Pairs::add);
        let rows: Vec<_> = pairs
            .wakeups
            .iter()
            .map(|(pair, weights)| (pair.stack.0, *weights))
            .collect();
        let first = Weights {
            periods: 0,
            count: 1,
            wait_ns: 0,
            ready_ns: 1,
            run_ns: 2,
        };
        let others = Weights {
            periods: 0,
            count: 2,
            wait_ns: 30,
            ready_ns: 2,
            run_ns: 4,
        };
        assert_eq!(rows, [(0, first), (1, others)]);
    }

    #[test]
    fn a_run_after_a_wakeup_outside_the_window_is_not_added() {
        let mut script = Script::default().tick(0, A).tick(13, A);
        script.options.to_s = Some(10e-9);
        let pairs = script.run(Pairs::add);
        assert_eq!(
            pairs
                .wakeups
                .values()
                .map(|weights| weights.run_ns)
                .collect::<Vec<_>>(),
            [2]
        );
    }
}
