//! Gathers what is known of the code behind a candidate's wakeups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::callbacks::{Callback, Callbacks};
use super::cures::Symptoms;
use super::place::Place;
use super::usual_wait::UsualWait;
use crate::trace::ThreadId;
use crate::trace::interrupts::InterruptKind;
use crate::wakeups::chains::sums::Trigger;
use crate::wakeups::names::stem;
use crate::wakeups::own_code::known_code::CodeOwner;
use crate::wakeups::own_code::{Call, Ownership};
use crate::wakeups::scope::Scope;

#[derive(Debug)]
pub(crate) struct CodeLocation<'a> {
    pub wait: Option<UsualWait<'a>>,
    pub callbacks: Callbacks<'a>,
}

impl<'a> CodeLocation<'a> {
    pub fn of(
        scope: &Scope,
        ownership: &Ownership<'a>,
        thread: ThreadId,
        trigger: Option<Trigger<InterruptKind>>,
    ) -> Self {
        let wait = UsualWait::of(scope, ownership, thread, trigger);
        let reads_disk = trigger == Some(Trigger::Interrupt(InterruptKind::Disk));
        let callbacks = wait.as_ref().filter(|_| !reads_disk).map(|wait| {
            let threads = match wait.is_in_shared_loop() {
                true => loop_sharers(scope, ownership, thread),
                false => vec![thread],
            };
            Callbacks::of(scope, ownership, &threads, wait)
        });
        Self {
            callbacks: callbacks.unwrap_or_default(),
            wait,
        }
    }

    /// The most frequent.
    pub fn callback(&self) -> Option<&Callback<'a>> {
        self.callbacks.named.first()
    }

    pub fn place(&self) -> Option<&Place> {
        let of_callback = self.callback().map(|callback| &callback.place);
        of_callback.or(self.wait.as_ref().map(|wait| &wait.place))
    }

    /// Whether the code runs on whichever of its process's threads is free.
    pub fn moves_between_threads(&self) -> bool {
        self.wait.as_ref().is_some_and(UsualWait::is_in_shared_loop)
    }

    /// Whether the thread runs a program whose code was not seen, in a loop or in an interpreter.
    pub fn hides_code(&self) -> bool {
        self.callback().is_none()
            && self
                .wait
                .as_ref()
                .is_some_and(|wait| wait.is_in_loop() || wait.language.is_some())
    }

    /// Whether the thread shows a runtime's code, and none of the user's.
    pub fn is_runtime(&self) -> bool {
        self.callback().is_none() && self.wait.as_ref().is_some_and(UsualWait::is_in_runtime)
    }

    /// For a thread of this name that a timer wakes. It `polls` if it then finds nothing to do.
    pub fn cure(&self, thread: &str, polls: bool) -> Option<&'static str> {
        let calls = self.wait.iter().flat_map(|wait| &wait.calls);
        // How a runtime carries out a script's wait is not the user's doing.
        let is_in_script = self.wait.as_ref().is_some_and(UsualWait::is_in_script);
        let calls = calls.filter(|call| !is_in_script || call.is_script());
        let is_frequent = |callback: &&Callback<'_>| callback.rate > 1.05;
        let frequent = self.callback().into_iter().filter(is_frequent);
        // Only code that the user can read and change is worth advice on how to write it.
        let is_changeable = |place: &Place| place.owner == CodeOwner::Own && place.has_name();
        let is_changeable = self.place().is_some_and(is_changeable);
        let symptoms = Symptoms {
            thread,
            waits_in: calls.filter_map(|call| Some(call.line?.function)).collect(),
            only_looks_for_work: polls && self.callback().is_none(),
            is_changeable,
            often_runs: frequent
                .flat_map(|callback| callback.functions.iter().copied())
                .collect(),
        };
        symptoms.cure()
    }
}

/// What the threads run that these wake most often, if that is plain.
pub(super) fn work_set_off<'a>(
    scope: &Scope,
    ownership: &Ownership<'a>,
    wakers: &[ThreadId],
) -> Option<Callback<'a>> {
    let mut counts = HashMap::<_, u64>::default();
    for (pair, weights) in &scope.sums.pairs.wakeups {
        let is_woken = pair
            .waker
            .thread()
            .is_some_and(|waker| wakers.contains(&waker));
        if is_woken && !wakers.contains(&pair.thread) && scope.selection.has(pair.thread) {
            *counts.entry(pair.thread).or_default() += weights.count;
        }
    }
    let (&busiest, _) = counts
        .iter()
        .max_by_key(|&(&thread, &count)| (count, thread))?;
    let workers: Vec<_> = counts
        .into_keys()
        .filter(|&other| are_alike(scope, busiest, other))
        .collect();
    let wait = UsualWait::of(scope, ownership, busiest, None)?;
    let mut callbacks = Callbacks::of_workers(scope, ownership, &workers, &wait).named;
    callbacks
        .pop()
        .filter(|only| callbacks.is_empty() && only.place.has_name())
}

/// The code that each of the threads that woke most often waits in or runs, by tid.
pub(crate) fn code_by_thread(scope: &Scope, most_threads: usize) -> BTreeMap<u32, String> {
    let mut threads: Vec<_> = scope
        .threads()
        .filter(|(_, totals)| totals.wakeups > 0)
        .collect();
    threads.sort_by_key(|(_, totals)| Reverse(totals.wakeups));
    let ownership = Ownership::new(&scope.stacks);
    let code = |(thread, _)| {
        Some((
            scope.names.tid(thread),
            CodeLocation::of(scope, &ownership, thread, None)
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

/// Whether they are of one process, and have one name but for a number.
pub(super) fn are_alike(scope: &Scope, one: ThreadId, other: ThreadId) -> bool {
    let kind = |thread| {
        (
            scope.trace.thread(thread).process,
            scope.names.thread(thread).map(stem),
        )
    };
    kind(one) == kind(other)
}

/// The sampled threads like this one that take tasks from a shared loop.
fn loop_sharers(scope: &Scope, ownership: &Ownership<'_>, thread: ThreadId) -> Vec<ThreadId> {
    let is_shared = |call: &Call<'_>| call.code_owner == CodeOwner::SharedLoop;
    let sampled = scope.sums.recent_samples.threads.iter();
    let sharers = sampled.filter(|&(other, samples)| {
        let stacks = || {
            samples
                .iter()
                .map(|sample| sample.stack)
                .collect::<HashSet<_>>()
        };
        are_alike(scope, thread, other)
            && stacks()
                .into_iter()
                .any(|stack| ownership.calls(stack).iter().any(is_shared))
    });
    sharers.map(|(other, _)| other).collect()
}
