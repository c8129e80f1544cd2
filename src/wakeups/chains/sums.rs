//! Wakeups by the chain of threads that led to them.

use super::paths::{PathId, PathTree};
use crate::trace::StackId;
use crate::util::intern::IdMap;
use crate::wakeups::scheduler::facts::{Fact, Start, Waker};
use crate::wakeups::stats::distribution::TimeDistribution;
use crate::wakeups::stats::per_thread::UntilGap;
use crate::wakeups::window::Window;

/// Past this many distinct causes, new ones forget their interrupt's stack.
const MAX_CAUSES: usize = 1 << 18;

/// What starts a chain. An interrupt is known by its stack, or by what that says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Trigger<Interrupt> {
    Unknown,
    /// A thread that never stopped to wait was moved to an idle CPU.
    Preemption,
    Interrupt(Interrupt),
}

impl<T> Trigger<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Trigger<U> {
        match self {
            Self::Unknown => Trigger::Unknown,
            Self::Preemption => Trigger::Preemption,
            Self::Interrupt(interrupt) => Trigger::Interrupt(convert(interrupt)),
        }
    }
}

/// What set a thread running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub trigger: Trigger<StackId>,
    /// No thread came between the trigger and this one. A path cannot tell, as it can come back.
    pub is_direct: bool,
    /// The path ends with the thread itself.
    pub path: PathId,
}

/// What a cause has led to.
#[derive(Clone, Debug, Default)]
pub struct CauseSums {
    pub wakeups: u64,
    /// Those that found every CPU idle.
    pub all_idle: u64,
    /// The time of all the runs, whether or not their wakeups count.
    pub cpu_ns: u64,
    pub distribution: TimeDistribution,
}

impl CauseSums {
    pub fn merge(&mut self, other: &Self) {
        self.wakeups += other.wakeups;
        self.all_idle += other.all_idle;
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
        self.distribution.merge(&other.distribution);
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Lineage {
    /// The row of `own`.
    row: Option<usize>,
    /// What set the thread running.
    own: Option<Cause>,
    /// What had set its latest waker running.
    of_waker: Option<Cause>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Causes {
    pub paths: PathTree,
    /// Each cause's place in `sums`. This is small, so that a search stays in the CPU's cache.
    rows: IdMap<Cause, u32>,
    sums: Vec<(Cause, CauseSums)>,
    threads: UntilGap<Lineage>,
}

impl Causes {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        let (start, earlier) = match fact {
            Fact::Wakeup(start) => (start, None),
            // A preempted thread is still at the work that it was woken for.
            Fact::Resumption(start) => (start, self.threads.entry(start.thread).own),
            Fact::Ready(ready) => {
                self.threads.entry(ready.thread).of_waker = self.cause_of_waker(ready.waker);
                return;
            }
            Fact::Run(run) | Fact::CutRun(run) => {
                if let Some(row) = self.threads.entry(run.thread).row {
                    let (_, sums) = &mut self.sums[row];
                    sums.cpu_ns = sums
                        .cpu_ns
                        .saturating_add(window.overlap_ns(run.start_ns, run.end_ns));
                }
                return;
            }
            Fact::Gap(thread) => return self.threads.forget(*thread),
            _ => return,
        };
        let cause = earlier.unwrap_or_else(|| self.cause_of_start(start));
        let mut row = match *self.threads.entry(start.thread) {
            Lineage {
                row: Some(row),
                own,
                ..
            } if own == Some(cause) => row,
            _ => self.row(cause),
        };
        let lineage = self.threads.entry(start.thread);
        lineage.own = Some(cause);
        lineage.row = Some(row);
        if window.wakeup(fact).is_none() {
            return;
        }
        if matches!(fact, Fact::Resumption(_)) {
            let path = self.paths.extend(None, start.thread);
            row = self.row(Cause {
                trigger: Trigger::Preemption,
                is_direct: true,
                path,
            });
        }
        let (_, sums) = &mut self.sums[row];
        sums.wakeups += 1;
        sums.all_idle += u64::from(start.ends_all_idle);
        sums.distribution.add(window.offset_of(start.time_ns));
    }

    fn cause_of_waker(&mut self, waker: Waker) -> Option<Cause> {
        let Waker::Thread(waker) = waker else {
            return None;
        };
        let unknown = || Cause {
            trigger: Trigger::Unknown,
            is_direct: true,
            path: self.paths.extend(None, waker),
        };
        Some(self.threads.entry(waker).own.unwrap_or_else(unknown))
    }

    fn cause_of_start(&mut self, start: &Start) -> Cause {
        let before = start.ready.and(self.threads.entry(start.thread).of_waker);
        let own_interrupt = start.ready.filter(|ready| ready.waker == Waker::Interrupt);
        Cause {
            trigger: match (before, own_interrupt) {
                (Some(before), _) => before.trigger,
                (None, Some(ready)) => Trigger::Interrupt(ready.waker_stack),
                (None, None) => Trigger::Unknown,
            },
            is_direct: before.is_none(),
            path: self
                .paths
                .extend(before.map(|before| before.path), start.thread),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (&Cause, &CauseSums)> {
        self.sums.iter().map(|(cause, sums)| (cause, sums))
    }

    fn row(&mut self, mut cause: Cause) -> usize {
        if let Some(&row) = self.rows.get(&cause) {
            return row as usize;
        } else if self.rows.len() >= MAX_CAUSES {
            cause.trigger = cause.trigger.map(|_| StackId::default());
        }
        let row = self.rows.entry(cause).or_insert_with(|| {
            self.sums.push((cause, CauseSums::default()));
            self.sums.len() as u32 - 1
        });
        *row as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::ThreadId;
    use crate::wakeups::scheduler::script::{A, B, Script};

    /// (threads, whether an interrupt started it, wakeups)
    fn chains(script: Script) -> Vec<(Vec<ThreadId>, bool, u64)> {
        let causes = script.run(Causes::add);
        let threads = |path| {
            causes
                .paths
                .steps(path)
                .iter()
                .map(|step| step.thread)
                .collect()
        };
        let chain = |(cause, &CauseSums { wakeups: count, .. }): (&Cause, _)| {
            (
                threads(cause.path),
                cause.trigger != Trigger::Unknown,
                count,
            )
        };
        let mut chains: Vec<_> = causes
            .all()
            .filter(|(_, sums)| sums.wakeups > 0)
            .map(chain)
            .collect();
        chains.sort();
        chains
    }

    #[test]
    fn a_wakeup_goes_back_through_its_waker_to_the_interrupt() {
        let script = Script::default()
            .interrupt(0, A)
            .wake(1, A)
            .signal(2, B)
            .sleep(3, A)
            .wake(4, B);
        assert_eq!(chains(script), [(vec![A], true, 1), (vec![A, B], true, 1)]);
    }

    #[test]
    fn a_ping_pong_has_one_step_for_each_thread() {
        let ping = Script::default()
            .wake(0, A)
            .signal(1, B)
            .sleep(2, A)
            .wake(3, B);
        let pong = ping.signal(4, A).sleep(5, B).wake(6, A);
        let counts = pong.run(Causes::add).rows;
        assert_eq!(counts.keys().filter(|cause| cause.is_direct).count(), 1);
        assert_eq!(
            chains(pong),
            [
                (vec![A], false, 1),
                (vec![A], false, 1),
                (vec![A, B], false, 1)
            ]
        );
    }
}
