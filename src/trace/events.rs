//! The scheduler events that every reader produces.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::{StackId, ThreadId, WaitReason};
use crate::messages::Result;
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
    /// Why it waits, which only Windows says.
    pub wait_reason: Option<WaitReason>,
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

pub(crate) trait Sink: Send {
    fn events(&mut self, events: &[Event]);
}

/// Events cross to the sink's thread in batches of this many.
const BATCH: usize = 4096;

/// Runs a reader, with the sink beside it on another thread. Returns the trace's length in nanoseconds.
pub(super) fn stream(
    sink: &mut dyn Sink,
    read: impl FnOnce(&mut Emitter) -> Result<()>,
) -> Result<u64> {
    let (sender, receiver) = sync_channel::<Vec<Event>>(4);
    std::thread::scope(|scope| {
        let consume = move |batch: Vec<Event>| {
            let started = Instant::now();
            sink.events(&batch);
            started.elapsed()
        };
        let busy = scope.spawn(|| receiver.into_iter().map(consume).sum::<Duration>());
        let mut out = Emitter {
            sender,
            batch: Vec::with_capacity(BATCH),
            now_ns: 0,
        };
        let length_ns = read(&mut out).map(|()| out.now_ns);
        out.flush();
        drop(out);
        timings::charge(
            "pair",
            busy.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        );
        length_ns
    })
}

/// Passes events on, and keeps the trace's clock.
pub(super) struct Emitter {
    sender: SyncSender<Vec<Event>>,
    batch: Vec<Event>,
    now_ns: u64,
}

impl Emitter {
    /// The trace lasts at least until this time.
    pub fn advance_to(&mut self, time_ns: u64) {
        self.now_ns = self.now_ns.max(time_ns);
    }

    /// Emits an event at the latest time seen.
    pub fn emit(&mut self, cpu: Option<u16>, kind: EventKind) {
        self.batch.push(Event {
            time_ns: self.now_ns,
            cpu,
            kind,
        });
        if self.batch.len() == BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        // Sending fails only if the sink has panicked, which joining it passes on.
        let _ = self.sender.send(std::mem::replace(
            &mut self.batch,
            Vec::with_capacity(BATCH),
        ));
    }
}
