//! Gathers what is known of the code behind a suspect's wakeups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::callbacks::Callback;
use super::cures::Symptoms;
use super::place::{Place, UsualWait};
use crate::order::SharedSort;
use crate::trace::ThreadId;
use crate::trace::interrupts::InterruptKind;
use crate::wakeups::analyses::Trigger;
use crate::wakeups::own_code::{Call, Ownership};
use crate::wakeups::plumbing::{Whose, fits_any};
use crate::wakeups::scope::Scope;

/// A function of the user's that waits in one of these is an event loop of its own making.
const WAITS_FOR_EVENTS: &str = "*epoll_wait *epoll_pwait *epoll_pwait2";

#[derive(Debug)]
pub(super) struct Culprit<'a> {
    pub wait: Option<UsualWait<'a>>,
    pub callback: Option<Callback<'a>>,
}

impl<'a> Culprit<'a> {
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        thread: ThreadId,
        trigger: Option<Trigger<InterruptKind>>,
    ) -> Self {
        let wait = UsualWait::of(scope, ownership, thread, trigger);
        let reads_disk = trigger == Some(Trigger::Interrupt(InterruptKind::Disk));
        let callback = wait
            .as_ref()
            .filter(|wait| may_call_back(wait) && !reads_disk)
            .and_then(|wait| {
                if !wait.is_in_shared_loop() {
                    return Callback::of(
                        scope,
                        ownership,
                        &[thread],
                        wait,
                        scope.period_ms(thread),
                    );
                }
                Callback::of(
                    scope,
                    ownership,
                    &sampled_siblings(scope, thread),
                    wait,
                    None,
                )
            });
        Self { wait, callback }
    }

    pub fn place(&self) -> Option<&Place> {
        let of_callback = self.callback.as_ref().map(|callback| &callback.place);
        of_callback.or(self.wait.as_ref().map(|wait| &wait.place))
    }

    /// Whether the code runs on whichever of its process's threads is free.
    pub fn moves_between_threads(&self) -> bool {
        self.wait.as_ref().is_some_and(UsualWait::is_in_shared_loop)
    }

    pub fn is_loop_without_callback(&self) -> bool {
        self.callback.is_none() && self.wait.as_ref().is_some_and(UsualWait::is_in_loop)
    }

    /// Whether the thread shows a runtime's code, and none of the user's.
    pub fn is_runtime(&self) -> bool {
        self.callback.is_none() && self.wait.as_ref().is_some_and(UsualWait::is_in_runtime)
    }

    /// What follows "wakes every 20 ms".
    pub fn phrase(&self) -> String {
        match (&self.wait, &self.callback) {
            (None, _) => String::new(),
            (Some(wait), Some(callback)) if wait.place.is_own => wait.phrase() + &callback.phrase(),
            (Some(_), Some(callback)) => callback.phrase(),
            (Some(wait), None) if wait.is_in_loop() => {
                wait.phrase() + ", an event loop whose callback was not seen"
            }
            (Some(wait), None) => wait.phrase(),
        }
    }

    /// For a thread of this name that a timer wakes.
    pub fn cure(&self, thread: &str) -> Option<&'static str> {
        let calls = self.wait.iter().flat_map(|wait| &wait.calls);
        // How a runtime carries out a dumped function's wait is not the user's doing.
        let is_dumped =
            |call: &&Call<'_>| call.location.mapping().is_none() && call.whose == Whose::Runtime;
        let has_dump = calls.clone().any(|call| is_dumped(&call));
        let calls = calls.filter(|call| !has_dump || call.location.mapping().is_none());
        let is_frequent =
            |callback: &&Callback<'_>| callback.period_ms.is_some_and(|ms| ms < 950.0);
        let frequent = self.callback.iter().filter(is_frequent);
        let symptoms = Symptoms {
            thread,
            waits_in: calls.filter_map(|call| Some(call.line?.function)).collect(),
            waits_in_own_code: self.wait.as_ref().is_some_and(|wait| wait.place.is_own),
            often_runs: frequent
                .flat_map(|callback| callback.functions.iter().copied())
                .collect(),
        };
        symptoms.cure()
    }
}

/// The code that each of the threads that woke most often waits in or runs, by tid.
pub(crate) fn code_by_thread(scope: &Scope, most_threads: usize) -> BTreeMap<u32, String> {
    let mut threads: Vec<_> = scope
        .threads()
        .filter(|(_, totals)| totals.wakeups > 0)
        .collect();
    threads.order_by_key(|(_, totals)| Reverse(totals.wakeups));
    let ownership = Ownership::new(&scope.stacks);
    let code = |(thread, _)| {
        Some((
            scope.names.tid(thread),
            Culprit::of(scope, &ownership, thread, None)
                .place()?
                .label(),
        ))
    };
    threads
        .into_iter()
        .take(most_threads)
        .filter_map(code)
        .collect()
}

fn may_call_back(wait: &UsualWait<'_>) -> bool {
    let waits_for_events = |call: &Call<'_>| {
        call.line
            .is_some_and(|line| fits_any(line.function, WAITS_FOR_EVENTS))
    };
    !wait.place.is_own || wait.calls.iter().any(waits_for_events)
}

/// The threads of this one's process that were seen in any code.
fn sampled_siblings(scope: &Scope, thread: ThreadId) -> Vec<ThreadId> {
    let process = scope.trace.thread(thread).process;
    let sampled = scope
        .sums
        .sightings
        .threads
        .iter()
        .filter(|(_, sightings)| !sightings.is_empty());
    sampled
        .map(|(sibling, _)| sibling)
        .filter(|&sibling| scope.trace.thread(sibling).process == process)
        .collect()
}
