//! Finds the waits that are worth a finding: long ones for a lock, for I/O or for a CPU.

use std::cmp::Reverse;

use super::place::Place;
use super::waits;
use crate::order::SharedSort;
use crate::text::duration_in_prose;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Os, Standing};
use crate::wakeups::analyses::{Delay, WaitState};
use crate::wakeups::call_stacks::InterruptKinds;
use crate::wakeups::facts::Waker;
use crate::wakeups::own_code::Ownership;
use crate::wakeups::plumbing::fits_any;
use crate::wakeups::scope::Scope;

const SHORTEST_NS: u64 = 100_000_000;
const MOST_CANDIDATES: usize = 64;
const MOST_STALLS: usize = 2;
/// Unless it is followed, a thread that gets the CPU less often than this is taken to be at rest.
const FEWEST_SWITCHES: u64 = 20;

const LOCKS: &str = "*pthread_mutex_lock* *pthread_mutex_timedlock* *pthread_rwlock_*lock* \
                     *lll_lock_wait* *utex::lock* *RwLock::read* *RwLock::write* g_mutex_lock* \
                     RtlEnterCriticalSection RtlAcquireSRWLock* ObjectMonitor::enter* \
                     *ReentrantLock.lock*";
/// A thread takes a lock again when it has waited on a condition.
const CONDITIONS: &str = "*pthread_cond_* *Condvar::wait*";

/// The waits that may be stalls, as far as can be told without names. The longest first.
pub(in crate::wakeups) fn candidates(scope: &Scope) -> Vec<&Delay> {
    let may_be_stall = |delay: &&Delay| {
        let thread = delay.pause.thread;
        let switches = scope
            .sums
            .totals
            .threads
            .get(thread)
            .map_or(0, |totals| totals.switches);
        let is_active =
            scope.trace.standing(thread) == Standing::Followed || switches >= FEWEST_SWITCHES;
        let is_held_up = match (delay.state, delay.pause.by) {
            (WaitState::Asleep, by) => is_active && matches!(by, Waker::Thread(_)),
            // Windows gives one reason to a read from a disk and to one from a quiet pipe.
            (WaitState::Blocked, by) => {
                !delay.pause.has_run_out
                    && (scope.trace.os_of(thread) == Os::Linux || by == Waker::Interrupt)
            }
            (WaitState::Ready | WaitState::Preempted, _) => true,
        };
        delay.duration_ns() >= SHORTEST_NS && is_held_up
    };
    let mut delays: Vec<_> = scope
        .times()
        .flat_map(|(_, times)| times.longest())
        .filter(may_be_stall)
        .collect();
    delays.order_by_key(|delay| Reverse(delay.duration_ns()));
    delays.truncate(MOST_CANDIDATES);
    delays
}

/// The longest stall of each of a few threads.
pub(super) fn stalls<'a>(scope: &'a Scope, ownership: &Ownership<'_>) -> Vec<&'a Delay> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut stalls: Vec<&Delay> = Vec::new();
    for delay in candidates(scope) {
        let pause = &delay.pause;
        let calls = ownership.calls(pause.stack);
        let passes = |patterns| {
            calls.iter().any(|call| {
                call.line
                    .is_some_and(|line| fits_any(line.function, patterns))
            })
        };
        let is_stall = match delay.state {
            WaitState::Asleep => passes(LOCKS) && !passes(CONDITIONS),
            // The kernel's own threads block when they have nothing to do.
            WaitState::Blocked => {
                !calls.is_empty()
                    && (pause.by != Waker::Interrupt
                        || kinds.of(pause.by_stack) != InterruptKind::Timer)
            }
            WaitState::Ready | WaitState::Preempted => true,
        };
        if is_stall
            && stalls.len() < MOST_STALLS
            && stalls
                .iter()
                .all(|other| other.pause.thread != pause.thread)
        {
            stalls.push(delay);
        }
    }
    stalls
}

pub(super) fn text(
    scope: &Scope,
    ownership: &Ownership<'_>,
    delay: &Delay,
    place: Option<&Place>,
) -> String {
    let pause = &delay.pause;
    let in_place = |place: &Place| format!(" in {}", place.label());
    let is_woken = matches!(delay.state, WaitState::Asleep | WaitState::Blocked);
    let by_place = Place::of_stack(scope, ownership, pause.by_stack)
        .filter(|_| is_woken && pause.by != Waker::Interrupt);
    let by_place = by_place.as_ref().map(in_place).unwrap_or_default();
    let (reason, until) = match delay.state {
        WaitState::Asleep => ("waiting for a lock", "until woken by"),
        WaitState::Blocked => ("blocked", "until woken by"),
        WaitState::Ready => ("woken but without a CPU", "which went to"),
        WaitState::Preempted => ("preempted", "while the CPU went to"),
    };
    format!(
        "{} stalls for {} at {:.3} s, {reason}{}{}.",
        scope.names.long_label(pause.thread),
        duration_in_prose(delay.duration_ns() as f64),
        pause.start_ns as f64 / 1e9,
        place.map(in_place).unwrap_or_default(),
        waits::by(scope, delay)
            .map(|by| format!(", {until} {by}{by_place}"))
            .unwrap_or_default()
    )
}
