//! What Linux's scheduler tracepoints mean, whichever format they come in.

use crate::trace::handlers::{HANDLER_TRACEPOINTS, HandlerTracepoint};
use crate::trace::{EventKind, StackId, Switch, Tasks, ThreadId, WokenBy};

/// The tracepoints that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tracepoint {
    Switch,
    Waking,
    WakeupNew,
    /// May fire on the target's CPU, so it counts only in a trace without `Waking`.
    Wakeup,
    CpuIdle,
    TimerStart,
    Handler(&'static HandlerTracepoint),
}

/// The kernel's function for the timer of a thread that sleeps.
pub(crate) const SLEEP_TIMER_FUNCTION: &str = "hrtimer_wakeup";

impl Tracepoint {
    /// From a name without its group, such as `sched:`.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"sched_switch" => Self::Switch,
            b"sched_waking" => Self::Waking,
            b"sched_wakeup_new" => Self::WakeupNew,
            b"sched_wakeup" => Self::Wakeup,
            b"cpu_idle" => Self::CpuIdle,
            b"hrtimer_start" => Self::TimerStart,
            _ => Self::Handler(
                HANDLER_TRACEPOINTS
                    .iter()
                    .find(|handler| handler.name.as_bytes() == name)?,
            ),
        })
    }

    /// Whether its samples can be a profile too, beside the scheduler's events.
    pub fn is_extra(self) -> bool {
        matches!(self, Self::TimerStart | Self::Handler(_))
    }
}

/// A thread as a tracepoint names it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NamedThread<'a> {
    pub tid: u32,
    pub name: &'a [u8],
}

impl<'a> NamedThread<'a> {
    pub fn new(tid: u32, name: &'a [u8]) -> Self {
        Self { tid, name }
    }
}

/// Why a thread left its CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PrevState {
    Preempted,
    Waits,
    Blocks,
    Exits,
}

impl PrevState {
    /// From the number in a switch's `prev_state`.
    pub fn of_state(state: u32) -> Self {
        /// A preempted thread has none of these bits.
        const STATES: u32 = 0xff;
        const UNINTERRUPTIBLE: u32 = 0x02;
        /// Before Linux 4.14, an idle kernel thread has this beside the bit above.
        const IS_NO_LOAD: u32 = 0x400;
        const DEAD: u32 = 0x10;
        const ZOMBIE: u32 = 0x20;
        /// Before Linux 4.14, a kernel thread of a CPU that is offline has only this.
        const OLD_PARKED: u32 = 0x200;
        match state & STATES {
            0 if state == OLD_PARKED => Self::Waits,
            0 => Self::Preempted,
            DEAD | ZOMBIE => Self::Exits,
            _ if state & (UNINTERRUPTIBLE | IS_NO_LOAD) == UNINTERRUPTIBLE => Self::Blocks,
            _ => Self::Waits,
        }
    }
}

/// What a CPU was running when it logged a tracepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CpuContext {
    Thread,
    Softirq,
    HardInterrupt,
    /// The trace does not say.
    Unknown,
}

impl CpuContext {
    /// From a tracepoint's `common_flags`.
    pub fn of_flags(flags: u32) -> Self {
        const HARD_OR_NMI: u32 = 0x08 | 0x40;
        const SOFTIRQ: u32 = 0x10;
        if flags & HARD_OR_NMI != 0 {
            Self::HardInterrupt
        } else if flags & SOFTIRQ != 0 {
            Self::Softirq
        } else {
            Self::Thread
        }
    }
}

fn named_thread(tasks: &mut Tasks, task: NamedThread<'_>) -> Option<ThreadId> {
    let thread = tasks.busy_thread(task.tid)?;
    tasks.rename(thread, task.name);
    Some(thread)
}

pub(crate) fn switch(
    tasks: &mut Tasks,
    from: NamedThread<'_>,
    leaving: PrevState,
    to: NamedThread<'_>,
    stack: StackId,
) -> Switch {
    let switch = Switch {
        from_waits: leaving != PrevState::Preempted,
        from_blocks: leaving == PrevState::Blocks,
        to_runs_timers: runs_timers(to.name),
        ..Switch::new(named_thread(tasks, from), named_thread(tasks, to)).stopping_at(stack)
    };
    if leaving == PrevState::Exits
        && let Some(thread) = switch.from
    {
        tasks.threads[thread].has_ended = true;
        tasks.release_tid(from.tid);
    }
    switch
}

/// Under PREEMPT_RT, these kernel threads do what is elsewhere done in the timer's interrupt.
fn runs_timers(name: &[u8]) -> bool {
    name.first_chunk() == Some(b"ktimers/") || name.first_chunk() == Some(b"ktimersoftd/")
}

pub(crate) fn ready(
    tasks: &mut Tasks,
    tracepoint: Tracepoint,
    task: NamedThread<'_>,
    source: WokenBy,
    stack: StackId,
) -> Option<EventKind> {
    let mut thread = tasks.busy_thread(task.tid)?;
    // CPUs' clocks differ a little, so a new thread can be seen to run before it is announced.
    if tracepoint == Tracepoint::WakeupNew && tasks.threads[thread].was_readied {
        tasks.release_tid(task.tid);
        thread = tasks.thread(task.tid);
    }
    tasks.rename(thread, task.name);
    tasks.threads[thread].was_readied = true;
    let source = match source {
        WokenBy::Thread(waker) if runs_timers(tasks.threads[waker].name.as_bytes()) => {
            WokenBy::Interrupt
        }
        WokenBy::Thread(waker) if tracepoint == Tracepoint::WakeupNew => {
            tasks.threads[thread].starter = Some((waker, stack));
            source
        }
        _ => source,
    };
    Some(EventKind::Ready {
        thread,
        source,
        stack,
    })
}

/// `power:cpu_idle` also fires on leaving idle, with a state of -1.
pub(crate) fn idle_state(state: u32) -> EventKind {
    if state == u32::MAX {
        EventKind::IdleExit
    } else {
        EventKind::IdleState(state)
    }
}
