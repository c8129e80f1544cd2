//! Chooses the threads that findings are about. Threads that do the same work, as a pool's do or
//! one program's in merged traces, are one suspect.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::origins::ThreadOrigin;
use crate::order::{SharedSort, fold_by_key};
use crate::trace::interrupts::InterruptKind;
use crate::trace::{Standing, ThreadId};
use crate::wakeups::analyses::Trigger;
use crate::wakeups::scope::Scope;

/// After the first, a finding must explain one in this many wakeups, and a few.
const LEAST_PART: u64 = 50;
pub(super) const FEWEST_WAKEUPS: u64 = 5;
/// Periods within this factor of each other are one rhythm.
const SAME_PERIOD: f64 = 1.1;

pub(super) struct Suspect<'a> {
    /// The one of `threads` that the finding names.
    pub thread: ThreadId,
    pub threads: Vec<ThreadId>,
    /// Those that start at the threads. The first is `thread`'s main one.
    pub origins: Vec<&'a ThreadOrigin>,
    pub wakeups: u64,
}

impl Suspect<'_> {
    /// What starts the chains that the finding is about.
    pub fn trigger(&self) -> Trigger<InterruptKind> {
        self.origins[0].trigger
    }

    pub fn absorb(&mut self, other: Self) {
        self.threads.extend(other.threads);
        self.origins.extend(other.origins);
        self.wakeups += other.wakeups;
    }
}

/// The heaviest first.
fn one_for_each_thread<'a>(origins: &'a [ThreadOrigin]) -> Vec<Suspect<'a>> {
    let with_threads = origins.iter().map(|origin| (origin.id, origin)).collect();
    let suspect = |(thread, origins): (_, Vec<&'a ThreadOrigin>)| Suspect {
        thread,
        threads: vec![thread],
        wakeups: origins.iter().map(|origin| origin.sums.wakeups).sum(),
        origins,
    };
    let by_thread = fold_by_key(with_threads, Vec::push);
    let mut suspects: Vec<_> = by_thread.into_iter().map(suspect).collect();
    suspects.iter_mut().for_each(put_timer_before_disk);
    suspects.order_by_key(|suspect| Reverse(suspect.wakeups));
    suspects
}

/// A program reads much from the disk as it starts, but it is its timer that keeps waking it.
fn put_timer_before_disk(suspect: &mut Suspect<'_>) {
    let is_by = |origin: &ThreadOrigin, kind| origin.trigger == Trigger::Interrupt(kind);
    let is_timer = |origin: &&ThreadOrigin| {
        is_by(origin, InterruptKind::Timer) && origin.direct_wakeups >= 2 * FEWEST_WAKEUPS
    };
    if is_by(suspect.origins[0], InterruptKind::Disk)
        && let Some(place) = suspect.origins.iter().position(is_timer)
    {
        suspect.origins[..=place].rotate_right(1);
    }
}

/// The heaviest first. `origins` are each of one thread.
pub(super) fn suspects<'a>(scope: &Scope, origins: &'a [ThreadOrigin]) -> Vec<Suspect<'a>> {
    let stacks = commonest_stacks(scope);
    let pools = merge(scope, one_for_each_thread(origins), |thread| {
        let name = scope.names.thread(thread);
        let stack = stacks.get(&thread);
        let process = scope.trace.tasks.threads[thread].process;
        (process.is_some() && (name.is_some() || stack.is_some())).then_some((process, name, stack))
    });
    // Ids and addresses mean nothing from trace to trace, so namesakes are matched by their rank.
    let mut namesakes = HashMap::<_, usize>::default();
    let suspects = merge(scope, pools, |thread| {
        let name = (
            scope.names.process_label(thread),
            scope.names.thread(thread)?,
        );
        let trace = scope.trace.number_of_trace(thread);
        let rank = namesakes.entry((trace, name.clone())).or_default();
        *rank += 1;
        Some((name, *rank))
    });
    let least = FEWEST_WAKEUPS.max(
        origins
            .iter()
            .map(|origin| origin.sums.wakeups)
            .sum::<u64>()
            .div_ceil(LEAST_PART),
    );
    // One program that is run again and again is one suspect, though each run is too small for it.
    let mut suspects = merge_small(scope, suspects, least);
    let heaviest = suspects.first().map(|suspect| suspect.thread);
    suspects.retain(|suspect| {
        let is_followed = scope.trace.standing(suspect.thread) == Standing::Followed;
        let is_asked_for = is_followed
            && suspect.wakeups >= FEWEST_WAKEUPS
            && scope.period_ms(suspect.thread).is_some();
        suspect.wakeups >= least || is_asked_for || Some(suspect.thread) == heaviest
    });
    suspects
}

fn merge_small<'a>(scope: &Scope, suspects: Vec<Suspect<'a>>, least: u64) -> Vec<Suspect<'a>> {
    let is_small = |suspect: &Suspect<'_>| {
        let thread = scope.trace.thread(suspect.thread);
        suspect.wakeups < least || (thread.has_ended && scope.names.is_in_crowd(suspect.thread))
    };
    let small: HashSet<_> = suspects
        .iter()
        .filter(|suspect| is_small(suspect))
        .map(|suspect| suspect.thread)
        .collect();
    merge(scope, suspects, |thread| {
        let row = scope.trace.thread(thread);
        let came_or_went = row.has_ended || row.starter.is_some();
        (came_or_went && small.contains(&thread)).then(|| {
            (
                scope.names.process_label(thread),
                scope.names.thread(thread),
            )
        })
    })
}

/// Joins the suspects that have the same key and rhythm. They come and go the heaviest first.
fn merge<'a, Key: Eq + Hash>(
    scope: &Scope,
    suspects: Vec<Suspect<'a>>,
    mut key: impl FnMut(ThreadId) -> Option<Key>,
) -> Vec<Suspect<'a>> {
    let mut merged: Vec<Suspect<'_>> = Vec::new();
    let mut rhythms = HashMap::<Key, Vec<(Option<f64>, usize)>>::default();
    for suspect in suspects {
        if let Some(key) = key(suspect.thread) {
            let period_ms = scope.period_ms(suspect.thread);
            let known = rhythms.entry(key).or_default();
            if let Some(&(_, place)) = known
                .iter()
                .find(|(other_ms, _)| is_same_rhythm(period_ms, *other_ms))
            {
                merged[place].absorb(suspect);
                continue;
            }
            known.push((period_ms, merged.len()));
        }
        merged.push(suspect);
    }
    merged.order_by_key(|suspect| Reverse(suspect.wakeups));
    merged
}

/// The distinct number of the stack at which each thread most often waits, for those that have one.
fn commonest_stacks(scope: &Scope) -> HashMap<ThreadId, u32> {
    let mut counts = HashMap::<_, u64>::default();
    for (pair, weights) in &scope.sums.pairs.wakeups {
        *counts
            .entry((pair.thread, scope.trace.stacks.distinct_number(pair.stack)))
            .or_default() += weights.count;
    }
    let mut rows: Vec<_> = counts
        .into_iter()
        .filter(|&((_, stack), _)| stack != 0)
        .collect();
    rows.order_by_key(|&(key, count)| (count, key));
    // A thread's later rows replace its earlier ones.
    rows.into_iter().map(|(key, _)| key).collect()
}

fn is_same_rhythm(a_ms: Option<f64>, b_ms: Option<f64>) -> bool {
    a_ms.zip(b_ms)
        .map_or(a_ms == b_ms, |(a, b)| a.max(b) <= SAME_PERIOD * a.min(b))
}
