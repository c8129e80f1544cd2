//! The one state machine that turns a trace's events into facts.

pub(crate) mod coverage;
pub(crate) mod facts;
pub(crate) mod idle;
pub(crate) mod pauses;
#[cfg(test)]
pub(crate) mod script;
mod switches;

use super::stats::per_thread::UntilGap;
use crate::trace::{Event, EventKind, StackId, ThreadId, WokenBy};
use crate::wakeups::Timeout;
use coverage::Coverage;
use facts::{CpuSample, Fact, IdleSpan, Ready, Run, Start, Waker};
use idle::CpuIdleState;
use pauses::{Stopped, open_pause};

#[derive(Clone, Copy, Debug, Default)]
struct ThreadState {
    ready: Option<Ready>,
    stopped: Option<Stopped>,
    running_since_ns: Option<u64>,
    timeout: Option<Timeout>,
}

#[derive(Clone, Copy, Debug, Default)]
struct CpuState {
    /// `None` before its first switch. The inner `None` is the idle thread.
    running: Option<Option<ThreadId>>,
    /// The number of gaps before that switch.
    gaps: u64,
    since_ns: u64,
    idle_state: Option<u32>,
    /// The running thread does the work of timer interrupts.
    runs_timers: bool,
    /// The CPU has entered an idle state since that switch.
    has_idled: bool,
    witnessed: Witnessed,
}

/// The threads that other events show on a CPU that has had no switch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Witnessed {
    #[default]
    None,
    Only(ThreadId),
    Several,
}

/// Follows the threads and CPUs of one trace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scheduler {
    threads: UntilGap<ThreadState>,
    cpus: Vec<CpuState>,
    /// How many of those are known to run a thread.
    busy_cpus: usize,
    /// By CPU.
    idling: Vec<CpuIdleState>,
    gaps: u64,
    coverage: Coverage,
    /// The starts from idle of the threads that are running timers. See [`Self::passes_on_idle`].
    withheld: Vec<Start>,
}

impl Scheduler {
    /// Tells the facts that these events end.
    pub fn add(&mut self, events: &[Event], mut tell: impl FnMut(&Fact)) {
        let tell = &mut tell;
        self.note_span(events);
        events.iter().for_each(|event| self.add_event(event, tell));
    }

    fn add_event(&mut self, event: &Event, tell: &mut impl FnMut(&Fact)) {
        let Event { time_ns, cpu, .. } = *event;
        match event.kind {
            EventKind::Switch(ref switch) => self.switch(time_ns, cpu, switch, tell),
            EventKind::Ready {
                thread,
                source,
                stack,
            } => {
                self.coverage.ready_events += 1;
                let ready = Ready {
                    time_ns,
                    thread,
                    waker: self.waker(source, cpu),
                    waker_stack: stack,
                };
                self.threads.entry(thread).ready = Some(ready);
                tell(&Fact::Ready(ready));
            }
            EventKind::IdleState(state) => {
                if let Some(cpu) = cpu {
                    self.cpu(cpu).idle_state = Some(state);
                    self.cpu(cpu).has_idled = true;
                    self.idling(cpu).enter(time_ns, state, tell);
                }
            }
            EventKind::IdleExit => {
                if let Some(cpu) = cpu {
                    self.idling(cpu).exit(time_ns, tell);
                    self.coverage.logged_exits += 1;
                }
            }
            EventKind::Handler {
                handling,
                code,
                duration_ns,
            } => {
                if let Some(cpu) = cpu {
                    self.idling(cpu)
                        .handle(time_ns, duration_ns, (handling, code), tell);
                    self.coverage.handlers += 1;
                }
            }
            EventKind::LeftState(state) => {
                if let Some(cpu) = cpu {
                    self.name_idle_state(cpu, state);
                }
            }
            EventKind::Timer {
                thread,
                length_ns,
                slack_ns,
            } => {
                self.threads.entry(thread).timeout = Some(Timeout {
                    time_ns,
                    thread,
                    length_ns,
                    slack_ns: slack_ns.into(),
                });
            }
            EventKind::CpuSample {
                thread,
                stack,
                event,
                period,
                seen_by,
                renames,
            } => {
                self.coverage.cpu_samples += 1;
                tell(&Fact::CpuSample(CpuSample {
                    time_ns,
                    thread,
                    stack,
                    event,
                    period,
                    seen_by,
                    renames,
                }));
            }
            EventKind::BlockedReason {
                thread,
                stack,
                is_io,
            } => {
                if let Some(stopped) = &mut self.threads.entry(thread).stopped {
                    // Android logs a reason for an idle kernel worker too, which is only asleep.
                    stopped.blocks |= stopped.waits && is_io;
                    stopped.is_for_io = is_io;
                    if stopped.stack == StackId::default() {
                        stopped.stack = stack;
                    }
                }
            }
            EventKind::Gap => {
                self.gaps += 1;
                self.idling
                    .iter_mut()
                    .for_each(|idling| idling.forget(tell));
                self.forget(None, tell);
            }
            EventKind::Running(thread) => {
                if let Some(cpu) = cpu {
                    let before = *self.cpu(cpu);
                    let witnessed = match (before.witnessed, thread) {
                        (Witnessed::None, Some(thread)) => Witnessed::Only(thread),
                        _ => Witnessed::Several,
                    };
                    self.set_cpu(
                        cpu,
                        CpuState {
                            witnessed,
                            ..before
                        },
                    );
                }
            }
            EventKind::AllTasks => self.coverage.has_all_tasks = true,
            EventKind::Quiet => {}
        }
    }

    /// Widens the span in which the scheduler was traced.
    fn note_span(&mut self, events: &[Event]) {
        let mut scheduling = events.iter().filter(|event| event.kind.is_scheduling());
        if let Some(first) = scheduling.next() {
            self.coverage.first_ns.get_or_insert(first.time_ns);
            self.coverage.last_ns = scheduling.next_back().unwrap_or(first).time_ns;
        }
    }

    fn name_idle_state(&mut self, cpu: u16, state: u32) {
        self.cpu(cpu).idle_state = Some(state);
        let is_untouched = self.gaps == 0 && self.cpu(cpu).running.is_none();
        let first_ns = self.coverage.first_ns.filter(|_| is_untouched);
        self.idling(cpu).name_state(state, first_ns);
    }

    fn idling(&mut self, cpu: u16) -> &mut CpuIdleState {
        let known = self.idling.len();
        self.idling
            .extend((known..=usize::from(cpu)).map(|new| CpuIdleState::new(new as u16)));
        &mut self.idling[usize::from(cpu)]
    }

    /// Ends the idle spans, runs and pauses that last to the end of the trace.
    pub fn finish(
        mut self,
        length_ns: u64,
        has_ended: impl Fn(ThreadId) -> bool,
        tell: &mut impl FnMut(&Fact),
    ) -> Coverage {
        let coverage = self.coverage;
        let end_ns = coverage.last_ns;
        let is_whole =
            coverage.switches > 0 && !coverage.is_of_some_tasks() && !coverage.is_filtered();
        self.withheld
            .iter()
            .for_each(|&start| tell(&Fact::Wakeup(start)));
        for (cpu, state) in (0..=u16::MAX).zip(&self.cpus) {
            let is_busy = state.gaps == self.gaps && !state.has_idled;
            match (state.running, state.witnessed) {
                (Some(None), _) => tell(&state.idle_until(cpu, end_ns)),
                (Some(Some(thread)), _) if is_busy && !coverage.is_filtered() => {
                    tell(&state.run_until(cpu, thread, end_ns))
                }
                (None, Witnessed::Only(thread))
                    if is_busy && is_whole && self.threads.entry(thread).has_not_switched() =>
                {
                    let since_ns = coverage.span_ns().start;
                    tell(&CpuState { since_ns, ..*state }.run_until(cpu, thread, end_ns))
                }
                _ => {}
            }
        }
        for (thread, state) in self
            .threads
            .iter()
            .filter(|&(thread, _)| !has_ended(thread))
        {
            let pause = state.stopped.and_then(|stopped| {
                open_pause(thread, stopped, state.ready, state.timeout, end_ns)
            });
            match pause {
                // A trace without ready events does not tell a thread's end either.
                Some(Fact::OpenSleep(_)) if coverage.ready_events == 0 => {}
                Some(pause @ Fact::OpenSleep(_)) if !coverage.is_of_some_tasks() => tell(&pause),
                Some(pause) if is_whole => tell(&pause),
                _ => {}
            }
        }
        self.idling
            .iter()
            .for_each(|idling| idling.finish(end_ns, tell));
        Coverage {
            length_ns,
            gaps: self.gaps,
            ..coverage
        }
    }

    fn cpu(&mut self, cpu: u16) -> &mut CpuState {
        if self.cpus.len() <= usize::from(cpu) {
            self.add_cpus(cpu);
        }
        &mut self.cpus[usize::from(cpu)]
    }

    fn set_cpu(&mut self, cpu: u16, state: CpuState) {
        let before = std::mem::replace(self.cpu(cpu), state);
        self.busy_cpus =
            self.busy_cpus + usize::from(state.is_busy()) - usize::from(before.is_busy());
    }

    #[cold]
    fn add_cpus(&mut self, last_cpu: u16) {
        let new = CpuState {
            since_ns: self.coverage.first_ns.unwrap_or(0),
            ..CpuState::default()
        };
        self.cpus.resize(usize::from(last_cpu) + 1, new);
    }

    fn forget(&mut self, thread: Option<ThreadId>, tell: &mut impl FnMut(&Fact)) {
        self.threads.forget(thread);
        tell(&Fact::Gap(thread));
    }

    fn waker(&self, source: WokenBy, cpu: Option<u16>) -> Waker {
        let running = || {
            let state = self.cpus.get(usize::from(cpu?))?;
            let running = state.running.filter(|_| state.gaps == self.gaps)?;
            Some(running.filter(|_| !state.runs_timers))
        };
        match source {
            WokenBy::Thread(waker) => Waker::Thread(waker),
            WokenBy::Interrupt => Waker::Interrupt,
            WokenBy::Running => match running() {
                Some(Some(waker)) => Waker::Thread(waker),
                // The idle thread wakes nobody of its own accord.
                Some(None) => Waker::Interrupt,
                None => Waker::Unknown,
            },
        }
    }
}

impl ThreadState {
    fn has_not_switched(&self) -> bool {
        self.stopped.is_none() && self.running_since_ns.is_none()
    }
}

impl CpuState {
    fn is_busy(&self) -> bool {
        matches!(
            (self.running, self.witnessed),
            (Some(Some(_)), _) | (None, Witnessed::Only(_))
        )
    }

    fn run_until(&self, cpu: u16, thread: ThreadId, end_ns: u64) -> Fact {
        Fact::CutRun(Run {
            thread,
            cpu: Some(cpu),
            start_ns: self.since_ns,
            end_ns,
        })
    }

    fn idle_until(&self, cpu: u16, end_ns: u64) -> Fact {
        Fact::Idle(IdleSpan {
            cpu,
            start_ns: self.since_ns,
            end_ns,
            state: self.idle_state,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, B, Script};

    /// Each fact that has a length, as (kind, start, end).
    fn spans(script: &Script) -> Vec<(&'static str, u64, u64)> {
        let span = |fact| match fact {
            Fact::Run(run) => Some(("run", run.start_ns, run.end_ns)),
            Fact::Wait(wait) => Some(("wait", wait.start_ns, wait.end_ns)),
            Fact::Preemption(pause) => Some(("preemption", pause.start_ns, pause.end_ns)),
            Fact::Idle(idle) => Some(("idle", idle.start_ns, idle.end_ns)),
            _ => None,
        };
        script.facts().into_iter().filter_map(span).collect()
    }

    fn last_start(script: &Script) -> Option<Fact> {
        let mut facts = script.facts().into_iter();
        facts.rfind(|fact| matches!(fact, Fact::Wakeup(_) | Fact::Resumption(_)))
    }

    #[test]
    fn a_sleep_is_a_run_an_idle_span_and_a_wait_that_ends_at_the_ready_event() {
        let script = Script::default()
            .wake(10, A)
            .sleep(30, A)
            .interrupt(70, A)
            .wake(75, A);
        assert_eq!(
            spans(&script),
            [
                ("idle", 10, 10),
                ("run", 10, 30),
                ("idle", 30, 75),
                ("wait", 30, 70)
            ]
        );
        let Some(Fact::Wakeup(start)) = last_start(&script) else {
            panic!("no wakeup")
        };
        assert_eq!(
            (start.waker(), start.wait_ns(), start.ready_ns()),
            (Waker::Interrupt, Some(40), Some(5))
        );
    }

    #[test]
    fn a_preempted_thread_resumes_and_is_not_woken() {
        let script = Script::default()
            .wake(0, A)
            .preempt(10, A, B)
            .hand_over(25, B, A);
        assert!(spans(&script).contains(&("preemption", 10, 25)));
        assert!(matches!(last_start(&script), Some(Fact::Resumption(start)) if start.thread == A));
    }

    #[test]
    fn nothing_is_paired_across_a_gap() {
        let script = Script::default()
            .wake(0, A)
            .sleep(10, A)
            .interrupt(20, A)
            .gap()
            .wake(30, A);
        let Some(Fact::Wakeup(start)) = last_start(&script) else {
            panic!("no wakeup")
        };
        assert_eq!((start.ready, start.stopped_ns), (None, None));
    }
}
