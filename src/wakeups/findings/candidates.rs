//! Chooses the threads that findings are about. Threads that do the same work, as a pool's do or
//! one program's in merged traces, are one candidate.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use crate::trace::interrupts::InterruptKind;
use crate::trace::{ProcessRole, ThreadId};
use crate::util::grouping::fold_by_key;
use crate::wakeups::chains::ThreadOrigin;
use crate::wakeups::chains::sums::Trigger;
use crate::wakeups::names::stem;
use crate::wakeups::scope::Scope;

/// After the first, a finding must explain one in this many wakeups, and a few.
const MIN_PART: u64 = 50;
pub(super) const MIN_WAKEUPS: u64 = 5;
/// Periods within this factor of each other are one rhythm.
const SAME_PERIOD: f64 = 1.1;

pub(crate) struct Candidate<'a> {
    /// The one of `threads` that the finding names.
    pub thread: ThreadId,
    pub threads: Vec<ThreadId>,
    /// Those that start at the threads. The first is `thread`'s main one.
    pub origins: Vec<&'a ThreadOrigin>,
    pub wakeups: u64,
}

impl Candidate<'_> {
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
fn one_for_each_thread<'a>(origins: &'a [ThreadOrigin]) -> Vec<Candidate<'a>> {
    let with_threads = origins.iter().map(|origin| (origin.id, origin));
    let candidate = |(thread, origins): (_, Vec<&'a ThreadOrigin>)| Candidate {
        thread,
        threads: vec![thread],
        wakeups: origins.iter().map(|origin| origin.sums.wakeups).sum(),
        origins,
    };
    let by_thread = fold_by_key(with_threads, Vec::push);
    let mut candidates: Vec<_> = by_thread.into_iter().map(candidate).collect();
    candidates.iter_mut().for_each(put_timer_before_disk);
    candidates.sort_by_key(|candidate| Reverse(candidate.wakeups));
    candidates
}

/// A program reads much from the disk as it starts, but it is its timer that keeps waking it.
fn put_timer_before_disk(candidate: &mut Candidate<'_>) {
    let is_by = |origin: &ThreadOrigin, kind| origin.trigger == Trigger::Interrupt(kind);
    let is_timer = |origin: &&ThreadOrigin| {
        is_by(origin, InterruptKind::Timer) && origin.direct_wakeups >= 2 * MIN_WAKEUPS
    };
    if is_by(candidate.origins[0], InterruptKind::Disk)
        && let Some(place) = candidate.origins.iter().position(is_timer)
    {
        candidate.origins[..=place].rotate_right(1);
    }
}

/// The heaviest first. `origins` are each of one thread.
pub(crate) fn candidates<'a>(scope: &Scope, origins: &'a [ThreadOrigin]) -> Vec<Candidate<'a>> {
    let stacks = commonest_stacks(scope);
    let pools = merge(scope, one_for_each_thread(origins), |thread| {
        let stack = stacks.get(&thread);
        // Numbered threads that wait in the same code are a pool.
        let is_pool = stack.is_some() && !scope.names.is_housekeeper(thread);
        let name = scope
            .names
            .thread(thread)
            .map(|name| if is_pool { stem(name) } else { name });
        let process = scope.trace.tasks.threads[thread].process;
        (process.is_some() && (name.is_some() || stack.is_some())).then_some((process, name, stack))
    });
    // Ids and addresses mean nothing from trace to trace, so namesakes are matched by their rank.
    let mut namesakes = HashMap::<_, usize>::default();
    let candidates = merge(scope, pools, |thread| {
        let name = (
            scope.names.process_label(thread),
            scope.names.thread(thread)?,
        );
        let trace = scope.trace.number_of_trace(thread);
        let rank = namesakes.entry((trace, name.clone())).or_default();
        *rank += 1;
        Some((name, *rank))
    });
    let least = MIN_WAKEUPS.max(
        origins
            .iter()
            .map(|origin| origin.sums.wakeups)
            .sum::<u64>()
            .div_ceil(MIN_PART),
    );
    // One program that is run again and again is one candidate, though each run is too small for it.
    let mut candidates = merge_small(scope, candidates, least);
    let heaviest = candidates.first().map(|candidate| candidate.thread);
    candidates.retain(|candidate| {
        let is_followed = scope.trace.role(candidate.thread) == ProcessRole::Followed;
        let is_asked_for = is_followed
            && candidate.wakeups >= MIN_WAKEUPS
            && scope.period_ms(candidate.thread).is_some();
        candidate.wakeups >= least || is_asked_for || Some(candidate.thread) == heaviest
    });
    candidates
}

fn merge_small<'a>(
    scope: &Scope,
    candidates: Vec<Candidate<'a>>,
    least: u64,
) -> Vec<Candidate<'a>> {
    let is_small = |candidate: &Candidate<'_>| {
        let thread = scope.trace.thread(candidate.thread);
        candidate.wakeups < least || (thread.has_ended && scope.names.is_in_crowd(candidate.thread))
    };
    let small: HashSet<_> = candidates
        .iter()
        .filter(|candidate| is_small(candidate))
        .map(|candidate| candidate.thread)
        .collect();
    merge(scope, candidates, |thread| {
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

/// Joins the candidates that have the same key and rhythm. They come and go the heaviest first.
fn merge<'a, Key: Eq + Hash>(
    scope: &Scope,
    candidates: Vec<Candidate<'a>>,
    mut key: impl FnMut(ThreadId) -> Option<Key>,
) -> Vec<Candidate<'a>> {
    let mut merged: Vec<Candidate<'_>> = Vec::new();
    let mut rhythms = HashMap::<Key, Vec<(Option<f64>, usize)>>::default();
    for candidate in candidates {
        if let Some(key) = key(candidate.thread) {
            let period_ms = scope.period_ms(candidate.thread);
            let known = rhythms.entry(key).or_default();
            if let Some(&(_, place)) = known.iter().find(|&&(other_ms, place)| {
                // Jitter can hide the period of one of a pool's threads.
                let each = merged[place].wakeups as f64 / merged[place].threads.len() as f64;
                let is_as_frequent = is_same_rhythm(Some(each), Some(candidate.wakeups as f64));
                is_same_rhythm(period_ms, other_ms)
                    || (period_ms.is_some() != other_ms.is_some() && is_as_frequent)
            }) {
                merged[place].absorb(candidate);
                continue;
            }
            known.push((period_ms, merged.len()));
        }
        merged.push(candidate);
    }
    merged.sort_by_key(|candidate| Reverse(candidate.wakeups));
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
    rows.sort_by_key(|&(key, count)| (count, key));
    // A thread's later rows replace its earlier ones.
    rows.into_iter().map(|(key, _)| key).collect()
}

pub(crate) fn is_same_rhythm(a_ms: Option<f64>, b_ms: Option<f64>) -> bool {
    a_ms.zip(b_ms)
        .map_or(a_ms == b_ms, |(a, b)| a.max(b) <= SAME_PERIOD * a.min(b))
}
