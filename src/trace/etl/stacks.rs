//! Holds events back until their stacks, which Windows logs later and in halves, have arrived.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::records::{EtlRecord, hook};
use crate::trace::EventKind;
use crate::trace::bytes::Fields;
use crate::trace::raw_stacks::{RawStack, RawStacks, StackHalf};

/// How many events are held. A kernel half comes within microseconds of its event. A user half
/// that comes later than this is delivered through a promise.
const HELD_EVENTS: usize = 1 << 14;

/// A stack record has the time of its event, these ids, and then its frames or its key.
const PID_AT: usize = 8;
const TID_AT: usize = 12;
const FRAMES_AT: usize = 16;

/// An event that may yet get a stack.
#[derive(Clone, Copy, Debug)]
pub(super) struct HeldEvent {
    pub ticks: u64,
    pub cpu: u16,
    pub kind: EventKind,
    /// The thread whose stack it would get, if the event says.
    pub tid: Option<u32>,
    pub stack: RawStack,
    /// A CPU sample's own address, which stands in if the trace has no stacks of samples.
    pub address: Option<u64>,
}

/// A thread's kernel halves that wait for it to return to user mode.
#[derive(Default)]
struct AwaitedStack {
    /// The numbers of those still held, oldest first.
    events: VecDeque<u64>,
    /// The user half of those already let go, and the time of the latest of them.
    promise: Option<(StackHalf, u64)>,
}

pub(super) struct StackMatcher {
    pub raw: RawStacks,
    held: VecDeque<HeldEvent>,
    /// How many events were let go, and so the number of the first one held.
    released: u64,
    waiting: HashMap<u32, AwaitedStack>,
    /// Stack keys in use whose definition is still to come, by (is kernel, key).
    keys: HashMap<(bool, u64), StackHalf>,
    addresses: Vec<u64>,
}

/// The event that a stack record describes.
#[derive(Clone, Copy)]
pub(super) struct StackOwner {
    ticks: u64,
    cpu: u16,
    pub pid: u32,
    pub tid: u32,
}

impl StackMatcher {
    pub fn new(raw: RawStacks) -> Self {
        Self {
            raw,
            held: VecDeque::with_capacity(HELD_EVENTS),
            released: 0,
            waiting: HashMap::default(),
            keys: HashMap::default(),
            addresses: Vec::new(),
        }
    }

    /// Holds an event, and lets the oldest go if there are enough.
    pub fn hold(&mut self, event: HeldEvent) -> Option<HeldEvent> {
        let oldest = if self.held.len() == HELD_EVENTS {
            self.release()
        } else {
            None
        };
        self.held.push_back(event);
        oldest
    }

    pub fn release(&mut self) -> Option<HeldEvent> {
        let mut event = self.held.pop_front()?;
        if !event.stack.kernel.is_empty()
            && event.stack.user.is_empty()
            && let Some(waiting) = event.tid.and_then(|tid| self.waiting.get_mut(&tid))
            && waiting
                .events
                .pop_front_if(|number| *number == self.released)
                .is_some()
        {
            event.stack.user = waiting
                .promise
                .map_or_else(|| self.raw.promise(), |(promise, _)| promise);
            waiting.promise = Some((event.stack.user, event.ticks));
        }
        self.released += 1;
        Some(event)
    }

    /// Reads a StackWalk or a reference to a stack key. Returns the event that got its first
    /// half from it, for the caller to note its address space.
    pub fn attach(
        &mut self,
        hook: u16,
        record: &EtlRecord<'_>,
        cpu: u16,
    ) -> Option<(StackOwner, &mut HeldEvent)> {
        let payload = record.payload;
        let subject = StackOwner {
            ticks: payload.u64_at(0)?,
            cpu,
            pid: payload.u32_at(PID_AT)?,
            tid: payload.u32_at(TID_AT)?,
        };
        let (kernel, user) = if hook == hook::STACK_WALK {
            self.read_addresses(record, FRAMES_AT);
            let split = self
                .addresses
                .iter()
                .take_while(|&&address| record.is_kernel_address(address))
                .count();
            (
                self.raw.half(&self.addresses[..split]),
                self.raw.half(&self.addresses[split..]),
            )
        } else {
            let is_kernel = hook == hook::STACK_KEY_KERNEL;
            let half = *self
                .keys
                .entry((is_kernel, record.pointer_at(FRAMES_AT)?))
                .or_insert_with(|| self.raw.promise());
            if is_kernel {
                (half, StackHalf::default())
            } else {
                (StackHalf::default(), half)
            }
        };
        if kernel.is_empty() && !user.is_empty() && self.complete_waiting(subject, user) {
            return None;
        }
        let index = self.find(subject)?;
        if user.is_empty() && subject.tid != 0 {
            self.waiting
                .entry(subject.tid)
                .or_default()
                .events
                .push_back(self.released + index as u64);
        }
        let event = &mut self.held[index];
        event.stack.kernel = kernel;
        event.stack.user = user;
        event.tid = Some(subject.tid);
        Some((subject, event))
    }

    /// Reads a key's definition, which serves the references since its last one.
    pub fn define(&mut self, record: &EtlRecord<'_>) -> Option<()> {
        self.read_addresses(record, record.pointer);
        let is_kernel = record.is_kernel_address(*self.addresses.last()?);
        let promise = self.keys.remove(&(is_kernel, record.pointer_at(0)?))?;
        let half = self.raw.half(&self.addresses);
        self.raw.fulfil(promise, half);
        Some(())
    }

    fn read_addresses(&mut self, record: &EtlRecord<'_>, offset: usize) {
        let bytes = record.payload.get(offset..).unwrap_or_default();
        self.addresses.clear();
        match record.pointer {
            8 => self.addresses.extend(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&word| u64::from_le_bytes(word)),
            ),
            _ => self.addresses.extend(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&word| u64::from(u32::from_le_bytes(word))),
            ),
        }
    }

    /// One user half serves the event that it names and the thread's later kernel halves.
    /// Returns whether the event that it names was among those waiting.
    fn complete_waiting(&mut self, subject: StackOwner, user: StackHalf) -> bool {
        let Some(waiting) = self.waiting.get_mut(&subject.tid) else {
            return false;
        };
        let mut was_named = false;
        if let Some((promise, _)) = waiting
            .promise
            .take()
            .filter(|&(_, latest)| latest >= subject.ticks)
        {
            self.raw.fulfil(promise, user);
        }
        for number in waiting.events.drain(..) {
            let event = number
                .checked_sub(self.released)
                .and_then(|index| self.held.get_mut(index as usize));
            if let Some(event) = event.filter(|event| event.ticks >= subject.ticks) {
                event.stack.user = user;
                was_named |= event.ticks == subject.ticks;
            }
        }
        was_named
    }

    /// The place of the stackless event that fits best, the latest among equals. Equal times
    /// are not enough: events on different CPUs often share one.
    fn find(&self, subject: StackOwner) -> Option<usize> {
        /// More events than this never share a tick; the bound keeps a made-up file from being
        /// slow.
        const MAX_PER_TICK: usize = 1024;
        /// A stack's event is nearly always among so many of the latest.
        const LATEST: usize = 32;
        let is_in_time = |event: &HeldEvent| event.ticks <= subject.ticks;
        let end = match self.held.iter().rev().take(LATEST).position(is_in_time) {
            Some(later) => self.held.len() - later,
            None => self.held.partition_point(is_in_time),
        };
        let mut best = None;
        for index in (0..end)
            .rev()
            .take(MAX_PER_TICK)
            .take_while(|&index| self.held[index].ticks == subject.ticks)
        {
            let event = &self.held[index];
            let takes_stack = !matches!(
                event.kind,
                EventKind::Gap | EventKind::LeftState(_) | EventKind::Handler { .. }
            );
            let rank = match (event.cpu == subject.cpu, event.tid) {
                _ if !takes_stack
                    || !event.stack.kernel.is_empty()
                    || !event.stack.user.is_empty() =>
                {
                    continue;
                }
                (true, Some(tid)) if tid == subject.tid => return Some(index),
                (true, None) => 2,
                (false, Some(tid)) if tid == subject.tid && tid != 0 => 3,
                _ => continue,
            };
            if best.is_none_or(|(best_rank, _)| rank < best_rank) {
                best = Some((rank, index));
            }
        }
        best.map(|(_, index)| index)
    }
}
