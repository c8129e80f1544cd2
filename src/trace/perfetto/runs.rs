//! The second pass over a Perfetto trace: decodes its runs of packets, and sorts their events.

use super::bundle::{BundleDecoder, BundleOutline};
use super::event::EventDecoder;
use super::index::{PacketIndex, PacketRun};
use super::packets::{PacketFields, PacketStore};
use super::samples::SampleDecoder;
use crate::messages::Result;
use crate::trace::linux::{Tracer, TracerEntry, TracerEvent};
use crate::util::protobuf::Wire;

/// Events wait to be sorted until there are at least so many new ones.
const MIN_SORTED: usize = 1024;

pub(super) struct RunDecoder<'a, 't> {
    index: &'a PacketIndex,
    decoder: EventDecoder<'a, 't>,
    bundles: BundleDecoder,
    samples: SampleDecoder,
    /// Those that are not with the tracer yet.
    events: Vec<TracerEvent>,
    unreadable: u64,
}

impl<'a, 't> RunDecoder<'a, 't> {
    pub fn new(index: &'a PacketIndex, tracer: &'a mut Tracer<'t>) -> Self {
        Self {
            index,
            decoder: EventDecoder::new(tracer, &index.interned),
            bundles: BundleDecoder::default(),
            samples: SampleDecoder::default(),
            events: Vec::new(),
            unreadable: 0,
        }
    }

    /// Gives the tracer all events in time order. Returns how many packets have turned out to be
    /// damaged.
    pub fn add_events(mut self, store: &PacketStore<'_>) -> Result<u64> {
        let mut left_over = 0;
        let mut bytes = Vec::new();
        for (number, run) in self.index.runs.iter().enumerate() {
            store.read(&run.location, &mut bytes)?;
            self.decode_run(run, &bytes);
            let settled_ns = self.index.runs.get(number + 1).map(|next| next.first_ns);
            let new = self.events.len() - left_over;
            // Events that never settle must not be sorted again for each run.
            if settled_ns.is_none() || new >= left_over.max(MIN_SORTED) {
                self.hand_over(settled_ns);
                left_over = self.events.len();
            }
        }
        Ok(self.unreadable)
    }

    /// Gives the tracer the events before this time, or else all.
    fn hand_over(&mut self, end_ns: Option<u64>) {
        let count = sort_until(&mut self.events, end_ns);
        let start_ns = self.index.session.start_ns();
        for event in self
            .events
            .drain(..count)
            .filter(|event| event.time_ns >= start_ns)
        {
            self.decoder.tracer.add(&event);
        }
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
        let decoder = &mut self.decoder;
        let events = &mut self.events;
        let Some(bundle) = packet.bundle else {
            return self
                .samples
                .decode(&packet, context, self.index, decoder.tracer.trace, events);
        };
        let context = &self.index.contexts[context];
        let first = events.len();
        self.bundles
            .decode(bundle, follows_loss, context, decoder, events)
            .ok()?;
        if precedes_loss(bundle, self.index)
            && let Some(last) = events[first..].iter().max_by_key(|event| event.time_ns)
        {
            events.push(TracerEvent::new(last.time_ns, last.cpu, TracerEntry::Lost));
        }
        Some(())
    }
}

/// Whether a loss begins at a bundle's end. Other CPUs go on meanwhile, and a wait that ends on one
/// of those may have been broken on this one.
fn precedes_loss(bundle: &[u8], index: &PacketIndex) -> bool {
    let is_listed = |outline: BundleOutline| {
        let key = [outline.cpu, outline.first_time.unwrap_or(0)];
        index.bundles_before_losses.contains(&key)
    };
    !index.bundles_before_losses.is_empty() && BundleOutline::parse(bundle).is_ok_and(is_listed)
}

/// Sorts them, and returns how many come before this time, or else all.
fn sort_until(events: &mut [TracerEvent], end_ns: Option<u64>) -> usize {
    events.sort_by_key(|event| event.time_ns);
    events.partition_point(|event| end_ns.is_none_or(|end_ns| event.time_ns < end_ns))
}
