//! The one state machine that turns a trace's events into facts.

mod switches;

use super::coverage::Coverage;
use super::facts::{CpuSample, Fact, IdleSpan, Ready, Run, Start, Waker};
use super::pauses::{Stopped, unended};
use super::per_thread::UntilGap;
use crate::trace::{Event, EventKind, ThreadId, WokenBy};
use crate::wakeups::Timeout;
use crate::wakeups::idling::Idling;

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
}

/// Follows the threads and CPUs of one trace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scheduler {
    threads: UntilGap<ThreadState>,
    cpus: Vec<CpuState>,
    /// By CPU.
    idling: Vec<Idling>,
    gaps: u64,
    coverage: Coverage,
    /// The starts from idle of the threads that are running timers. See [`Self::passes_on_idle`].
    withheld: Vec<Start>,
}

impl Scheduler {
    /// Tells the facts that these events end.
    ///
    /// The kinds of event are spread over three functions, the commonest first. One match of them
    /// all would jump through a table, which makes a long trace a tenth slower on some CPUs.
    pub fn add(&mut self, events: &[Event], mut tell: impl FnMut(&Fact)) {
        let tell = &mut tell;
        self.note_span(events);
        for event in events {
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
                _ => self.add_idling_event(event, tell),
            }
        }
    }

    #[inline(never)]
    fn add_idling_event(&mut self, event: &Event, tell: &mut impl FnMut(&Fact)) {
        let Event { time_ns, cpu, .. } = *event;
        match event.kind {
            EventKind::IdleState(state) => {
                if let Some(cpu) = cpu {
                    self.cpu(cpu).idle_state = Some(state);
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
            _ => self.add_other_event(event, tell),
        }
    }

    #[inline(never)]
    fn add_other_event(&mut self, event: &Event, tell: &mut impl FnMut(&Fact)) {
        let Event { time_ns, cpu, .. } = *event;
        match event.kind {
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
            } => {
                self.coverage.cpu_samples += 1;
                tell(&Fact::CpuSample(CpuSample {
                    time_ns,
                    thread,
                    stack,
                    event,
                    period,
                    seen_by,
                }));
            }
            EventKind::Gap => {
                self.gaps += 1;
                self.idling
                    .iter_mut()
                    .for_each(|idling| idling.forget(tell));
                self.forget(None, tell);
            }
            EventKind::Quiet => {}
            // These do not get here.
            EventKind::Switch(_)
            | EventKind::Ready { .. }
            | EventKind::IdleState(_)
            | EventKind::IdleExit
            | EventKind::Handler { .. } => {}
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

    #[inline]
    fn idling(&mut self, cpu: u16) -> &mut Idling {
        if self.idling.len() <= usize::from(cpu) {
            self.track_idling_up_to(cpu);
        }
        &mut self.idling[usize::from(cpu)]
    }

    #[cold]
    fn track_idling_up_to(&mut self, last_cpu: u16) {
        let new = self.idling.len() as u16..=last_cpu;
        self.idling.extend(new.map(Idling::new));
    }

    /// Ends the idle spans, runs, preemptions and blocks that last to the end of the trace.
    pub fn finish(self, length_ns: u64, tell: &mut impl FnMut(&Fact)) -> Coverage {
        self.withheld
            .iter()
            .for_each(|&start| tell(&Fact::Wakeup(start)));
        for (cpu, state) in (0..=u16::MAX).zip(&self.cpus) {
            match state.running {
                Some(None) => tell(&state.idle_until(cpu, self.coverage.last_ns)),
                Some(Some(thread)) if state.gaps == self.gaps && !self.coverage.is_filtered() => {
                    tell(&state.run_until(cpu, thread, self.coverage.last_ns))
                }
                Some(Some(_)) | None => {}
            }
        }
        for (thread, state) in self.threads.iter() {
            let stopped = state
                .stopped
                .filter(|_| !self.coverage.is_of_some_tasks() && !self.coverage.is_filtered());
            let end_ns = self.coverage.last_ns;
            stopped
                .and_then(|stopped| unended(thread, stopped, state.ready, end_ns))
                .inspect(&mut *tell);
        }
        self.idling
            .iter()
            .for_each(|idling| idling.finish(self.coverage.last_ns, tell));
        Coverage {
            length_ns,
            ..self.coverage
        }
    }

    #[inline]
    fn cpu(&mut self, cpu: u16) -> &mut CpuState {
        if self.cpus.len() <= usize::from(cpu) {
            self.add_cpus(cpu);
        }
        &mut self.cpus[usize::from(cpu)]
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

    #[inline]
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

impl CpuState {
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
    use crate::wakeups::script::{A, B, Script};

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
