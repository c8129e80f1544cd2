//! Looks up the addresses that a report needs names for, and no others.

use foldhash::{HashMap, HashSet};

use super::call_stacks::CallStacks;
use super::needs::SymbolNeeds;
use crate::messages::{Warning, Warnings};
use crate::profile::{Layer, LocationId, MappingId};
use crate::symbols::Symbolizer;
use crate::trace::{ProcessRole, StackId, ThreadId};
use crate::wakeups::chains::sums::CauseSums;
use crate::wakeups::findings::{candidate_threads, stalls};
use crate::wakeups::options::Weight;
use crate::wakeups::own_code::code_owner;
use crate::wakeups::own_code::interpreters::language_of;
use crate::wakeups::own_code::known_code::CodeOwner;
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::waits;
use crate::wakeups::waits::sums::Delay;

/// Looks up each distinct address once.
pub(crate) fn symbolize(
    scope: &mut Scope,
    needs: SymbolNeeds,
    symbolizer: &Symbolizer,
    warnings: &mut Warnings,
) {
    let needs = match needs {
        // These weigh the same stacks.
        SymbolNeeds::Stacks(Weight::Wait | Weight::Ready | Weight::Run) => {
            SymbolNeeds::Stacks(Weight::Wakeups)
        }
        other => other,
    };
    if let (Some(busy), SymbolNeeds::Findings | SymbolNeeds::Stacks(Weight::Wakeups)) =
        (&mut scope.with_busy_wakeups, needs)
    {
        symbolize(busy, needs, symbolizer, warnings);
    }
    // A caller may have dropped the warnings of the earlier time.
    let is_done = |(done, warned): &(SymbolNeeds, Vec<Warning>)| {
        *done == needs && warnings.as_slice().starts_with(warned)
    };
    if scope.lookups.iter().any(is_done) {
        return;
    }
    let passes: &[fn(&Scope, SymbolNeeds) -> Vec<_>] = match needs {
        SymbolNeeds::Nothing | SymbolNeeds::Exits => &[],
        SymbolNeeds::Interrupts | SymbolNeeds::Findings | SymbolNeeds::Stacks(_) => {
            &[wanted_locations]
        }
        SymbolNeeds::Waits => &[ends_of_waits, stacks_of_longest_waits],
    };
    for pass in passes {
        let wanted = pass(scope, needs);
        scope.stacks.symbolize(&wanted, symbolizer, warnings);
    }
    scope.findings.take();
    scope.lookups.push((needs, warnings.as_slice().to_vec()));
}

/// What tells a stall from a wait that is meant: the kernel's part of a waker's stack, and the kernel's and
/// the C library's part of the wait's own, or all of it for an open one.
fn ends_of_waits(scope: &Scope, _: SymbolNeeds) -> Vec<(LocationId, u64)> {
    let mut wanted = WantedLocations::new(&scope.stacks);
    for Delay { pause, .. } in waits::candidates(scope) {
        wanted.add(scope.stacks.of_interrupt(pause.by_stack), 1);
        if pause.is_open && !pause.has_run_out {
            wanted.add(scope.stacks.all(pause.stack), 0);
        } else if !pause.has_run_out {
            let frames = scope.stacks.all(pause.stack);
            let system = frames
                .iter()
                .take_while(|&&frame| scope.stacks.layer(frame) != Layer::Application);
            wanted.add(&frames[..system.count()], 0);
        }
    }
    wanted.into_locations()
}

fn stacks_of_longest_waits(scope: &Scope, _: SymbolNeeds) -> Vec<(LocationId, u64)> {
    let mut wanted = WantedLocations::new(&scope.stacks);
    for longest in waits::longest(scope) {
        for delay in longest.critical_path() {
            for stack in [delay.pause.stack, delay.pause.by_stack] {
                wanted.add(scope.stacks.all(stack), 0);
            }
            wanted.add_for_finding(delay.pause.stack, 1, true);
        }
    }
    wanted.into_locations()
}

/// Locations, each with the number of wakeups or samples that would miss its name.
struct WantedLocations<'a> {
    stacks: &'a CallStacks,
    counts: Vec<Option<u64>>,
    /// Whose each location is, going by its module.
    by_module: HashMap<Option<MappingId>, CodeOwner>,
}

impl<'a> WantedLocations<'a> {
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
        let (mut has_own, mut is_interpreted) = (false, false);
        for &frame in self.stacks.all(stack) {
            let location = self.stacks.code.location(frame);
            let code_owner = match self.stacks.layer(frame) {
                Layer::Kernel => continue,
                Layer::System => CodeOwner::System,
                Layer::Application => *self
                    .by_module
                    .entry(location.mapping_id())
                    .or_insert_with(|| code_owner(location, None)),
            };
            match code_owner {
                CodeOwner::Own | CodeOwner::Package => {
                    self.add(&[frame], if has_own { 0 } else { count })
                }
                CodeOwner::System if !is_followed => {}
                CodeOwner::System
                | CodeOwner::Runtime
                | CodeOwner::Loop
                | CodeOwner::SharedLoop => self.add(&[frame], 0),
            }
            has_own |= matches!(code_owner, CodeOwner::Own | CodeOwner::Package);
            is_interpreted |= code_owner == CodeOwner::Runtime
                && location
                    .mapping()
                    .is_some_and(|module| language_of(module.path).is_some());
        }
        // Its system call may be all that can be named, and no symbols would change that.
        if is_interpreted && !has_own {
            return self.add(self.stacks.of_interrupt(stack), 0);
        }

        self.add(
            self.stacks.to_name(stack),
            if has_own || is_followed { 0 } else { count },
        );
    }
}

fn wanted_locations(scope: &Scope, needs: SymbolNeeds) -> Vec<(LocationId, u64)> {
    let stacks = &scope.stacks;
    let mut wanted = WantedLocations::new(stacks);
    if needs != SymbolNeeds::Stacks(Weight::Cpu) {
        for (cause, &CauseSums { wakeups: count, .. }) in scope.sums.causes.all() {
            cause
                .trigger
                .map(|stack| wanted.add(stacks.of_interrupt(stack), count));
        }
    }
    if matches!(needs, SymbolNeeds::Findings | SymbolNeeds::Stacks(_))
        && needs != SymbolNeeds::Stacks(Weight::Cpu)
    {
        add_findings(scope, &mut wanted);
    }
    let weight = match needs {
        SymbolNeeds::Stacks(weight) => weight,
        _ => Weight::Wakeups,
    };
    for (pair, weights) in scope.sums.pairs.by(weight) {
        if matches!(needs, SymbolNeeds::Stacks(_)) && scope.selection.has(pair.thread) {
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

fn add_findings(scope: &Scope, wanted: &mut WantedLocations<'_>) {
    let candidates: HashSet<_> = candidate_threads(scope).into_iter().collect();
    let is_followed = |thread| scope.trace.role(thread) == ProcessRole::Followed;
    for &thread in &candidates {
        if let Some((_, stack)) = scope.trace.thread(thread).starter {
            wanted.add_for_finding(stack, scope.names.is_in_crowd(thread).into(), false);
        }
    }
    let programs: HashSet<_> = candidates
        .iter()
        .map(|&thread| scope.names.owner(thread))
        .collect();
    let mut seen = HashSet::default();
    for (pair, weights) in &scope.sums.pairs.wakeups {
        if candidates.contains(&pair.thread) {
            wanted.add_for_finding(pair.stack, weights.count, is_followed(pair.thread));
        } else if programs.contains(scope.names.owner(pair.thread)) && seen.insert(pair.stack) {
            // A program's other waits show which functions are only helpers.
            wanted.add_for_finding(pair.stack, 0, false);
        }
    }
    let steps = &scope.sums.steps;
    for (step, is_downstream) in steps.steps.keys().zip(steps.downstream_of(&candidates)) {
        if is_downstream
            && step.pair.waker.thread().is_some()
            && scope.selection.has(step.pair.thread)
        {
            wanted.add_for_finding(step.pair.stack, 0, false);
            wanted.add_for_finding(step.pair.waker_stack, 0, false);
        }
    }
    for Delay { pause, .. } in stalls::candidates(scope) {
        wanted.add_for_finding(pause.stack, 0, true);
        wanted.add_for_finding(pause.by_stack, 0, false);
        wanted.add(scope.stacks.of_interrupt(pause.by_stack), 0);
    }
    let process = |thread: ThreadId| scope.trace.thread(thread).process;
    let processes: HashSet<_> = candidates.into_iter().map(process).collect();
    for (thread, recent_samples) in scope.sums.recent_samples.threads.iter() {
        if processes.contains(&process(thread)) {
            let stacks: HashSet<_> = recent_samples
                .iter()
                .map(|recent_sample| recent_sample.stack)
                .collect();
            for stack in stacks {
                wanted.add_for_finding(stack, 0, false);
            }
        }
    }
}
