//! The second pass over a Perfetto trace: decodes its runs of packets, and sorts their events.

use std::sync::mpsc::SyncSender;

use super::bundle::BundleDecoder;
use super::index::{PacketIndex, PacketRun};
use super::numbers::TracerNumbers;
use super::packets::{PacketFields, PacketStore};
use super::samples::SampleDecoder;
use crate::messages::Result;
use crate::trace::linux::TracerEvent;
use crate::wire::Wire;

/// Events wait to be sorted until there are at least so many new ones.
const LEAST_SORTED: usize = 1024;
/// They cross to the other thread in batches of at least so many.
const LEAST_SENT: usize = 8192;

pub(super) struct RunDecoder<'a, 't> {
    index: &'a PacketIndex,
    numbers: TracerNumbers<'a, 't>,
    bundles: BundleDecoder,
    samples: SampleDecoder,
    /// Those that are not sent yet.
    events: Vec<TracerEvent>,
    unreadable: u64,
}

impl<'a, 't> RunDecoder<'a, 't> {
    pub fn new(index: &'a PacketIndex, numbers: TracerNumbers<'a, 't>) -> Self {
        Self {
            index,
            numbers,
            bundles: BundleDecoder::default(),
            samples: SampleDecoder::default(),
            events: Vec::new(),
            unreadable: 0,
        }
    }

    /// Sends all events in time order. Returns how many packets have turned out to be damaged.
    pub fn send_sorted(
        mut self,
        store: &PacketStore<'_>,
        sender: &SyncSender<Vec<TracerEvent>>,
    ) -> Result<u64> {
        let mut sorted = 0;
        let mut left_over = 0;
        let mut bytes = Vec::new();
        for (number, run) in self.index.runs.iter().enumerate() {
            store.read(&run.place, &mut bytes)?;
            self.decode_run(run, &bytes);
            let settled_ns = self.index.runs.get(number + 1).map(|next| next.first_ns);
            let waiting = &mut self.events[sorted..];
            // Events that never settle must not be sorted again for each run.
            if settled_ns.is_none() || waiting.len() - left_over >= left_over.max(LEAST_SORTED) {
                sorted += sort_until(waiting, settled_ns);
                left_over = self.events.len() - sorted;
            }
            if settled_ns.is_none() || sorted >= LEAST_SENT.max(left_over) {
                // Sending fails only if the receiver has panicked.
                if sender.send(self.take_first(sorted)).is_err() {
                    break;
                }
                sorted = 0;
            }
        }
        Ok(self.unreadable)
    }

    fn decode_run(&mut self, run: &PacketRun, bytes: &[u8]) {
        let first = self.events.len();
        for (_, packet) in Wire(bytes).fields().flatten() {
            let follows_loss = run.follows_loss && self.events.len() == first;
            let decoded = self.decode_packet(packet.bytes(), run.context, follows_loss);
            self.unreadable += u64::from(decoded.is_none());
        }
        if run.to_boot_clock_ns != 0 {
            for event in &mut self.events[first..] {
                event.time_ns = event.time_ns.saturating_add_signed(run.to_boot_clock_ns);
            }
        }
    }

    /// `None` if it is damaged.
    fn decode_packet(&mut self, bytes: &[u8], context: usize, follows_loss: bool) -> Option<()> {
        let packet = PacketFields::parse(bytes).ok()?;
        let numbers = &mut self.numbers;
        let events = &mut self.events;
        let Some(bundle) = packet.bundle else {
            return self
                .samples
                .decode(&packet, context, self.index, numbers, events);
        };
        let context = &self.index.contexts[context];
        self.bundles
            .decode(bundle, follows_loss, context, numbers, events)
            .ok()
    }

    fn take_first(&mut self, count: usize) -> Vec<TracerEvent> {
        let mut later = Vec::with_capacity(self.events.len());
        later.extend(self.events.drain(count..));
        std::mem::replace(&mut self.events, later)
    }
}

/// Sorts them, and returns how many come before this time, or else all.
fn sort_until(events: &mut [TracerEvent], end_ns: Option<u64>) -> usize {
    events.sort_by_key(|event| event.time_ns);
    events.partition_point(|event| end_ns.is_none_or(|end_ns| event.time_ns < end_ns))
}
