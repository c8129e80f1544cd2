//! What the scheduler did, as every analysis sees it.

use crate::trace::{ExitKind, SampledEventId, SeenBy, StackId, ThreadId, WaitReason};

/// One thing that the scheduler did. Facts come in the order in which they end.
///
/// Times are nanoseconds from the start of the trace. A run or a pause whose start is not in the
/// trace, or that has a gap in it, is not told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fact {
    /// A thread was made ready to run.
    Ready(Ready),
    /// A thread that had been waiting got a CPU.
    Wakeup(Start),
    /// A thread that had been preempted got a CPU again.
    Resumption(Start),
    /// A thread ran, from its switch-in to its switch-out.
    Run(Run),
    /// A thread waited, from its switch-out until it was made ready.
    Wait(Pause),
    /// A thread that could have run was off the CPU.
    Preemption(Pause),
    /// A CPU had nothing to do.
    Idle(IdleSpan),
    /// A sampler found a thread running.
    CpuSample(CpuSample),
    /// Events are missing, so what is known of this thread, or else of all, is out of date.
    Gap(Option<ThreadId>),
    /// A wait lasted until its timeout.
    Timeout(Timeout),
    /// A CPU left idle, whether or not a thread then ran.
    IdleExit(IdleExit),
    /// A CPU was in one of its idle states.
    IdleStay(IdleStay),
    /// The part of a run that is in the trace, if the run began before it or outlasts it.
    CutRun(Run),
    /// A thread is still asleep when the trace ends.
    OpenSleep(Pause),
    /// A thread has been woken, and still has no CPU when the trace ends.
    OpenReady(Pause),
    /// A switch to or from a thread is not in the trace.
    MissedSwitch(MissedSwitch),
}

/// The next switch on a CPU shows that one before it is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissedSwitch {
    /// The thread that started or stopped unseen.
    pub thread: ThreadId,
    /// The earliest time at which it can have done so.
    pub earliest_ns: u64,
    /// The latest.
    pub latest_ns: u64,
    /// The thread started, and that has been told as if it did so at the earliest time.
    pub is_restored: bool,
}

/// What made a thread ready to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Waker {
    /// The trace does not say.
    #[default]
    Unknown,
    /// An interrupt, or on Windows a DPC. The thread that it interrupted is not to blame.
    Interrupt,
    /// This thread.
    Thread(ThreadId),
}

impl Waker {
    /// The waker, if it is a thread.
    pub(crate) fn thread(self) -> Option<ThreadId> {
        match self {
            Self::Thread(thread) => Some(thread),
            Self::Interrupt | Self::Unknown => None,
        }
    }
}

/// A thread is made ready to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ready {
    /// When.
    pub time_ns: u64,
    /// The thread that is woken.
    pub thread: ThreadId,
    /// What wakes it.
    pub waker: Waker,
    /// The waker's stack.
    pub waker_stack: StackId,
}

/// A thread starts to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Start {
    /// When.
    pub time_ns: u64,
    /// Where, if the trace says.
    pub cpu: Option<u16>,
    /// The thread.
    pub thread: ThreadId,
    /// Where it had stopped.
    pub stack: StackId,
    /// The CPU was idle until now.
    pub is_from_idle: bool,
    /// Every CPU was, so the whole chip could sleep.
    pub ends_all_idle: bool,
    /// The idle state that the CPU leaves.
    pub idle_state: Option<u32>,
    /// The latest time that the thread was made ready since it last started.
    pub ready: Option<Ready>,
    /// When it had stopped.
    pub stopped_ns: Option<u64>,
    /// Why it had been waiting.
    pub wait_reason: Option<WaitReason>,
    /// The thread that had the CPU until now.
    pub previous: Option<ThreadId>,
    /// Where that one stops.
    pub previous_stack: StackId,
    /// How long that one had run.
    pub previous_run_ns: u64,
}

impl Start {
    /// What made the thread ready.
    pub fn waker(&self) -> Waker {
        self.ready.map_or(Waker::Unknown, |ready| ready.waker)
    }

    /// From its switch-out until it was made ready, and 0 if that came first.
    pub fn wait_ns(&self) -> Option<u64> {
        Some(self.ready?.time_ns.saturating_sub(self.stopped_ns?))
    }

    /// When it was made ready, or else now. That has a timer's rhythm, without the jitter of
    /// getting a CPU.
    pub(crate) fn woken_ns(&self) -> u64 {
        self.ready.map_or(self.time_ns, |ready| ready.time_ns)
    }

    /// From being made ready until now.
    pub fn ready_ns(&self) -> Option<u64> {
        Some(self.time_ns - self.ready?.time_ns)
    }
}

/// A thread's time on a CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The thread.
    pub thread: ThreadId,
    /// Where, if the trace says.
    pub cpu: Option<u16>,
    /// When the thread was switched in.
    pub start_ns: u64,
    /// When the thread was switched out.
    pub end_ns: u64,
}

impl Run {
    /// The run's length.
    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// A thread's time off the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pause {
    /// The thread.
    pub thread: ThreadId,
    /// Where it had stopped.
    pub stack: StackId,
    /// When the thread was switched out.
    pub start_ns: u64,
    /// For a wait, when it was made ready if the trace says. Otherwise its switch-in.
    pub end_ns: u64,
    /// The pause is a wait that cannot be interrupted, as one for a disk is.
    pub is_blocked: bool,
    /// The trace says that it is blocked on I/O.
    pub is_for_io: bool,
    /// The pause is a wait that is known to have lasted until its own timeout, or an open one that
    /// has one.
    pub has_run_out: bool,
    /// The pause lasts beyond the trace, which ends at `end_ns`.
    pub is_open: bool,
    /// What ended a wait, or the thread that had the CPU in place of a preempted one.
    pub by: Waker,
    /// That one's stack.
    pub by_stack: StackId,
}

/// A CPU leaves idle, for exactly one cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdleExit {
    /// When.
    pub time_ns: u64,
    /// The CPU.
    pub cpu: u16,
    /// How long it had been idle.
    pub idle_ns: Option<u64>,
    /// The kind of the cause.
    pub kind: ExitKind,
    /// The thread that ran first.
    pub thread: Option<ThreadId>,
    /// The handler that is the cause, as a stack of one frame.
    pub code: StackId,
    /// The trace has no event for it, and it follows from a switch or a handler.
    pub is_inferred: bool,
}

/// A CPU's time in one idle state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdleStay {
    /// The CPU.
    pub cpu: u16,
    /// The state's index.
    pub state: u32,
    /// When the CPU entered it, or else when it ran out of threads.
    pub start_ns: u64,
    /// When the CPU left it.
    pub end_ns: u64,
    /// The trace has no event for its end, which is the next switch.
    pub is_inferred: bool,
}

/// A CPU's time without a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IdleSpan {
    /// The CPU.
    pub cpu: u16,
    /// The CPU's switch to idle, or the trace's first scheduler event.
    pub start_ns: u64,
    /// The CPU's next switch, or the trace's last scheduler event.
    pub end_ns: u64,
    /// The idle state that it entered last.
    pub state: Option<u32>,
}

/// A thread is found running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuSample {
    /// When.
    pub time_ns: u64,
    /// The thread.
    pub thread: ThreadId,
    /// Where it is.
    pub stack: StackId,
    /// What was sampled. It need not be time: see [`crate::trace::Trace::event_name`].
    pub event: SampledEventId,
    /// How much of that the sample stands for; 1 if the trace does not say.
    pub period: u64,
    pub(crate) renames: u16,
    pub(crate) seen_by: Option<SeenBy>,
}

/// The timeout that a thread gave a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeout {
    /// When it was set.
    pub time_ns: u64,
    /// The thread.
    pub thread: ThreadId,
    /// How long a wait it asked for.
    pub length_ns: u64,
    /// How much longer the kernel was allowed to make it.
    pub slack_ns: u64,
}
