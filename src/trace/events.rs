//! The scheduler events that every reader produces.

use super::{StackId, ThreadId};
use crate::timings;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    /// From the start of the trace. It never goes back.
    pub time_ns: u64,
    /// `None` if the trace does not say.
    pub cpu: Option<u16>,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EventKind {
    Switch(Switch),
    /// A thread became ready to run. The stack is its waker's.
    Ready {
        thread: ThreadId,
        source: Source,
        stack: StackId,
    },
    /// The CPU entered the idle state with this index.
    IdleState(u32),
    CpuSample {
        thread: ThreadId,
        stack: StackId,
    },
    /// Events were lost before this point.
    Gap,
}

/// A CPU changes threads. `None` is the idle thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Switch {
    pub from: Option<ThreadId>,
    pub to: Option<ThreadId>,
    /// `from` stopped to wait, and was not preempted.
    pub from_waits: bool,
    /// Linux logs where a thread stops.
    pub from_stack: StackId,
    /// Windows logs where a thread resumes.
    pub to_stack: StackId,
}

/// What logged a ready event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Thread(ThreadId),
    Interrupt,
    /// Whichever thread the switches say is on that CPU.
    Running,
}

pub(crate) trait Sink {
    fn events(&mut self, events: &[Event]);
}

/// Events go out in batches, which keeps the reader's and the sink's loops tight and lets the
/// sink be timed without a clock reading per event.
const BATCH: usize = 4096;

/// Passes events to a sink, and keeps the trace's clock.
pub(super) struct Emitter<'a> {
    sink: &'a mut dyn Sink,
    batch: Vec<Event>,
    now_ns: u64,
}

impl<'a> Emitter<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self { sink, batch: Vec::with_capacity(BATCH), now_ns: 0 }
    }

    /// The trace lasts at least until this time.
    pub fn advance_to(&mut self, time_ns: u64) {
        self.now_ns = self.now_ns.max(time_ns);
    }

    /// Emits an event at the latest time seen.
    pub fn emit(&mut self, cpu: Option<u16>, kind: EventKind) {
        self.batch.push(Event { time_ns: self.now_ns, cpu, kind });
        if self.batch.len() == BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let _phase = timings::phase("pair");
        self.sink.events(&self.batch);
        self.batch.clear();
    }

    pub fn finish(mut self) -> u64 {
        self.flush();
        self.now_ns
    }
}
