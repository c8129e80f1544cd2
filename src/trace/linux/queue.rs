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

#[derive(Clone, Copy, Default)]
struct CpuQueue {
    /// The number of its latest event, if a stack that comes now is that event's.
    latest: Option<u64>,
    /// The thread that its last switch brought, for the events that do not name theirs.
    running: Option<u32>,
    /// A sampler's stack that has come before its event.
    early_stack: Option<TracerEvent>,
    /// By kind of entry, the first instance that had one.
    instances: [Option<u16>; TracerEntry::KINDS],
}

#[inline(always)]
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
    #[inline(always)]
    pub fn push(&mut self, event: &TracerEvent) {
        let cpu = queue_of(&mut self.cpus, event.cpu);
        if let Some(kind) = event.kind
            && *cpu.instances[usize::from(kind)].get_or_insert(event.instance) != event.instance
        {
            cpu.latest = None;
            return;
        }
        if let TracerEntry::StackOf { .. } = event.entry {
            return self.offer_stack(*event);
        }
        cpu.latest = Some(self.released + self.events.len() as u64);
        let tid = self.follow(event);
        let cpu = &mut self.cpus[usize::from(event.cpu)];
        // It is changed where it stays, as copying a value that was just changed is slow.
        let held = self.events.push_mut(*event);
        held.tid = tid;
        if let Some(sample) = &cpu.early_stack
            && is_stack_of(sample, held)
        {
            held.stack = sample.stack;
            cpu.early_stack = None;
        }
    }

    /// Returns the thread that logged the event, and notes the one that runs after it. Each event
    /// comes here once and in order, by itself or through [`Self::push`].
    #[inline(always)]
    pub fn follow(&mut self, event: &TracerEvent) -> u32 {
        let cpus = &mut self.cpus;
        let tid = match event.tid {
            UNKNOWN_TID => queue_of(cpus, event.cpu).running.unwrap_or(UNKNOWN_TID),
            tid => tid,
        };
        match event.entry {
            TracerEntry::Switch { to, .. } => queue_of(cpus, event.cpu).running = Some(to.tid),
            TracerEntry::Lost => queue_of(cpus, event.cpu).running = None,
            _ => {}
        }
        tid
    }

    #[inline]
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
