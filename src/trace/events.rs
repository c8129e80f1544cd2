//! The scheduler events that every source produces.

use serde::{Deserialize, Serialize};

use super::stacks::StackId;
use super::tasks::ThreadId;
use super::wait_reason::WaitReason;
use crate::trace::{HandlerKind, SampledEventId, SeenBy};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Event {
    /// From the start of the trace. It never goes back.
    pub time_ns: u64,
    /// `None` if the trace does not say.
    pub cpu: Option<u16>,
    pub kind: EventKind,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum EventKind {
    Switch(Switch),
    /// A thread became ready to run. The stack is its waker's.
    Ready {
        thread: ThreadId,
        source: WokenBy,
        stack: StackId,
    },
    /// The CPU entered the idle state with this index.
    IdleState(u32),
    /// The CPU left its idle state.
    IdleExit,
    /// The CPU's switch from idle, which comes next, ends a stay in the idle state with this index.
    LeftState(u32),
    /// The kernel handles an interrupt, a timer or deferred work, which `code` names.
    Handler {
        handling: HandlerKind,
        code: StackId,
        /// How long it took, if it is logged at its end; otherwise 0.
        duration_ns: u32,
    },
    /// A sample, which stands for `period` of its event.
    CpuSample {
        thread: ThreadId,
        stack: StackId,
        event: SampledEventId,
        period: u64,
        seen_by: Option<SeenBy>,
        /// How often the thread has been renamed so far.
        renames: u16,
    },
    /// A thread sets the timer that is to end its next wait.
    Timer {
        thread: ThreadId,
        length_ns: u64,
        /// How much later the kernel may let it run out.
        slack_ns: u32,
    },
    /// Android says where a thread that has just been woken was blocked, and whether on I/O.
    BlockedReason {
        thread: ThreadId,
        stack: StackId,
        is_io: bool,
    },
    /// Another event shows this thread, or else the idle thread, on a CPU that has had no switch yet.
    Running(Option<ThreadId>),
    /// The scheduler is being traced, and has nothing to tell.
    Quiet,
    /// The trace is known to be of all tasks, however few of its switches leave idle.
    AllTasks,
    /// A loss of events ends here, or begins.
    Gap,
}

impl EventKind {
    /// Whether it shows that the scheduler was being traced.
    pub fn is_scheduling(&self) -> bool {
        match self {
            Self::Switch(_)
            | Self::Ready { .. }
            | Self::IdleState(_)
            | Self::IdleExit
            | Self::LeftState(_)
            | Self::Quiet => true,
            Self::CpuSample { .. }
            | Self::Timer { .. }
            | Self::BlockedReason { .. }
            | Self::Handler { .. }
            | Self::AllTasks
            | Self::Running(_)
            | Self::Gap => false,
        }
    }
}

/// A CPU changes threads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub(crate) from: Option<ThreadId>,
    pub(crate) to: Option<ThreadId>,
    /// `from` stopped to wait, and was not preempted.
    pub(crate) from_waits: bool,
    /// The wait of the thread that stops cannot be interrupted, as one for a disk cannot.
    pub(crate) from_blocks: bool,
    /// Why it waits, which only Windows says.
    pub(crate) wait_reason: Option<WaitReason>,
    /// Linux logs where a thread stops.
    pub(crate) from_stack: StackId,
    /// Windows logs where a thread resumes.
    pub(crate) to_stack: StackId,
    /// The trace names only one of the threads, so `None` need not be the idle thread.
    pub(crate) is_partial: bool,
    /// `to` is a kernel thread that does the work of timer interrupts, as under PREEMPT_RT.
    pub(crate) to_runs_timers: bool,
}

impl Switch {
    /// One thread stops to wait, and another runs. `None` is the idle thread.
    pub fn new(from: Option<ThreadId>, to: Option<ThreadId>) -> Self {
        Self {
            from,
            to,
            from_waits: true,
            from_blocks: false,
            wait_reason: None,
            from_stack: StackId::default(),
            to_stack: StackId::default(),
            is_partial: false,
            to_runs_timers: false,
        }
    }

    /// Says that the thread that stops could have gone on.
    #[must_use]
    pub fn preempted(self) -> Self {
        Self {
            from_waits: false,
            ..self
        }
    }

    /// Says that the thread that stops is blocked, as by a disk, and not merely asleep.
    #[must_use]
    pub fn blocked(self) -> Self {
        Self {
            from_blocks: true,
            ..self
        }
    }

    /// Sets the stack at which the first thread stops.
    #[must_use]
    pub fn stopping_at(self, stack: StackId) -> Self {
        Self {
            from_stack: stack,
            ..self
        }
    }

    /// Sets the stack at which the second thread resumes.
    #[must_use]
    pub fn resuming_at(self, stack: StackId) -> Self {
        Self {
            to_stack: stack,
            ..self
        }
    }
}

/// What made a thread ready to run, as its event says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WokenBy {
    /// This thread.
    Thread(ThreadId),
    /// An interrupt, or on Windows a DPC.
    Interrupt,
    /// Whichever thread the switches say is on that CPU.
    Running,
}
