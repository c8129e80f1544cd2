//! Chooses the waits that hold a thread up, from among those that it is meant to have.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::sums::{Delay, MAX_LONGEST, ThreadTimes, WaitState};
use crate::profile::{Layer, LocationId};
use crate::trace::StackId;
use crate::trace::interrupts::InterruptKind;
use crate::wakeups::own_code::known_code::fits_any;
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::stacks::call_stacks::InterruptKinds;

/// Where a thread or process that ends wakes those that wait for that.
const ENDINGS: &str = "do_exit do_notify_parent mm_release exit_mm_release PspExitThread";

/// Where a thread waits for such an end, or for a time that it has chosen.
const MEANT_WAITS: &str =
    "do_wait do_nanosleep *pthread_join* *pthread_clockjoin* *clock_nanosleep*";

/// Where a thread waits for whatever comes next: an event, a client, a signal or a message.
const WAITS_FOR_EVENTS: &str = "ep_poll do_poll* do_sys_poll do_select *epoll_wait *epoll_pwait* \
                                inet_csk_accept unix_accept *sigtimedwait *sigsuspend \
                                *NtRemoveIoCompletion* *NtUserGetMessage *NtUserMsgWaitFor* \
                                *NtWaitForWorkViaWorkerFactory";
/// Where a thread waits for work, or else for an answer that it needs.
const WAITS_FOR_A_MESSAGE: &str = "*pthread_cond_*wait* *Condvar::wait* *mpmc::*::recv* runtime.stopm \
                                   *pipe_read sk_wait_data unix_stream_data_wait";
/// So many of the listed waits may be ones for work.
const MAX_FOR_WORK: usize = 5;
/// Among so many threads some are always idle, so a sleep of an unknown kind is no sign of a stall.
const MANY_THREADS: usize = 16;

/// The waits that may be listed. Kernel symbols tell which of them are.
pub(crate) fn candidates(scope: &Scope) -> impl Iterator<Item = &Delay> {
    // A thread whose switches are often missing may have run unseen. A recorder of all tasks misses
    // single switches, but never a whole run.
    let is_sure = |delay: &&Delay| {
        let thread = delay.pause.thread;
        let coverage = &scope.sums.coverage[scope.trace.number_of_trace(thread)];
        !(delay.pause.is_open || coverage.is_filtered()) || !scope.misses_switches_of(thread)
    };
    scope
        .times()
        .flat_map(|(_, times)| times.longest())
        .filter(is_sure)
}

/// Those that hold a thread up. A sleep does not, nor a wait for a thread or process to end.
pub(crate) fn hold_ups(scope: &Scope) -> impl Iterator<Item = &Delay> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut shows_ending = HashMap::default();
    let mut is_meant = move |Delay { state, pause, .. }: &Delay| match (state, pause.by) {
        (WaitState::Ready | WaitState::Preempted, _) => false,
        _ if pause.has_run_out => true,
        (_, Waker::Interrupt) => kinds.of(pause.by_stack) == InterruptKind::Timer,
        _ => *shows_ending.entry(pause.by_stack).or_insert_with(|| {
            let mut functions = scope
                .stacks
                .of_interrupt(pause.by_stack)
                .iter()
                .flat_map(|&frame| scope.stacks.function_names(frame));
            functions.any(|function| fits_any(function, ENDINGS))
        }),
    };

    let mut is_hold_up = move |delay: &Delay| {
        if !delay.pause.is_open || delay.state != WaitState::Asleep {
            return !is_meant(delay);
        }
        // Without a timeout in the trace, the thread's earlier sleeps show that this is one more.
        let is_like = |other: &&Delay| {
            !other.pause.is_open
                && other.pause.stack == delay.pause.stack
                && other.duration_ns() >= delay.duration_ns() / 2
        };
        let mut earlier = scope
            .sums
            .waits
            .threads
            .get(delay.pause.thread)
            .into_iter()
            .flat_map(ThreadTimes::longest)
            .filter(is_like);
        !delay.pause.has_run_out && !is_at_rest(scope, delay) && !earlier.any(&mut is_meant)
    };
    let mut is_for_events = HashMap::default();
    candidates(scope).filter(move |delay| {
        let stack = delay.pause.stack;
        let mut is_idle = || {
            *is_for_events
                .entry(stack)
                .or_insert_with(|| passes(scope, stack, WAITS_FOR_EVENTS))
        };
        scope.lists_all_waits
            || is_hold_up(delay) && !(delay.state == WaitState::Asleep && is_idle())
    })
}

fn passes(scope: &Scope, stack: StackId, patterns: &str) -> bool {
    let frames = scope.stacks.all(stack).iter();
    frames
        .flat_map(|&frame| scope.stacks.function_names(frame))
        .any(|function| fits_any(function, patterns))
}

/// Whether the thread probably waits for work: it waits for a message, or for all that is known may
/// do so, and that is where all its long sleeps are.
pub(super) fn is_for_work(scope: &Scope, delay: &Delay) -> bool {
    let others = scope
        .sums
        .waits
        .threads
        .get(delay.pause.thread)
        .into_iter()
        .flat_map(ThreadTimes::longest);
    let is_long_sleep = |other: &&Delay| {
        other.state == WaitState::Asleep && other.duration_ns() * 10 >= delay.duration_ns()
    };
    let place = |delay: &Delay| scope.trace.stacks.distinct_number(delay.pause.stack);
    // Locks, conditions and semaphores all end in a futex.
    let tells_kind = |&frame: &LocationId| {
        let mut functions = scope.stacks.function_names(frame);
        scope.stacks.layer(frame) == Layer::System && functions.any(|name| !name.contains("futex"))
    };
    let is_one_of_many = || scope.threads().nth(MANY_THREADS - 1).is_some();
    let may_be_timeout = || {
        scope
            .sums
            .coverage
            .iter()
            .all(|trace| trace.ready_events == 0)
    };
    let is_of_unknown_kind = !scope.stacks.all(delay.pause.stack).iter().any(tells_kind);
    let is_usual_place = || {
        delay.pause.is_open
            || others
                .filter(is_long_sleep)
                .all(|other| place(other) == place(delay))
    };
    match delay.state {
        WaitState::Asleep if is_of_unknown_kind && may_be_timeout() => true,
        WaitState::Asleep if is_of_unknown_kind && is_one_of_many() => is_usual_place(),
        WaitState::Asleep => {
            passes(scope, delay.pause.stack, WAITS_FOR_A_MESSAGE) && is_usual_place()
        }
        WaitState::Blocked | WaitState::Ready | WaitState::Preempted => false,
    }
}

/// Whether the stack of an open sleep shows that nothing holds its thread up. The kernel's own
/// threads sleep for as long as they have no work.
fn is_at_rest(scope: &Scope, sleep: &Delay) -> bool {
    let frames = scope.stacks.all(sleep.pause.stack);
    let outermost = frames
        .last()
        .filter(|&&frame| scope.stacks.layer(frame) == Layer::Kernel);
    let is_of_kernel = outermost.is_some_and(|&frame| {
        scope
            .stacks
            .function_names(frame)
            .any(|function| function.starts_with("ret_from_fork"))
    });
    is_of_kernel || passes(scope, sleep.pause.stack, MEANT_WAITS)
}

/// The longest first, but with the waits for work after the others.
pub(crate) fn longest(scope: &Scope) -> Vec<&Delay> {
    let mut delays: Vec<_> = hold_ups(scope).collect();
    delays.sort_by_cached_key(|delay| Reverse(delay.duration_ns()));
    let (mut late, mut for_work) = (Vec::new(), Vec::new());
    for delay in delays {
        if late.len() + for_work.len() == MAX_LONGEST {
            break;
        } else if scope.lists_all_waits || !is_for_work(scope, delay) {
            late.push(delay);
        } else if for_work.len() < MAX_FOR_WORK {
            for_work.push(delay);
        }
    }
    [late, for_work].concat()
}
