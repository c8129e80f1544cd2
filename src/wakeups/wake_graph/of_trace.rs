//! Makes the wake graph of a trace, or of a trace and its base.

use foldhash::HashMap;
use petgraph::graph::NodeIndex;
use std::ops::Range;

use super::builder::{End, TIMER, WakeGraphBuilder};
use super::model::{BoxKind, CodeRole, RowCode, WakeCost, WakeGraph};
use super::pools::Pools;
use super::steps::{Step, StepSums};
use super::wait_kinds::wait_kind;
use crate::profile::Pattern;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{ProcessRole, StackId, ThreadId};
use crate::wakeups::findings::candidates::is_same_rhythm;
use crate::wakeups::findings::place::Place;
use crate::wakeups::names::UNKNOWN_WAKER;
use crate::wakeups::own_code::{self, Call, Ownership};
use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;
use crate::wakeups::stacks::call_stacks::InterruptKinds;
use crate::wakeups::stacks::pairs::{Pair, Weights};
use crate::wakeups::summary::{Finding, LoopCallback};

/// What of a trace its wake graph shows.
#[derive(Debug, Default)]
pub(crate) struct GraphScope {
    /// Boxes have no rows of code.
    pub only_threads: bool,
    /// Only the chains that come through the findings' threads count.
    pub only_findings: bool,
    /// Like threads are not made a pool.
    pub shows_tids: bool,
    /// Only the wakeups with such a function in either stack count.
    pub focus: Option<Pattern>,
    /// The wakeups with such a function in either stack do not count.
    pub ignore: Option<Pattern>,
    /// Such a function is no row.
    pub hide: Option<Pattern>,
}

pub(crate) fn wake_graph(
    scope: &Scope,
    base: Option<&Scope>,
    findings: Vec<Finding>,
    shown: &GraphScope,
) -> WakeGraph {
    let mut builder = WakeGraphBuilder::default();
    let mut now = TraceSide::new(scope, shown, &findings, &mut builder, base.is_some());
    now.add_steps(|weights| WakeCost {
        wakeups: weights.count,
        run_ns: weights.run_ns,
        wait_ns: weights.wait_ns,
        ready_ns: weights.ready_ns,
        ..WakeCost::default()
    });
    now.describe_boxes();
    // The base's event loops are taken to run what they run now, so that their rows meet.
    let callbacks = std::mem::take(&mut now.callbacks);
    drop(now);
    if let Some(base) = base {
        let mut before = TraceSide::new(base, shown, &[], &mut builder, true);
        before.callbacks = callbacks;
        before.add_steps(|weights| WakeCost {
            base_wakeups: weights.count,
            ..WakeCost::default()
        });
    }
    let measure = if scope.sums.counting.all_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    let mut graph = WakeGraph {
        findings,
        duration_s: Some(scope.duration_s()),
        base_duration_s: base.map(Scope::duration_s),
        measure: measure.to_owned(),
        ..builder.finish()
    };
    graph.follow_findings();
    graph
}

/// Adds the wakeups of the input, or of its base.
struct TraceSide<'a> {
    scope: &'a Scope,
    shown: &'a GraphScope,
    findings: &'a [Finding],
    builder: &'a mut WakeGraphBuilder,
    ownership: Ownership<'a>,
    kinds: InterruptKinds<'a>,
    pools: Pools<'a>,
    boxes: HashMap<ThreadId, usize>,
    /// By box, the callbacks that its event loop wakes for.
    callbacks: HashMap<usize, Vec<LoopCallback>>,
    ends: HashMap<(usize, StackId, CodeRole), Vec<NodeIndex>>,
}

impl<'a> TraceSide<'a> {
    fn new(
        scope: &'a Scope,
        shown: &'a GraphScope,
        findings: &'a [Finding],
        builder: &'a mut WakeGraphBuilder,
        is_comparison: bool,
    ) -> Self {
        let mut pools = Pools::new(scope);
        pools.shows_pids = !is_comparison;
        pools.shows_tids = shown.shows_tids && !is_comparison;
        let mut side = Self {
            scope,
            shown,
            findings,
            builder,
            ownership: Ownership::new(&scope.stacks),
            kinds: InterruptKinds::new(&scope.stacks),
            pools,
            boxes: HashMap::default(),
            callbacks: HashMap::default(),
            ends: HashMap::default(),
        };
        side.mark_findings();
        side
    }

    fn mark_findings(&mut self) {
        for (index, finding) in self.findings.iter().enumerate() {
            for (rank, &thread) in finding.threads.iter().enumerate() {
                let owner = self.box_of(thread);
                if rank == 0 {
                    self.builder.boxes[owner].findings.push(index);
                }
                self.builder
                    .named
                    .extend(finding.function.clone().map(|function| (owner, function)));
                if !finding.callbacks.is_empty() {
                    self.callbacks
                        .entry(owner)
                        .or_insert_with(|| finding.callbacks.clone());
                }
                // Two timeouts in turn have no one period.
                for callback in finding
                    .callbacks
                    .iter()
                    .filter(|_| finding.has_one_period())
                {
                    self.builder.periods.extend(
                        callback
                            .period_ms
                            .map(|ms| ((owner, callback.function.clone()), ms)),
                    );
                }
            }
        }
    }

    fn box_of(&mut self, thread: ThreadId) -> usize {
        let add = || {
            self.builder
                .add_box(self.pools.key(thread, &self.ownership))
        };
        *self.boxes.entry(thread).or_insert_with(add)
    }

    fn counts(&self, pair: &Pair) -> bool {
        let stacks = &self.scope.stacks;
        let has = |pattern: &Pattern| {
            let of_waker = match pair.waker {
                Waker::Interrupt => stacks.of_interrupt(pair.waker_stack),
                Waker::Thread(_) | Waker::Unknown => stacks.all(pair.waker_stack),
            };
            let frames = stacks.all(pair.stack).iter().chain(of_waker);
            let functions = frames.flat_map(|&frame| stacks.function_names(frame));
            let threads = pair.waker.thread().into_iter().chain([pair.thread]);
            let names = &self.scope.names;
            let tasks = threads.flat_map(|thread| [names.thread(thread), names.process(thread)]);
            functions
                .chain(tasks.flatten())
                .any(|name| pattern.is_match(name))
        };
        self.scope.selection.has(pair.thread)
            && self.shown.focus.as_ref().is_none_or(has)
            && !self.shown.ignore.as_ref().is_some_and(has)
    }

    /// Adds the steps that count, and those that lead to them.
    fn add_steps(&mut self, cost_of: impl Fn(&Weights) -> WakeCost) {
        let scope = self.scope;
        let steps = &scope.sums.steps.steps;
        // A chain starts at the recorder's command, and not at the recorder.
        let is_recorder = |thread| {
            scope.trace.role(thread) == ProcessRole::Recorder && !scope.selection.has(thread)
        };
        let is_cut = |pair: &Pair| pair.waker.thread().is_some_and(is_recorder);
        let of_findings = self
            .findings
            .iter()
            .flat_map(|finding| finding.threads.iter().copied());
        let is_downstream = scope.sums.steps.downstream_of(&of_findings.collect());
        let cost = |((step, sums), is_downstream): ((&Step, &StepSums), bool)| {
            let busy_wakeups = if is_downstream && step.before.is_some() {
                sums.busy_wakeups
            } else {
                0
            };
            let cost = WakeCost {
                busy_wakeups,
                ..cost_of(&sums.weights)
            };
            let counts = cost != WakeCost::default()
                && (is_downstream || !self.shown.only_findings)
                && self.counts(&step.pair);
            counts.then_some(cost)
        };
        let costs: Vec<_> = steps.iter().zip(is_downstream).map(cost).collect();
        let mut is_needed: Vec<_> = costs.iter().map(Option::is_some).collect();
        for (index, step) in steps.keys().enumerate().rev() {
            if let Some(before) = step
                .before
                .filter(|_| is_needed[index] && !is_cut(&step.pair))
            {
                is_needed[before as usize] = true;
            }
        }
        // A step into a loop has a link for each of its callbacks.
        let mut links = vec![0..0; steps.len()];
        for (index, step) in steps
            .keys()
            .enumerate()
            .filter(|&(index, _)| is_needed[index])
        {
            let (before, waker) = match is_cut(&step.pair) {
                true => (None, Waker::Unknown),
                false => (step.before, step.pair.waker),
            };
            let before = before
                .and_then(|before| self.link_to_waker(&step.pair, links[before as usize].clone()));
            let (waker, woken) = self.ends_of(&Pair { waker, ..step.pair });
            let cost = costs[index].unwrap_or_default();
            let owner = self.box_of(step.pair.thread);
            let first = self.builder.link_count();
            for (number, &end) in woken.iter().enumerate() {
                let part = match woken.len() {
                    1 => cost,
                    _ => cost.map(|amount| {
                        LoopCallback::part_of(&self.callbacks[&owner], number, amount)
                    }),
                };
                self.builder
                    .add_link(before, [waker, end], part, Some(step.pair));
            }
            links[index] = first..self.builder.link_count();
        }
    }

    /// Of the links that had set a waker running, that of the callback in its stack, or else the first.
    fn link_to_waker(&mut self, pair: &Pair, mut links: Range<usize>) -> Option<usize> {
        if links.len() > 1
            && let Some(waker) = pair.waker.thread()
        {
            let owner = self.box_of(waker);
            let calls = self.ownership.calls(pair.waker_stack);
            let is_waking = |callback: &LoopCallback| {
                calls
                    .iter()
                    .any(|call| call.function() == callback.function)
            };
            return links.nth(
                self.callbacks
                    .get(&owner)?
                    .iter()
                    .position(is_waking)
                    .unwrap_or(0),
            );
        }
        links.next()
    }

    /// The waker's end, and the woken thread's or those of its callbacks.
    fn ends_of(&mut self, pair: &Pair) -> (NodeIndex, Vec<NodeIndex>) {
        // Only the subject's wakeups have had their addresses looked up.
        let [stack, waker_stack] =
            match self.scope.selection.has(pair.thread) && !self.shown.only_threads {
                true => [pair.stack, pair.waker_stack],
                false => [StackId::default(); 2],
            };
        let (waker, role) = match pair.waker {
            Waker::Thread(waker) => (
                self.end(waker, waker_stack, CodeRole::Wakes)[0],
                CodeRole::Waits,
            ),
            Waker::Unknown => (
                self.builder.add_source(BoxKind::Unknown, UNKNOWN_WAKER),
                CodeRole::Runs,
            ),
            Waker::Interrupt => {
                let kind = self.kinds.of(pair.waker_stack);
                let name = match kind {
                    InterruptKind::Timer => TIMER.to_owned(),
                    _ => self.scope.names.interrupt_label(pair.thread, kind),
                };
                let role = if kind == InterruptKind::Disk {
                    CodeRole::Waits
                } else {
                    CodeRole::Runs
                };
                (self.builder.add_source(BoxKind::Interrupt, &name), role)
            }
        };
        (waker, self.end(pair.thread, stack, role))
    }

    /// With [`CodeRole::Runs`] there is one for each of the box's callbacks, if it waits in its loop.
    fn end(&mut self, thread: ThreadId, stack: StackId, role: CodeRole) -> Vec<NodeIndex> {
        let owner = self.box_of(thread);
        if let Some(ends) = self.ends.get(&(owner, stack, role)) {
            return ends.clone();
        }
        let (mut calls, mut is_own) = (Vec::new(), false);
        if self.builder.boxes[owner].kind == BoxKind::Threads {
            (calls, is_own) = self.calls(stack, role);
        }
        let stacks = &self.scope.stacks;
        let functions = stacks
            .all(stack)
            .iter()
            .flat_map(|&frame| stacks.function_names(frame));
        let wait = wait_kind(functions).filter(|_| role != CodeRole::Wakes);
        // A loop of the user's own making is a wait outside all its callbacks.
        let is_in_callback =
            |callback: &LoopCallback| calls.iter().any(|call| call.function == callback.function);
        let is_in_loop = match is_own {
            true => !self
                .callbacks
                .get(&owner)
                .into_iter()
                .flatten()
                .any(is_in_callback),
            false => !calls.is_empty() && own_code::has_loop(&self.ownership.calls(stack)),
        };
        let callbacks = self
            .callbacks
            .get(&owner)
            .filter(|_| role == CodeRole::Runs && is_in_loop);
        let (row_role, rows) = match (callbacks, role) {
            (Some(callbacks), _) => (
                role,
                callbacks
                    .iter()
                    .map(|callback| vec![row_of(callback)])
                    .collect(),
            ),
            (None, CodeRole::Runs) => (CodeRole::Waits, vec![calls]),
            (None, _) => (role, vec![calls]),
        };
        let add = |mut calls: Vec<RowCode>| {
            calls
                .iter_mut()
                .take(1)
                .for_each(|innermost| innermost.wait = wait);
            self.builder.add_end(End {
                owner,
                role: row_role,
                calls,
            })
        };
        let ends: Vec<_> = rows.into_iter().map(add).collect();
        self.ends.insert((owner, stack, role), ends.clone());
        ends
    }

    /// The user's functions and `true`, or else the one that a finding would name.
    fn calls(&self, stack: StackId, role: CodeRole) -> (Vec<RowCode>, bool) {
        let calls = self.ownership.calls(stack);
        let is_shown = |code: &RowCode| {
            !self
                .shown
                .hide
                .as_ref()
                .is_some_and(|hide| hide.is_match(&code.function))
        };
        let code = |call: &Call<'_>| Place::of_call(call).row_code();
        let inner = if role == CodeRole::Wakes && !own_code::is_parked(&calls) {
            &calls
        } else {
            own_code::inside_loop(&calls)
        };
        let own: Vec<_> = own_code::users(inner).map(code).filter(is_shown).collect();
        if !own.is_empty() {
            return (own, true);
        }
        // The system's ways to wake a thread are all alike, and not worth a row.
        let place =
            Place::of_stack(self.scope, &self.ownership, stack).filter(|_| role != CodeRole::Wakes);
        (
            place.iter().map(Place::row_code).filter(is_shown).collect(),
            false,
        )
    }

    /// Gives each box its threads, and the period that they agree on.
    fn describe_boxes(&mut self) {
        let mut periods = vec![Vec::new(); self.builder.boxes.len()];
        for (&thread, &owner) in &self.boxes {
            self.builder.boxes[owner]
                .tids
                .push(self.scope.names.tid(thread));
            periods[owner].push(self.scope.period_ms(thread));
        }
        for (owner, periods) in self.builder.boxes.values_mut().zip(periods) {
            owner.tids.sort_unstable();
            let agreed = periods
                .into_iter()
                .collect::<Option<Vec<_>>>()
                .and_then(|periods| {
                    let shortest = periods.iter().copied().reduce(f64::min)?;
                    periods
                        .iter()
                        .all(|&ms| is_same_rhythm(Some(ms), Some(shortest)))
                        .then_some(shortest)
                });
            let found = match owner.findings[..] {
                [only] if self.findings[only].threads.len() == owner.tids.len() => self.findings
                    [only]
                    .period_ms
                    .filter(|_| self.findings[only].has_one_period()),
                _ => None,
            };
            owner.period_ms = found.or(agreed).filter(|_| owner.kind == BoxKind::Threads);
        }
    }
}

fn row_of(callback: &LoopCallback) -> RowCode {
    RowCode {
        function: callback.function.clone(),
        file: callback.file.clone().unwrap_or_default(),
        line: callback.line.unwrap_or(0),
        ..RowCode::default()
    }
}
