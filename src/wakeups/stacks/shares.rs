//! Turns the shares of the stacks that ran into whole numbers, which keep their pair's total.

use super::pairs::{Pair, Weights};
use crate::trace::StackId;
use crate::wakeups::scope::Scope;

/// Steps of this size spread evenly over the range from 0 to 1.
const GOLDEN_STEP: f64 = 0.618_033_988_749_895;

/// The weights of each stack that ran after a pair's wakeups. `None` has those without a sample.
///
/// Running totals are rounded in the order of the call tree, so no branch is off by a whole one.
/// Where they are cut moves with the pair's `number`, so that small pairs favour no branch.
pub(super) fn by_what_ran(
    scope: &Scope,
    number: usize,
    pair: &Pair,
    whole: &Weights,
) -> Vec<(Option<StackId>, Weights)> {
    let mut shares: Vec<_> = scope
        .sums
        .ran
        .shares
        .get(pair)
        .into_iter()
        .flatten()
        .collect();
    let code = &scope.stacks.code;
    shares.sort_by_cached_key(|&(&stack, _)| {
        let from_root = scope.stacks.all(stack).iter().rev();
        let name = |&frame| {
            (
                code.location(frame)
                    .lines()
                    .last()
                    .map(|line| line.function),
                frame,
            )
        };
        let (functions, frames): (Vec<_>, Vec<_>) = from_root.map(name).unzip();
        (functions, frames, stack)
    });

    let cut = (0.5 + number as f64 * GOLDEN_STEP).fract();
    let wholes = whole.amounts();
    let mut exact = [0.0; 4];
    let mut given = [0; 4];
    let mut parts = Vec::new();
    for (&stack, share) in shares {
        let amounts = std::array::from_fn(|kind| {
            exact[kind] += share.0[kind];
            let due = ((exact[kind] + cut) as u64).min(wholes[kind]);
            due - std::mem::replace(&mut given[kind], due)
        });
        parts.push((Some(stack), Weights::from_amounts(amounts)));
    }
    let rest = std::array::from_fn(|kind| wholes[kind] - given[kind]);
    parts.push((None, Weights::from_amounts(rest)));
    parts
}
