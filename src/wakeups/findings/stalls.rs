//! Finds the waits that are worth a finding: long ones for a lock, for I/O or for a CPU.

use std::cmp::Reverse;

use super::place::Place;
use super::story::Stall;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Os, ProcessRole};

use crate::wakeups::own_code::Ownership;

use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::stacks::call_stacks::InterruptKinds;
use crate::wakeups::waits;
use crate::wakeups::waits::sums::{Delay, WaitState};

const SHORTEST_NS: u64 = 100_000_000;
const MAX_CANDIDATES: usize = 64;
const MAX_STALLS: usize = 2;
/// Unless it is followed, a thread that gets the CPU less often than this is taken to be at rest.
const MIN_SWITCHES: u64 = 20;

const LOCKS: &str = "*pthread_mutex_lock* *pthread_mutex_timedlock* *pthread_rwlock_*lock* \
                     *lll_lock_wait* *utex::lock* *RwLock::read* *RwLock::write* g_mutex_lock* \
                     RtlEnterCriticalSection RtlAcquireSRWLock* ObjectMonitor::enter* \
                     *ReentrantLock.lock*";
/// A thread takes a lock again when it has waited on a condition.
const CONDITIONS: &str = "*pthread_cond_* *Condvar::wait*";

/// The waits that may be stalls, as far as can be told without names. The longest first.
pub(crate) fn candidates(scope: &Scope) -> Vec<&Delay> {
    let may_be_stall = |delay: &&Delay| {
        let thread = delay.pause.thread;
        let switches = scope
            .sums
            .totals
            .threads
            .get(thread)
            .map_or(0, |totals| totals.switches);
        let is_active =
            scope.trace.role(thread) == ProcessRole::Followed || switches >= MIN_SWITCHES;
        let is_held_up = match (delay.state, delay.pause.by) {
            (WaitState::Asleep, by) => {
                is_active
                    && (matches!(by, Waker::Thread(_))
                        || delay.pause.is_open && !delay.pause.has_run_out)
            }
            // Windows gives one reason to a read from a disk and to one from a quiet pipe.
            (WaitState::Blocked, by) => {
                !delay.pause.has_run_out
                    && (scope.trace.os_of(thread) == Os::Linux || by == Waker::Interrupt)
            }
            (WaitState::Ready | WaitState::Preempted, _) => true,
        };
        delay.duration_ns() >= SHORTEST_NS && is_held_up
    };
    let mut delays: Vec<_> = waits::candidates(scope).filter(may_be_stall).collect();
    delays.sort_by_key(|delay| Reverse(delay.duration_ns()));
    // Most threads are asleep at the end, and those must not push out the waits that are over.
    let mut counts = [0, 0];
    delays.retain(|delay| {
        let count = &mut counts[usize::from(delay.pause.is_open)];
        *count += 1;
        *count <= MAX_CANDIDATES
    });
    delays
}

/// The longest stall of each of a few threads.
pub(crate) fn stalls<'a>(scope: &'a Scope, ownership: &Ownership<'_>) -> Vec<&'a Delay> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut stalls: Vec<&Delay> = Vec::new();
    for delay in candidates(scope) {
        let pause = &delay.pause;
        let calls = ownership.calls(pause.stack);
        let passes = |patterns| calls.iter().any(|call| call.is_named(patterns));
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
            && stalls.len() < MAX_STALLS
            && stalls
                .iter()
                .all(|other| other.pause.thread != pause.thread)
        {
            stalls.push(delay);
        }
    }
    stalls
}

pub(crate) fn facts(
    scope: &Scope,
    ownership: &Ownership<'_>,
    delay: &Delay,
    place: Option<&Place>,
) -> Stall {
    let pause = &delay.pause;
    let is_woken = matches!(delay.state, WaitState::Asleep | WaitState::Blocked);
    let by_place = Place::of_stack(scope, ownership, pause.by_stack)
        .filter(|_| is_woken && pause.by != Waker::Interrupt);
    Stall {
        state: delay.state,
        span_ns: pause.start_ns..pause.start_ns + delay.duration_ns(),
        is_open: pause.is_open,
        place: place.map(Place::label),
        by: waits::by(scope, delay),
        by_place: by_place.as_ref().map(Place::label),
    }
}
