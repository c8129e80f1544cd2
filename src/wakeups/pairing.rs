//! Pairs each context switch with the ready event that caused it, as the events stream by.

use std::ops::RangeInclusive;

use super::options::TraceOptions;
use super::paths::Cause;
use super::tally::{Moment, Pair, Tally, Waker};
use crate::trace::{Event, EventKind, Sink, Source, StackId, Switch, ThreadId, WaitReason};

/// A ready time from here up is a delay worth a finding.
pub(super) const LONG_READY_NS: u64 = 5_000_000;
/// Past this many distinct causes, new ones forget their interrupt's stack.
const MAX_CAUSES: usize = 1 << 18;

#[derive(Clone, Copy, Debug)]
struct Readied {
    time_ns: u64,
    waker: Waker,
    stack: StackId,
    /// What had set the waker running.
    cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug)]
struct Stopped {
    time_ns: u64,
    stack: StackId,
    waits: bool,
    reason: Option<WaitReason>,
}

/// The run that follows a counted wakeup.
#[derive(Clone, Copy, Debug)]
struct Run {
    start_ns: u64,
    pair: usize,
    moment: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct ThreadState {
    /// The number of gaps before this state. One from before the latest gap is void.
    gaps: u64,
    readied: Option<Readied>,
    stopped: Option<Stopped>,
    run: Option<Run>,
    cause: Option<Cause>,
    /// Its last wakeup was counted, and it has woken nobody since.
    is_unproductive: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct CpuState {
    /// The inner `None` is the idle thread.
    running: Option<Option<ThreadId>>,
    gaps: u64,
    since_ns: u64,
    idle_state: Option<u32>,
}

/// What a whole trace had, whatever the window, to explain an empty result.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Seen {
    pub switches: u64,
    pub from_idle: u64,
    /// Switches from a thread that was not the one last seen on that CPU.
    pub breaks: u64,
    pub ready_events: u64,
    pub stacks: u64,
    pub cpu_samples: u64,
}

pub(super) struct Pairer<'a> {
    tally: &'a mut Tally,
    window_ns: RangeInclusive<u64>,
    all_wakeups: bool,
    keeps_moments: bool,
    threads: Vec<ThreadState>,
    cpus: Vec<CpuState>,
    gaps: u64,
    seen: Seen,
}

impl Sink for Pairer<'_> {
    fn events(&mut self, events: &[Event]) {
        for &Event { time_ns, cpu, kind } in events {
            match kind {
                EventKind::Switch(switch) => self.switch(time_ns, cpu, switch),
                EventKind::Ready {
                    thread,
                    source,
                    stack,
                } => self.ready(time_ns, cpu, thread, source, stack),
                EventKind::IdleState(state) => cpu
                    .into_iter()
                    .for_each(|cpu| self.cpu(cpu).idle_state = Some(state)),
                EventKind::CpuSample { thread, stack } => self.cpu_sample(time_ns, thread, stack),
                EventKind::Gap => self.gaps += 1,
            }
        }
    }
}

impl<'a> Pairer<'a> {
    /// Adds one trace to the tally, after any that it holds.
    pub fn new(tally: &'a mut Tally, options: &TraceOptions) -> Self {
        let ns = |seconds: f64| (seconds * 1e9).round() as u64;
        Self {
            tally,
            window_ns: options.from_s.map_or(0, ns)..=options.to_s.map_or(u64::MAX, ns),
            all_wakeups: options.all_wakeups,
            keeps_moments: options.timeline,
            threads: Vec::new(),
            cpus: Vec::new(),
            gaps: 0,
            seen: Seen::default(),
        }
    }

    pub fn finish(mut self, length_ns: u64) -> Seen {
        for cpu in std::mem::take(&mut self.cpus) {
            if let Some(running) = cpu.running {
                self.charge_cpu_time(running.is_none(), cpu.since_ns, length_ns);
            }
        }
        self.tally.duration_ns = self
            .tally
            .duration_ns
            .saturating_add(self.within_window(0, length_ns));
        self.tally.bin(self.tally.duration_ns);
        self.seen
    }

    fn within_window(&self, start_ns: u64, end_ns: u64) -> u64 {
        end_ns
            .min(*self.window_ns.end())
            .saturating_sub(start_ns.max(*self.window_ns.start()))
    }

    /// Where a time lies in the tally, in which the windows of several traces follow each other.
    fn place_in_tally(&self, time_ns: u64) -> Option<u64> {
        self.window_ns.contains(&time_ns).then(|| {
            self.tally
                .duration_ns
                .saturating_add(time_ns - self.window_ns.start())
        })
    }

    fn charge_cpu_time(&mut self, is_idle: bool, start_ns: u64, end_ns: u64) {
        let time_ns = self.within_window(start_ns, end_ns);
        let sum = if is_idle {
            &mut self.tally.idle_ns
        } else {
            &mut self.tally.busy_ns
        };
        *sum = sum.saturating_add(time_ns);
    }

    fn thread(&mut self, thread: ThreadId) -> &mut ThreadState {
        if self.threads.len() <= thread.index() {
            self.threads
                .resize(thread.index() + 1, ThreadState::default());
        }
        let state = &mut self.threads[thread.index()];
        if state.gaps != self.gaps {
            *state = ThreadState {
                gaps: self.gaps,
                ..ThreadState::default()
            };
        }
        state
    }

    fn cpu(&mut self, cpu: u16) -> &mut CpuState {
        if self.cpus.len() <= cpu.into() {
            self.cpus.resize(usize::from(cpu) + 1, CpuState::default());
        }
        &mut self.cpus[usize::from(cpu)]
    }

    fn ready(
        &mut self,
        time_ns: u64,
        cpu: Option<u16>,
        thread: ThreadId,
        source: Source,
        stack: StackId,
    ) {
        self.seen.ready_events += 1;
        let gaps = self.gaps;
        let waker = match source {
            Source::Thread(waker) => Waker::Thread(waker),
            Source::Interrupt => Waker::Interrupt,
            Source::Running => {
                match cpu
                    .map(|cpu| *self.cpu(cpu))
                    .filter(|cpu| cpu.gaps == gaps)
                    .and_then(|cpu| cpu.running)
                {
                    Some(Some(waker)) => Waker::Thread(waker),
                    // The idle thread wakes nobody of its own accord.
                    Some(None) => Waker::Interrupt,
                    None => Waker::Unknown,
                }
            }
        };
        let mut cause = None;
        if let Waker::Thread(waker) = waker {
            let state = self.thread(waker);
            cause = state.cause;
            if std::mem::take(&mut state.is_unproductive) {
                self.tally.thread(waker).productive += 1;
            }
            cause = cause.or_else(|| {
                Some(Cause {
                    interrupt: None,
                    path: self.tally.paths.extend(None, waker),
                })
            });
        }
        self.thread(thread).readied = Some(Readied {
            time_ns,
            waker,
            stack,
            cause,
        });
    }

    fn switch(&mut self, time_ns: u64, cpu: Option<u16>, switch: Switch) {
        self.seen.switches += 1;
        self.seen.from_idle += u64::from(switch.from.is_none());
        self.seen.stacks += u64::from(
            switch.from_stack != StackId::default() || switch.to_stack != StackId::default(),
        );
        let mut idle_state = None;
        if let Some(cpu) = cpu {
            let gaps = self.gaps;
            let state = self.cpu(cpu);
            let before = *state;
            *state = CpuState {
                running: Some(switch.to),
                gaps,
                since_ns: time_ns,
                ..before
            };
            idle_state = before.idle_state;
            self.charge_cpu_time(switch.from.is_none(), before.since_ns, time_ns);
            if let Some(expected) = before.running.filter(|&expected| expected != switch.from) {
                // Switches are missing here, so what is known of these two threads is out of date.
                self.seen.breaks += 1;
                for thread in [expected, switch.from].into_iter().flatten() {
                    *self.thread(thread) = ThreadState {
                        gaps,
                        ..ThreadState::default()
                    };
                }
            }
        }
        if let Some(thread) = switch.from {
            self.stop(time_ns, thread, switch);
        }
        if let Some(thread) = switch.to {
            self.start(time_ns, thread, switch, idle_state);
        }
    }

    fn stop(&mut self, time_ns: u64, thread: ThreadId, switch: Switch) {
        let state = self.thread(thread);
        state.stopped = Some(Stopped {
            time_ns,
            stack: switch.from_stack,
            waits: switch.from_waits,
            reason: switch.wait_reason,
        });
        let Some(run) = state.run.take() else { return };
        let run_ns = time_ns - run.start_ns;
        self.tally.thread(thread).run.add(run_ns);
        let weights = &mut self.tally.wakeups.rows[run.pair].1;
        weights.run_ns = weights.run_ns.saturating_add(run_ns);
        if let Some(moment) = run.moment {
            self.tally.wakeup_moments[moment].run_ns = Some(run_ns);
        }
    }

    fn start(&mut self, time_ns: u64, thread: ThreadId, switch: Switch, idle_state: Option<u32>) {
        let state = self.thread(thread);
        let readied = state.readied.take();
        let stopped = state.stopped.take();
        let earlier_cause = state.cause;
        state.run = None;
        let from_idle = switch.from.is_none();
        let is_wakeup = readied.is_some() || stopped.map_or(from_idle, |stopped| stopped.waits);
        let waker = readied.map_or(Waker::Unknown, |readied| readied.waker);
        // A preempted thread is still at the work that it was woken for.
        let cause = earlier_cause
            .filter(|_| !is_wakeup)
            .unwrap_or_else(|| self.cause(thread, readied));
        let state = self.thread(thread);
        state.cause = Some(cause);
        state.is_unproductive &= !is_wakeup;

        let Some(tally_ns) = self.place_in_tally(time_ns) else {
            return;
        };
        let tally = self.tally.thread(thread);
        tally.switches += 1;
        *tally.switches_by_waker.entry(waker).or_default() += 1;
        if is_wakeup {
            // The ready event has the timer's rhythm; the switch adds the jitter of waiting for a CPU.
            let woken_ns = readied.map_or(time_ns, |readied| readied.time_ns);
            tally.intervals.add_wakeup(woken_ns);
            if waker == Waker::Interrupt {
                tally.interrupt_intervals.add_wakeup(woken_ns);
            }
        }
        if !(from_idle || (self.all_wakeups && is_wakeup)) {
            return;
        }
        if let Some(state) = idle_state.filter(|_| from_idle) {
            *tally.c_states.entry(state).or_default() += 1;
        }
        if let Some(reason) = stopped.and_then(|stopped| stopped.reason) {
            *tally.wait_reasons.entry(reason).or_default() += 1;
        }
        let stack = stopped
            .map(|stopped| stopped.stack)
            .filter(|_| switch.to_stack == StackId::default());
        let waker_stack = readied.map(|readied| readied.stack).unwrap_or_default();
        let pair = self.tally.wakeups.count(Pair {
            thread,
            stack: stack.unwrap_or(switch.to_stack),
            waker,
            waker_stack,
        });
        let wait_ns = readied
            .zip(stopped)
            .map(|(readied, stopped)| readied.time_ns.saturating_sub(stopped.time_ns));
        let ready_ns = readied.map(|readied| time_ns - readied.time_ns);
        let moment = self.count(
            Moment {
                time_ns: tally_ns,
                pair,
                wait_ns,
                ready_ns,
                run_ns: None,
            },
            cause,
        );
        let state = self.thread(thread);
        state.run = Some(Run {
            start_ns: time_ns,
            pair,
            moment,
        });
        state.is_unproductive = true;
    }

    fn cause(&mut self, thread: ThreadId, readied: Option<Readied>) -> Cause {
        let (interrupt, path) = match readied {
            Some(Readied {
                cause: Some(cause), ..
            }) => (cause.interrupt, Some(cause.path)),
            Some(Readied {
                waker: Waker::Interrupt,
                stack,
                ..
            }) => (Some(stack), None),
            _ => (None, None),
        };
        Cause {
            interrupt,
            path: self.tally.paths.extend(path, thread),
        }
    }

    /// Adds a wakeup to the sums by cause, pair and thread. Returns its place among the moments.
    fn count(&mut self, moment: Moment, mut cause: Cause) -> Option<usize> {
        if self.tally.causes.len() >= MAX_CAUSES && !self.tally.causes.contains_key(&cause) {
            cause.interrupt = cause.interrupt.map(|_| StackId::default());
        }
        *self.tally.causes.entry(cause).or_default() += 1;

        let (pair, weights) = &mut self.tally.wakeups.rows[moment.pair];
        weights.wait_ns = weights.wait_ns.saturating_add(moment.wait_ns.unwrap_or(0));
        weights.ready_ns = weights
            .ready_ns
            .saturating_add(moment.ready_ns.unwrap_or(0));
        let pair = *pair;
        let bin = self.tally.bin(moment.time_ns);
        let tally = self.tally.thread(pair.thread);
        tally.wakeups += 1;
        tally.by_interrupt += u64::from(pair.waker == Waker::Interrupt);
        tally.delayed += u64::from(moment.ready_ns >= Some(LONG_READY_NS));
        moment
            .wait_ns
            .into_iter()
            .for_each(|wait_ns| tally.wait.add(wait_ns));
        moment
            .ready_ns
            .into_iter()
            .for_each(|ready_ns| tally.ready.add(ready_ns));
        tally.timeline.resize(tally.timeline.len().max(bin + 1), 0);
        tally.timeline[bin] += 1;
        self.keeps_moments.then(|| {
            self.tally.wakeup_moments.push(moment);
            self.tally.wakeup_moments.len() - 1
        })
    }

    fn cpu_sample(&mut self, time_ns: u64, thread: ThreadId, stack: StackId) {
        self.seen.cpu_samples += 1;
        let Some(time_ns) = self.place_in_tally(time_ns) else {
            return;
        };
        let pair = self.tally.cpu_samples.count(Pair {
            thread,
            stack,
            waker: Waker::Unknown,
            waker_stack: StackId::default(),
        });
        if self.keeps_moments {
            self.tally.cpu_moments.push(Moment {
                time_ns,
                pair,
                wait_ns: None,
                ready_ns: None,
                run_ns: None,
            });
        }
    }
}
