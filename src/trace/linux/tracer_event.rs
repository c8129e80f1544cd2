//! An event of the kernel's tracer as a small value, whichever file it came from.

use super::tracepoints::{CpuContext, PrevState, Tracepoint};
use crate::trace::{HandlerKind, SampledEventId, StackId};

/// For an event that does not say which thread logged it.
pub(crate) const UNKNOWN_TID: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TracerEvent {
    pub time_ns: u64,
    pub cpu: u16,
    /// Tells apart the tracer's instances, each of which may have logged the same event.
    pub instance: u16,
    pub context: CpuContext,
    /// The thread that was running.
    pub tid: u32,
    pub stack: StackId,
    pub entry: TracerEntry,
}

/// A thread as an event names it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TracedThread {
    pub tid: u32,
    /// From [`super::Tracer::name`]; 0 for none.
    pub name: u32,
}

impl TracedThread {
    /// The idle thread is in most switches, and its name is of no use.
    pub fn new(tid: u32, name: impl FnOnce() -> u32) -> Self {
        Self {
            tid,
            name: if tid == 0 { 0 } else { name() },
        }
    }
}

/// What an event says.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TracerEntry {
    /// `from` may have [`UNKNOWN_TID`].
    Switch {
        from: TracedThread,
        leaving: PrevState,
        to: TracedThread,
    },
    Ready {
        by: ReadyTracepoint,
        thread: TracedThread,
    },
    Idle(u32),
    Handler {
        handling: HandlerKind,
        code: StackId,
    },
    NewTask {
        thread: TracedThread,
        is_process: bool,
    },
    Sample {
        event: SampledEventId,
        period: u32,
    },
    /// A sampler's stack for the switch or the ready event that is logged just before or after.
    StackOf {
        is_switch: bool,
    },
    /// Where a thread that has just been woken was blocked. The event's stack is that one function.
    BlockedReason {
        tid: u32,
        is_io: bool,
    },
    /// The machine goes to sleep, or else is awake.
    Suspend {
        begins: bool,
    },
    /// A wakeup source becomes active. Its name is from [`super::Tracer::name`].
    WakeupSource(u32),
    /// Events are missing before or after this point.
    Lost,
    /// Another dump starts here, and nothing was recorded since the last event.
    NextDump,
}

/// The [`Tracepoint`]s that make a thread ready, in one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReadyTracepoint {
    Waking,
    Wakeup,
    WakeupNew,
}

impl ReadyTracepoint {
    /// `tracepoint` is one of those.
    pub fn of(tracepoint: Tracepoint) -> Self {
        match tracepoint {
            Tracepoint::Wakeup => Self::Wakeup,
            Tracepoint::WakeupNew => Self::WakeupNew,
            _ => Self::Waking,
        }
    }

    pub fn tracepoint(self) -> Tracepoint {
        match self {
            Self::Waking => Tracepoint::Waking,
            Self::Wakeup => Tracepoint::Wakeup,
            Self::WakeupNew => Tracepoint::WakeupNew,
        }
    }
}

impl TracerEntry {
    /// The kinds that [`Self::kind`] tells apart.
    pub(super) const KINDS: usize = 16;

    /// `tracepoint` is one of those that make a thread ready.
    pub fn ready(tracepoint: Tracepoint, thread: TracedThread) -> Self {
        Self::Ready {
            by: ReadyTracepoint::of(tracepoint),
            thread,
        }
    }

    /// From the fields of `task_newtask`.
    pub fn new_task(thread: TracedThread, clone_flags: u64) -> Self {
        const CLONE_THREAD: u64 = 0x1_0000;
        Self::NewTask {
            thread,
            is_process: clone_flags & CLONE_THREAD == 0,
        }
    }

    /// From the fields of `suspend_resume`.
    pub fn suspend_resume(action: &[u8], is_start: bool) -> Self {
        Self::Suspend {
            begins: is_start && super::is_suspending(action),
        }
    }

    /// A number for the tracepoint that it came from, if it came from one.
    pub(super) fn kind(self) -> Option<u8> {
        const FIRST_READY: u8 = 3;
        const FIRST_HANDLER: u8 = 6;
        match self {
            Self::Switch { .. } => Some(0),
            Self::Idle(_) => Some(1),
            Self::NewTask { .. } => Some(2),
            Self::Ready { by, .. } => Some(FIRST_READY + by as u8),
            Self::Handler { handling, .. } => Some(FIRST_HANDLER + handling as u8),
            Self::Sample { .. }
            | Self::StackOf { .. }
            | Self::BlockedReason { .. }
            | Self::Suspend { .. }
            | Self::WakeupSource(_)
            | Self::Lost
            | Self::NextDump => None,
        }
    }
}

impl TracerEvent {
    /// One without a stack, in the first instance, of which no more is known.
    pub fn new(time_ns: u64, cpu: u16, entry: TracerEntry) -> Self {
        Self {
            time_ns,
            cpu,
            instance: 0,
            context: CpuContext::Unknown,
            tid: UNKNOWN_TID,
            stack: StackId::default(),
            entry,
        }
    }
}
