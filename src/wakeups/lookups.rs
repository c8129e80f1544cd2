//! Looks up the addresses that a report needs names for, and no others.

use foldhash::{HashMap, HashSet};

use super::analyses::{CauseSums, Delay};
use super::answers::{stalls, suspect_threads, waits};
use super::call_stacks::CallStacks;
use super::facts::Waker;
use super::needs::Needs;
use super::options::Weight;
use super::own_code::whose;
use super::plumbing::Whose;
use super::scope::Scope;
use crate::messages::{Warning, Warnings};
use crate::profile::{Layer, LocationId, MappingId};
use crate::symbols::Symbolizer;
use crate::trace::{StackId, Standing, ThreadId};

/// Looks up each distinct address once.
pub(crate) fn symbolize(
    scope: &mut Scope,
    needs: Needs,
    symbolizer: &Symbolizer,
    warnings: &mut Warnings,
) {
    let needs = match needs {
        // These weigh the same stacks.
        Needs::Stacks(Weight::Wait | Weight::Ready | Weight::Run) => Needs::Stacks(Weight::Wakeups),
        other => other,
    };
    // A caller may have dropped the warnings of the earlier time.
    let is_done = |(done, warned): &(Needs, Vec<Warning>)| {
        *done == needs && warnings.as_slice().starts_with(warned)
    };
    if scope.lookups.iter().any(is_done) {
        return;
    }
    let passes: &[fn(&Scope, Needs) -> Vec<_>] = match needs {
        Needs::Nothing | Needs::Exits => &[],
        Needs::Interrupts | Needs::Findings | Needs::Stacks(_) => &[wanted_locations],
        Needs::Waits => &[ends_of_waits, stacks_of_longest_waits],
    };
    for pass in passes {
        let wanted = pass(scope, needs);
        scope.stacks.symbolize(&wanted, symbolizer, warnings);
    }
    scope.lookups.push((needs, warnings.as_slice().to_vec()));
}

/// The kernel's part of each waker's stack, which tells a timeout from a stall.
fn ends_of_waits(scope: &Scope, _: Needs) -> Vec<(LocationId, u64)> {
    let mut wanted = Wanted::new(&scope.stacks);
    waits::candidates(scope)
        .for_each(|delay| wanted.add(scope.stacks.of_interrupt(delay.pause.by_stack), 1));
    wanted.into_locations()
}

fn stacks_of_longest_waits(scope: &Scope, _: Needs) -> Vec<(LocationId, u64)> {
    let mut wanted = Wanted::new(&scope.stacks);
    for longest in waits::longest(scope) {
        for delay in std::iter::successors(Some(longest), |delay| delay.before.as_deref()) {
            for stack in [delay.pause.stack, delay.pause.by_stack] {
                wanted.add(scope.stacks.all(stack), 0);
            }
            wanted.add_for_finding(delay.pause.stack, 1, true);
        }
    }
    wanted.into_locations()
}

/// Locations, each with the number of wakeups or samples that would miss its name.
struct Wanted<'a> {
    stacks: &'a CallStacks,
    counts: Vec<Option<u64>>,
    /// Whose each location is, going by its module.
    by_module: HashMap<Option<MappingId>, Whose>,
}

impl<'a> Wanted<'a> {
    fn new(stacks: &'a CallStacks) -> Self {
        Self {
            stacks,
            counts: vec![None; stacks.code.locations.len()],
            by_module: HashMap::default(),
        }
    }

    fn into_locations(self) -> Vec<(LocationId, u64)> {
        let locations = (0..self.counts.len()).map(LocationId::new);
        locations
            .zip(self.counts)
            .filter_map(|(location, count)| Some((location, count?)))
            .collect()
    }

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
    let mut wanted = Wanted::new(stacks);
    if needs != Needs::Stacks(Weight::Cpu) {
        for (cause, &CauseSums { wakeups: count, .. }) in scope.sums.causes.all() {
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
        _ => Weight::Wakeups,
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
    wanted.into_locations()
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
    for Delay { pause, .. } in stalls::candidates(scope) {
        wanted.add_for_finding(pause.stack, 0, true);
        wanted.add_for_finding(pause.by_stack, 0, false);
        wanted.add(scope.stacks.of_interrupt(pause.by_stack), 0);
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
