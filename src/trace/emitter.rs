//! Carries events from a source to what counts them, which runs beside it on another thread.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use super::events::{Event, EventKind};
use crate::util::timings;

/// Events cross to the other thread in batches of this many, as waking it can cost as much as
/// counting a thousand.
const BATCH_EVENTS: usize = 16_384;
const QUEUED_BATCHES: usize = 2;

/// How far a trace has got.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    /// Since its start.
    pub now_ns: u64,
    /// The trace's start on the clock of a source that has its own.
    pub(super) origin_ns: Option<u64>,
}

/// Runs `produce`, and gives each batch of its events to `consume`.
pub(crate) fn stream<T>(
    clock: &mut Clock,
    mut consume: impl FnMut(&[Event]) + Send,
    produce: impl FnOnce(&mut Emitter) -> T,
) -> T {
    let (sender, receiver) = sync_channel::<Vec<Event>>(QUEUED_BATCHES);
    let (recycler, emptied) = channel();
    std::thread::scope(|scope| {
        let timed = move |mut batch: Vec<Event>| {
            let started = Instant::now();
            consume(&batch);
            batch.clear();
            // After the last batch, nobody takes them back.
            let _ = recycler.send(batch);
            started.elapsed()
        };
        let consumer = scope.spawn(|| receiver.into_iter().map(timed).sum::<Duration>());
        let mut out = Emitter {
            sender,
            emptied,
            batch: Vec::new(),
            clock: *clock,
        };
        let result = produce(&mut out);

        out.flush();
        *clock = out.clock;
        drop(out);
        let busy = consumer
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        timings::charge("pair", busy);
        result
    })
}

/// Passes events on, and keeps the trace's clock.
#[derive(Debug)]
pub(crate) struct Emitter {
    sender: SyncSender<Vec<Event>>,
    emptied: Receiver<Vec<Event>>,
    batch: Vec<Event>,
    pub(super) clock: Clock,
}

impl Emitter {
    /// The trace lasts at least until this time.
    pub(super) fn advance_to(&mut self, time_ns: u64) {
        self.clock.now_ns = self.clock.now_ns.max(time_ns);
    }

    /// Emits an event at the latest time seen.
    pub(super) fn emit(&mut self, cpu: Option<u16>, kind: EventKind) {
        self.batch.push(Event {
            time_ns: self.clock.now_ns,
            cpu,
            kind,
        });
        if self.batch.len() == BATCH_EVENTS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let emptied = self.emptied.try_recv();
        let next = emptied.unwrap_or_else(|_| Vec::with_capacity(self.batch.len()));
        let batch = std::mem::replace(&mut self.batch, next);
        // Sending fails only if the consumer has panicked, which joining it passes on.
        let _ = self.sender.send(batch);
    }
}
