//! Each thread's counts and times.

use std::collections::BTreeMap;

use crate::trace::{ThreadId, WaitReason};
use crate::util::intern::IdMap;
use crate::wakeups::scheduler::facts::{Fact, Start, Waker};
use crate::wakeups::stats::per_thread::{PerThread, UntilGap};
use crate::wakeups::window::Window;

/// A ready time from here up is a delay worth a finding.
pub const LONG_READY_NS: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Durations {
    count: u64,
    sum_ns: u64,
    max_ns: u64,
}

impl Durations {
    fn add(&mut self, duration_ns: Option<u64>) {
        if let Some(duration_ns) = duration_ns {
            self.count += 1;
            self.sum_ns = self.sum_ns.saturating_add(duration_ns);
            self.max_ns = self.max_ns.max(duration_ns);
        }
    }

    pub fn mean_ns(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum_ns as f64 / self.count as f64)
    }

    pub fn max_ns(&self) -> Option<f64> {
        (self.count > 0).then_some(self.max_ns as f64)
    }
}

#[derive(Clone, Debug, Default)]
pub struct ThreadTotals {
    pub switches: u64,
    /// All its switches, wakeups or not, by waker. IdleWakeups lists these.
    pub switches_by_waker: IdMap<Waker, u64>,
    pub wakeups: u64,
    pub by_interrupt: u64,
    pub all_idle: u64,
    /// How often it got a CPU after a wait, idle or not, by waker.
    pub woken_by: IdMap<Waker, u64>,
    /// The thread's switches that are not in the trace, but for those that have been restored.
    pub missed: u64,
    /// The time in which it may or may not have run, and which does not count as its own.
    pub missed_ns: u64,
    /// The time in which the thread may or may not have run, and which counts as its own.
    pub restored_ns: u64,
    /// The thread's first run is in the window.
    pub is_new: bool,
    /// The thread's wakeups that do not count, by the thread that had the CPU.
    pub displaced: IdMap<ThreadId, u64>,
    pub wait: Durations,
    pub ready: Durations,
    pub run: Durations,
    /// Wakeups after which it waited long for a CPU.
    pub delayed: u64,
    /// Wakeups after which it woke another thread.
    pub productive: u64,
    pub c_states: IdMap<u32, u64>,
    wait_reasons: BTreeMap<WaitReason, u64>,
}

impl ThreadTotals {
    pub fn commonest_wait_reason(&self) -> Option<WaitReason> {
        let commonest = self.wait_reasons.iter().max_by_key(|&(_, count)| count);
        commonest.map(|(&reason, _)| reason)
    }

    /// The reason for most of its wakeups, if there is one.
    pub fn usual_wait_reason(&self) -> Option<WaitReason> {
        self.commonest_wait_reason()
            .filter(|reason| self.wait_reasons[reason] * 2 >= self.wakeups)
    }

    fn add_wakeup(&mut self, start: &Start) {
        self.wakeups += 1;
        self.by_interrupt += u64::from(start.waker() == Waker::Interrupt);
        self.all_idle += u64::from(start.ends_all_idle);
        self.delayed += u64::from(start.ready_ns() >= Some(LONG_READY_NS));
        self.wait.add(start.wait_ns());
        self.ready.add(start.ready_ns());
        if let Some(state) = start.idle_state {
            *self.c_states.entry(state).or_default() += 1;
        }
        if let Some(reason) = start.wait_reason {
            *self.wait_reasons.entry(reason).or_default() += 1;
        }
    }
}

/// What a thread has done since it last started.
#[derive(Clone, Copy, Debug, Default)]
struct RunState {
    /// That start counted as a wakeup.
    is_counted: bool,
    /// The thread's last wakeup counted, and it has woken nobody since.
    is_unproductive: bool,
    has_started: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub threads: PerThread<ThreadTotals>,
    run_states: UntilGap<RunState>,
}

impl Totals {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        match fact {
            Fact::Wakeup(start) | Fact::Resumption(start) => {
                let is_counted = window.wakeup(fact).is_some();
                let run_state = self.run_states.entry(start.thread);
                let goes_on = matches!(fact, Fact::Resumption(_));
                run_state.is_counted = is_counted;
                run_state.is_unproductive = is_counted || (goes_on && run_state.is_unproductive);
                if window.contains(start.time_ns) {
                    let totals = self.threads.entry(start.thread);
                    totals.switches += 1;
                    *totals.switches_by_waker.entry(start.waker()).or_default() += 1;
                    if !goes_on {
                        *totals.woken_by.entry(start.waker()).or_default() += 1;
                        totals.is_new |= !run_state.has_started;
                    }
                    if is_counted {
                        totals.add_wakeup(start);
                    } else if let Some(previous) = start.previous.filter(|_| !goes_on) {
                        *totals.displaced.entry(previous).or_default() += 1;
                    }
                }
                run_state.has_started = true;
            }
            Fact::Run(run) if self.run_states.entry(run.thread).is_counted => {
                self.threads
                    .entry(run.thread)
                    .run
                    .add(Some(run.duration_ns()));
            }
            Fact::Ready(ready) => {
                if let Waker::Thread(waker) = ready.waker
                    && std::mem::take(&mut self.run_states.entry(waker).is_unproductive)
                {
                    self.threads.entry(waker).productive += 1;
                }
            }
            Fact::MissedSwitch(missed) if window.contains(missed.latest_ns) => {
                let totals = self.threads.entry(missed.thread);
                totals.missed += u64::from(!missed.is_restored);
                let time_ns = if missed.is_restored {
                    &mut totals.restored_ns
                } else {
                    &mut totals.missed_ns
                };
                *time_ns =
                    time_ns.saturating_add(window.overlap_ns(missed.earliest_ns, missed.latest_ns));
            }
            Fact::Gap(thread) => self.run_states.forget(*thread),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, B, Script};

    #[test]
    fn a_thread_has_the_times_of_its_wakeups() {
        let totals = Script::default()
            .tick(0, A)
            .tick(13, A)
            .tick(36, A)
            .run(Totals::add);
        let thread = totals.threads.get(A).unwrap();
        assert_eq!((thread.wakeups, thread.by_interrupt), (3, 3));
        assert_eq!(
            (thread.wait.mean_ns(), thread.wait.max_ns()),
            (Some(15.0), Some(20.0))
        );
        assert_eq!(
            (thread.ready.mean_ns(), thread.run.mean_ns()),
            (Some(1.0), Some(2.0))
        );
    }

    #[test]
    fn a_wakeup_of_a_busy_cpu_counts_only_if_asked_for() {
        let mut script = Script::default()
            .wake(0, A)
            .signal(1, B)
            .signal(2, B)
            .hand_over(3, A, B);
        let totals = script.run(Totals::add);
        assert_eq!(totals.threads.get(A).unwrap().productive, 1);
        let woken = totals.threads.get(B).unwrap();
        assert_eq!((woken.switches, woken.wakeups), (1, 0));
        script.options.all_wakeups = true;
        assert_eq!(script.run(Totals::add).threads.get(B).unwrap().wakeups, 1);
    }
}
