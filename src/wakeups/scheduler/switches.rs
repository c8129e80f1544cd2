//! The part of the scheduler's state machine that ends one thread's run and starts another's.

use super::facts::{Fact, MissedSwitch, Run, Start, Waker};
use super::pauses::{Stopped, has_run_out, preemption, wait};
use super::{CpuState, Scheduler};
use crate::trace::{StackId, Switch, ThreadId};

/// How a thread comes onto a CPU.
#[derive(Clone, Copy, Debug)]
struct Arrival<'a> {
    time_ns: u64,
    cpu: Option<u16>,
    switch: &'a Switch,
    is_from_idle: bool,
    /// How long the thread before it had that CPU.
    previous_run_ns: u64,
}

impl Scheduler {
    pub(super) fn switch(
        &mut self,
        time_ns: u64,
        cpu: Option<u16>,
        switch: &Switch,
        tell: &mut impl FnMut(&Fact),
    ) {
        let has_stack =
            switch.from_stack != StackId::default() || switch.to_stack != StackId::default();
        self.coverage.switches += 1;
        let leaves_idle = switch.from.is_none() && !switch.is_partial;
        self.coverage.from_idle += u64::from(leaves_idle);
        self.coverage.partial += u64::from(switch.is_partial);
        self.coverage.stacks += u64::from(has_stack);
        let is_from_idle = leaves_idle || self.passes_on_idle(switch, tell);
        let mut previous_run_ns = 0;
        if let Some(cpu) = cpu.filter(|_| !switch.is_partial) {
            previous_run_ns = time_ns.saturating_sub(self.cpu(cpu).since_ns);
            self.hand_over(time_ns, cpu, switch, tell);
            self.idling(cpu)
                .switch(time_ns, switch.from, switch.to, tell);
        }
        if let Some(thread) = switch.from {
            self.stop(time_ns, cpu, thread, switch, tell);
        }
        if let Some(thread) = switch.to {
            let arrival = Arrival {
                time_ns,
                cpu,
                switch,
                is_from_idle,
                previous_run_ns,
            };
            self.start(thread, arrival, tell);
        }
    }

    /// A thread that runs timers stands in for their interrupt. If it took the CPU out of idle and
    /// hands it to a thread that it woke, the idle wakeup is that thread's.
    fn passes_on_idle(&mut self, switch: &Switch, tell: &mut impl FnMut(&Fact)) -> bool {
        let Some(index) = self
            .withheld
            .iter()
            .position(|start| Some(start.thread) == switch.from)
        else {
            return false;
        };
        let mut start = self.withheld.swap_remove(index);
        let ready = switch.to.and_then(|next| self.threads.entry(next).ready);
        let woke_next = ready
            .is_some_and(|ready| ready.waker == Waker::Interrupt && ready.time_ns >= start.time_ns);
        if woke_next {
            start.is_from_idle = false;
            start.ends_all_idle = false;
            start.idle_state = None;
        }
        tell(&Fact::Wakeup(start));
        woke_next
    }

    fn hand_over(&mut self, time_ns: u64, cpu: u16, switch: &Switch, tell: &mut impl FnMut(&Fact)) {
        let before = *self.cpu(cpu);
        let after = CpuState {
            running: Some(switch.to),
            gaps: self.gaps,
            since_ns: time_ns,
            runs_timers: switch.to_runs_timers,
            has_idled: false,
            ..before
        };
        self.set_cpu(cpu, after);
        match switch.from {
            None => tell(&before.idle_until(cpu, time_ns)),
            Some(thread)
                if before.running.is_none()
                    && self.gaps == 0
                    && self.threads.entry(thread).running_since_ns.is_none() =>
            {
                tell(&before.run_until(cpu, thread, time_ns))
            }
            Some(_) => {}
        }
        if let Some(expected) = before.running.filter(|&expected| expected != switch.from) {
            if before.gaps == self.gaps {
                self.bridge(cpu, before, switch.from, time_ns, tell);
            } else {
                [expected, switch.from]
                    .into_iter()
                    .flatten()
                    .for_each(|thread| self.forget(Some(thread), tell));
            }
        }
    }

    /// Goes on where a CPU has `found` in place of the thread that its last switch brought.
    ///
    /// In a trace of all tasks that lost nothing, the kernel has kept back just the one switch between
    /// the two, which is restored. In any other, more may be missing.
    fn bridge(
        &mut self,
        cpu: u16,
        before: CpuState,
        found: Option<ThreadId>,
        time_ns: u64,
        tell: &mut impl FnMut(&Fact),
    ) {
        self.coverage.breaks += 1;
        let expected = before.running.flatten();
        let missed = |thread, earliest_ns, is_restored| {
            Fact::MissedSwitch(MissedSwitch {
                thread,
                earliest_ns,
                latest_ns: time_ns,
                is_restored,
            })
        };
        if let Some(thread) = expected {
            tell(&missed(thread, before.since_ns, false));
            self.forget(Some(thread), tell);
        }
        let Some(thread) = found else {
            return;
        };
        let state = *self.threads.entry(thread);
        let known_ns = [
            state.ready.map(|ready| ready.time_ns),
            state.stopped.map(|stopped| stopped.time_ns),
        ];
        let earliest_ns = known_ns
            .into_iter()
            .flatten()
            .fold(before.since_ns, u64::max);
        let is_restored = self.coverage.has_all_tasks && state.running_since_ns.is_none();
        tell(&missed(thread, earliest_ns, is_restored));
        if !is_restored {
            return self.forget(Some(thread), tell);
        }
        if expected.is_none() {
            tell(&before.idle_until(cpu, earliest_ns));
        }
        let arrival = Arrival {
            time_ns: earliest_ns,
            cpu: Some(cpu),
            switch: &Switch::new(expected, found),
            is_from_idle: expected.is_none(),
            previous_run_ns: earliest_ns - before.since_ns,
        };
        self.start(thread, arrival, tell);
    }

    fn stop(
        &mut self,
        time_ns: u64,
        cpu: Option<u16>,
        thread: ThreadId,
        switch: &Switch,
        tell: &mut impl FnMut(&Fact),
    ) {
        let state = self.threads.entry(thread);
        state.stopped = Some(Stopped {
            time_ns,
            stack: switch.from_stack,
            waits: switch.from_waits,
            blocks: switch.from_blocks,
            is_for_io: false,
            successor: switch.to,
            reason: switch.wait_reason,
        });
        if let Some(start_ns) = state.running_since_ns.take() {
            tell(&Fact::Run(Run {
                thread,
                cpu,
                start_ns,
                end_ns: time_ns,
            }));
        }
    }

    fn start(&mut self, thread: ThreadId, arrival: Arrival<'_>, tell: &mut impl FnMut(&Fact)) {
        let Arrival {
            time_ns,
            cpu,
            switch,
            is_from_idle,
            previous_run_ns,
        } = arrival;
        let state = self.threads.entry(thread);
        let stopped = state.stopped.take();
        // A wake can reach a thread that has not stopped yet. If it is preempted, that woke
        // nothing.
        let ready = state
            .ready
            .take()
            .filter(|_| stopped.is_none_or(|stopped| stopped.waits));
        state.running_since_ns = Some(time_ns);
        let timeout = ready.and_then(|ready| {
            state
                .timeout
                .take()
                .filter(|&timeout| has_run_out(timeout, ready))
        });
        if let Some(timeout) = timeout {
            tell(&Fact::Timeout(timeout));
        }
        let start = Start {
            time_ns,
            cpu,
            thread,
            stack: match stopped {
                Some(stopped) if switch.to_stack == StackId::default() => stopped.stack,
                _ => switch.to_stack,
            },
            is_from_idle,
            ends_all_idle: is_from_idle && self.busy_cpus <= 1,
            idle_state: cpu
                .filter(|_| is_from_idle)
                .and_then(|cpu| self.cpu(cpu).idle_state),
            ready,
            stopped_ns: stopped.map(|stopped| stopped.time_ns),
            wait_reason: stopped.and_then(|stopped| stopped.reason),
            previous: switch.from,
            previous_stack: switch.from_stack,
            previous_run_ns,
        };
        if let Some(stopped) = stopped {
            match stopped.waits {
                true => tell(&wait(stopped, &start, timeout.is_some())),
                false => tell(&preemption(stopped, &start)),
            }
        }
        let is_wakeup = ready.is_some() || stopped.map_or(is_from_idle, |stopped| stopped.waits);
        if !is_wakeup {
            tell(&Fact::Resumption(start));
        } else if switch.to_runs_timers && is_from_idle && self.withheld.len() < self.cpus.len() {
            self.withheld.push(start);
        } else {
            tell(&Fact::Wakeup(start));
        }
    }
}
