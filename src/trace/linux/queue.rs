//! Holds the tracer's events back until their stacks have come, and drops the events that a second
//! instance has logged too.

use std::vec::Drain;

use super::tracer_event::{TracerEntry, TracerEvent, UNKNOWN_TID};
use crate::trace::StackId;

/// A stack follows its event at once on that CPU, but other CPUs' events can come between. At
/// least so many are held.
const HELD_EVENTS: usize = 512;
/// Events leave so many at a time.
const RELEASED_EVENTS: usize = 2048;
/// A sampler and the tracer see one tracepoint within this time.
const SAME_EVENT_NS: u64 = 200_000;
/// Two instances log one event within this time. After it, another may take over from the first.
const REPEATED_EVENT_NS: u64 = 1_000_000;

#[derive(Clone, Copy, Default)]
struct CpuQueue {
    /// The number of its latest event, if a stack that comes now is that event's.
    latest: Option<u64>,
    /// The thread that its last switch brought, for the events that do not name theirs.
    running: Option<u32>,
    /// A sampler's stack that has come before its event.
    early_stack: Option<TracerEvent>,
    /// By kind of entry, the instance and the time of the last that was kept.
    instances: [Option<(u16, u64)>; TracerEntry::KINDS],
}

fn queue_of(cpus: &mut Vec<CpuQueue>, cpu: u16) -> &mut CpuQueue {
    if cpus.len() <= usize::from(cpu) {
        cpus.resize(usize::from(cpu) + 1, CpuQueue::default());
    }
    &mut cpus[usize::from(cpu)]
}

#[derive(Default)]
pub(super) struct EventQueue {
    events: Vec<TracerEvent>,
    /// How many have left.
    released: u64,
    cpus: Vec<CpuQueue>,
}

impl EventQueue {
    pub fn push(&mut self, event: &TracerEvent) {
        let cpu = queue_of(&mut self.cpus, event.cpu);
        if let Some(kind) = event.entry.kind() {
            let kept = &mut cpu.instances[usize::from(kind)];
            let is_repeated = |(instance, time_ns): (u16, u64)| {
                instance != event.instance && event.time_ns.abs_diff(time_ns) <= REPEATED_EVENT_NS
            };
            if kept.is_some_and(is_repeated) {
                cpu.latest = None;
                return;
            }
            *kept = Some((event.instance, event.time_ns));
        }
        if let TracerEntry::StackOf { .. } = event.entry {
            return self.offer_stack(*event);
        }
        cpu.latest = Some(self.released + self.events.len() as u64);
        let held = self.events.push_mut(*event);
        if held.tid == UNKNOWN_TID {
            held.tid = cpu.running.unwrap_or(UNKNOWN_TID);
        }
        match event.entry {
            TracerEntry::Switch { to, .. } => cpu.running = Some(to.tid),
            TracerEntry::Lost | TracerEntry::NextDump => cpu.running = None,
            _ => {}
        }
        if let Some(sample) = &cpu.early_stack
            && is_stack_of(sample, held)
        {
            held.stack = sample.stack;
            cpu.early_stack = None;
        }
    }

    pub fn is_full(&self) -> bool {
        self.events.len() == HELD_EVENTS + RELEASED_EVENTS
    }

    /// Gives out the events whose stacks can no longer come, or at the end all.
    pub fn release(&mut self, is_end: bool) -> Drain<'_, TracerEvent> {
        let count = if is_end {
            self.events.len()
        } else {
            RELEASED_EVENTS
        };
        self.released += count as u64;
        self.events.drain(..count)
    }

    /// Notes that a CPU has logged an event that is not read.
    pub fn pass_over(&mut self, cpu: u16) {
        if let Some(cpu) = self.cpus.get_mut(usize::from(cpu)) {
            cpu.latest = None;
        }
    }

    /// The event that a stack on this CPU belongs to.
    pub fn latest(&mut self, cpu: u16) -> Option<&mut TracerEvent> {
        let number = self.cpus.get(usize::from(cpu))?.latest?;
        self.events
            .get_mut(number.checked_sub(self.released)? as usize)
    }

    fn offer_stack(&mut self, sample: TracerEvent) {
        match self.latest(sample.cpu) {
            Some(event) if is_stack_of(&sample, event) => event.stack = sample.stack,
            _ => self.cpus[usize::from(sample.cpu)].early_stack = Some(sample),
        }
    }
}

fn is_stack_of(sample: &TracerEvent, event: &TracerEvent) -> bool {
    let is_same_tracepoint = matches!(
        (sample.entry, event.entry),
        (
            TracerEntry::StackOf { is_switch: true },
            TracerEntry::Switch { .. }
        ) | (
            TracerEntry::StackOf { is_switch: false },
            TracerEntry::Ready { .. }
        )
    );
    is_same_tracepoint
        && event.stack == StackId::default()
        && sample.tid == event.tid
        && sample.time_ns.abs_diff(event.time_ns) <= SAME_EVENT_NS
}
