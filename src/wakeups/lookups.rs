//! Looks up the addresses that a report needs names for, and no others.

use foldhash::HashSet;

use super::answers::suspect_threads;
use super::facts::Waker;
use super::options::Weight;
use super::scope::Scope;
use crate::messages::Warnings;
use crate::profile::LocationId;
use crate::symbols::Symbolizer;

/// Which stacks a report needs function names for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// Those that tell an interrupt's kind.
    Interrupts,
    /// Those, and where the threads in the findings wait.
    Findings,
    Stacks(Weight),
}

/// Looks up each distinct address once.
pub(crate) fn symbolize(
    scope: &mut Scope,
    needs: Needs,
    symbolizer: &Symbolizer,
    warnings: &mut Warnings,
) {
    if needs != Needs::Nothing {
        let wanted = wanted_locations(scope, needs);
        symbolizer.symbolize_locations(&mut scope.stacks.code, &wanted, warnings);
    }
}

/// Each with the number of wakeups or samples that pass through it.
fn wanted_locations(scope: &Scope, needs: Needs) -> Vec<(LocationId, u64)> {
    let stacks = &scope.stacks;
    let mut counts = vec![0; stacks.code.locations.len()];
    let mut want = |frames: &[LocationId], count: u64| {
        frames
            .iter()
            .for_each(|frame| counts[frame.index()] += count);
    };
    if needs != Needs::Stacks(Weight::Cpu) {
        for (cause, &count) in &scope.sums.causes.counts {
            cause
                .trigger
                .map(|stack| want(stacks.of_interrupt(stack), count));
        }
    }
    let suspects = match needs {
        Needs::Nothing | Needs::Interrupts => Vec::new(),
        Needs::Findings | Needs::Stacks(_) => suspect_threads(scope),
    };
    for (_, stack) in suspects
        .iter()
        .filter_map(|&thread| scope.trace.thread(thread).starter)
    {
        want(stacks.to_name(stack), 1);
    }
    let suspects: HashSet<_> = suspects.into_iter().collect();
    let weight = match needs {
        Needs::Stacks(weight) => weight,
        Needs::Nothing | Needs::Interrupts | Needs::Findings => Weight::Wakeups,
    };
    for (pair, weights) in scope.sums.pairs.by(weight) {
        if matches!(needs, Needs::Stacks(_)) && scope.selection.has(pair.thread) {
            want(stacks.all(pair.stack), weights.count);
            want(stacks.all(pair.waker_stack), weights.count);
            continue;
        }
        if suspects.contains(&pair.thread) {
            want(stacks.to_name(pair.stack), weights.count);
        }
        if pair.waker == Waker::Interrupt {
            want(stacks.of_interrupt(pair.waker_stack), weights.count);
        }
    }
    let locations = (0..counts.len()).map(LocationId::new);
    locations
        .zip(counts)
        .filter(|&(_, count)| count > 0)
        .collect()
}
