//! Looks up the addresses that a report needs names for, and no others.

use foldhash::{HashMap, HashSet};

use super::answers::suspect_threads;
use super::call_stacks::CallStacks;
use super::facts::Waker;
use super::options::Weight;
use super::own_code::whose;
use super::plumbing::Whose;
use super::scope::Scope;
use crate::messages::Warnings;
use crate::profile::{Layer, LocationId, MappingId};
use crate::symbols::Symbolizer;
use crate::trace::{StackId, Standing, ThreadId};

/// Which stacks a report needs function names for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// Those that tell an interrupt's kind.
    Interrupts,
    /// Those, and where the threads in the findings wait and what they run.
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

/// Locations, each with the number of wakeups or samples that would miss its name.
struct Wanted<'a> {
    stacks: &'a CallStacks,
    counts: Vec<Option<u64>>,
    /// Whose each location is, going by its module.
    by_module: HashMap<Option<MappingId>, Whose>,
}

impl Wanted<'_> {
    fn add(&mut self, frames: &[LocationId], count: u64) {
        for frame in frames {
            *self.counts[frame.index()].get_or_insert(0) += count;
        }
    }

    /// The frames that may be the user's, and those that tell a runtime's doings. The system's
    /// libraries can take long to open, so they are left out unless `is_followed`.
    fn add_for_finding(&mut self, stack: StackId, count: u64, is_followed: bool) {
        let mut has_own = false;
        for &frame in self.stacks.all(stack) {
            let location = self.stacks.code.location(frame);
            let whose = match self.stacks.layer(frame) {
                Layer::Kernel => continue,
                Layer::System => Whose::System,
                Layer::Application => *self
                    .by_module
                    .entry(location.mapping_id())
                    .or_insert_with(|| whose(location, None)),
            };
            match whose {
                Whose::Own | Whose::Package => self.add(&[frame], if has_own { 0 } else { count }),
                Whose::System if !is_followed => {}
                Whose::System | Whose::Runtime | Whose::Loop | Whose::SharedLoop => {
                    self.add(&[frame], 0)
                }
            }
            has_own |= matches!(whose, Whose::Own | Whose::Package);
        }
        self.add(
            self.stacks.to_name(stack),
            if has_own || is_followed { 0 } else { count },
        );
    }
}

fn wanted_locations(scope: &Scope, needs: Needs) -> Vec<(LocationId, u64)> {
    let stacks = &scope.stacks;
    let mut wanted = Wanted {
        stacks,
        counts: vec![None; stacks.code.locations.len()],
        by_module: HashMap::default(),
    };
    if needs != Needs::Stacks(Weight::Cpu) {
        for (cause, &count) in &scope.sums.causes.counts {
            cause
                .trigger
                .map(|stack| wanted.add(stacks.of_interrupt(stack), count));
        }
    }
    if matches!(needs, Needs::Findings | Needs::Stacks(_)) && needs != Needs::Stacks(Weight::Cpu) {
        add_findings(scope, &mut wanted);
    }
    let weight = match needs {
        Needs::Stacks(weight) => weight,
        Needs::Nothing | Needs::Interrupts | Needs::Findings => Weight::Wakeups,
    };
    for (pair, weights) in scope.sums.pairs.by(weight) {
        if matches!(needs, Needs::Stacks(_)) && scope.selection.has(pair.thread) {
            wanted.add(stacks.all(pair.stack), weights.count);
            wanted.add(stacks.all(pair.waker_stack), weights.count);
            let ran = scope
                .sums
                .ran
                .shares
                .get(pair)
                .filter(|_| scope.shows_what_ran);
            ran.into_iter()
                .flatten()
                .for_each(|(&stack, _)| wanted.add(stacks.all(stack), 1));
        } else if pair.waker == Waker::Interrupt {
            wanted.add(stacks.of_interrupt(pair.waker_stack), weights.count);
        }
    }
    let locations = (0..wanted.counts.len()).map(LocationId::new);
    locations
        .zip(wanted.counts)
        .filter_map(|(location, count)| Some((location, count?)))
        .collect()
}

fn add_findings(scope: &Scope, wanted: &mut Wanted<'_>) {
    let suspects: HashSet<_> = suspect_threads(scope).into_iter().collect();
    let is_followed = |thread| scope.trace.standing(thread) == Standing::Followed;
    for &thread in &suspects {
        if let Some((_, stack)) = scope.trace.thread(thread).starter {
            wanted.add_for_finding(stack, scope.names.is_in_crowd(thread).into(), false);
        }
    }
    for (pair, weights) in &scope.sums.pairs.wakeups {
        if suspects.contains(&pair.thread) {
            wanted.add_for_finding(pair.stack, weights.count, is_followed(pair.thread));
        }
    }
    let process = |thread: ThreadId| scope.trace.thread(thread).process;
    let processes: HashSet<_> = suspects.into_iter().map(process).collect();
    for (thread, sightings) in scope.sums.sightings.threads.iter() {
        if processes.contains(&process(thread)) {
            let stacks: HashSet<_> = sightings.iter().map(|sighting| sighting.stack).collect();
            for stack in stacks {
                wanted.add_for_finding(stack, 0, false);
            }
        }
    }
}
