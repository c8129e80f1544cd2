//! The part of the scheduler's state machine that makes a wait or a preemption of a thread's time
//! off the CPU.

use super::facts::{Fact, Pause, Ready, Start, Timeout, Waker};
use crate::trace::{StackId, ThreadId, WaitReason};

/// How a thread left its CPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopped {
    pub time_ns: u64,
    pub stack: StackId,
    pub waits: bool,
    pub blocks: bool,
    pub is_for_io: bool,
    pub reason: Option<WaitReason>,
    /// The thread that got its CPU.
    pub successor: Option<ThreadId>,
}

/// Whether it is this timeout that made its thread ready.
pub(crate) fn has_run_out(timeout: Timeout, ready: Ready) -> bool {
    /// A timer's interrupt can be this late, and clocks this far apart.
    const LATE_NS: u64 = 4_000_000;
    const EARLY_NS: u64 = 10_000;

    let waited_ns = ready.time_ns.saturating_sub(timeout.time_ns);
    let earliest_ns = timeout.length_ns.saturating_sub(EARLY_NS);
    let latest_ns = timeout.length_ns.saturating_add(timeout.slack_ns + LATE_NS);
    ready.waker == Waker::Interrupt && (earliest_ns..=latest_ns).contains(&waited_ns)
}

pub(crate) fn wait(stopped: Stopped, start: &Start, has_run_out: bool) -> Fact {
    Fact::Wait(Pause {
        thread: start.thread,
        stack: start.stack,
        start_ns: stopped.time_ns,
        end_ns: start
            .wait_ns()
            .map_or(start.time_ns, |wait_ns| stopped.time_ns + wait_ns),
        is_blocked: stopped.blocks,
        is_for_io: stopped.is_for_io,
        is_open: false,
        has_run_out: has_run_out
            || start
                .ready
                .is_none_or(|ready| ready.waker == Waker::Interrupt)
                && stopped.reason.is_some_and(WaitReason::is_sleep),
        by: start.waker(),
        by_stack: start
            .ready
            .map(|ready| ready.waker_stack)
            .unwrap_or_default(),
    })
}

/// The pause that a thread is still in when the trace ends.
pub(super) fn open_pause(
    thread: ThreadId,
    stopped: Stopped,
    ready: Option<Ready>,
    timeout: Option<Timeout>,
    end_ns: u64,
) -> Option<Fact> {
    let pause = Pause {
        thread,
        stack: stopped.stack,
        start_ns: stopped.time_ns,
        end_ns,
        is_blocked: stopped.blocks,
        is_for_io: stopped.is_for_io,
        is_open: true,
        has_run_out: timeout.is_some() || stopped.reason.is_some_and(WaitReason::is_sleep),
        by: Waker::Unknown,
        by_stack: StackId::default(),
    };
    Some(match (stopped.waits, ready) {
        (false, _) => Fact::Preemption(Pause {
            by: Waker::Thread(stopped.successor?),
            has_run_out: false,
            ..pause
        }),
        (true, Some(ready)) => Fact::OpenReady(Pause {
            start_ns: ready.time_ns.max(stopped.time_ns),
            is_blocked: false,
            has_run_out: false,
            ..pause
        }),
        (true, None) if stopped.blocks => Fact::Wait(pause),
        (true, None) => Fact::OpenSleep(pause),
    })
}

/// A preemption is blamed on the thread that has just had the CPU for half of it, or else on the
/// one that took the CPU away.
pub(crate) fn preemption(stopped: Stopped, start: &Start) -> Fact {
    let had_most = start.previous_run_ns >= (start.time_ns - stopped.time_ns) / 2;
    let previous = start.previous.filter(|_| had_most);
    Fact::Preemption(Pause {
        thread: start.thread,
        stack: start.stack,
        start_ns: stopped.time_ns,
        end_ns: start.time_ns,
        is_blocked: false,
        is_for_io: false,
        is_open: false,
        has_run_out: false,
        by: previous
            .or(stopped.successor)
            .map_or(Waker::Unknown, Waker::Thread),
        by_stack: if previous.is_some() {
            start.previous_stack
        } else {
            StackId::default()
        },
    })
}
