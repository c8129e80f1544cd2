//! Ranks the origins of wakeups by all that they set off.

pub(crate) mod paths;
pub(crate) mod sums;

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::changes::by_largest_change;
use super::scope::Scope;
use super::stacks::call_stacks::InterruptKinds;
use super::stats::distribution::WakeupTiming;
use super::summary::Chain;
use crate::trace::interrupts::InterruptKind;
use crate::trace::{ProcessRole, ThreadId};
use paths::first_step_of_command;
use sums::{Cause, CauseSums, Trigger};

/// Stands for threads that were left out of a very long path.
const SKIPPED: &str = "…";

/// Wakeups by the threads that they came through.
type PathCounts<'a> = BTreeMap<Vec<&'a str>, CauseSums>;

/// Where wakeups start. It serializes to the JSON of the `chains` report.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Origins {
    /// The heaviest first.
    pub origins: Vec<Origin>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
}

/// How the origins have changed from a base. It serializes to the JSON of the `chains` report.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct OriginChanges {
    /// The largest first.
    pub changes: Vec<OriginChange>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
}

/// The wakeups per second that the origins of one name cause.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct OriginChange {
    /// The source, the thread and its process.
    pub origin: String,
    /// In the base.
    pub base_rate: f64,
    /// Now.
    pub rate: f64,
    /// `rate - base_rate`.
    pub change: f64,
}

/// A thread that an interrupt or something unknown wakes, with all the wakeups that follow.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Origin {
    /// `timer`, `network`, `disk`, `input`, `interrupt`, `DPC`, `preemption` or `unknown`.
    pub source: &'static str,
    /// The thread that it wakes.
    pub thread: String,
    /// That thread's process.
    pub process: String,
    /// All the wakeups that it causes, direct or not.
    pub wakeups: u64,
    /// Those in which the source itself woke the thread.
    pub direct_wakeups: u64,
    /// The CPU time of all the threads that it sets running, in milliseconds a second.
    pub cpu_ms_per_s: Option<f64>,
    /// When its wakeups happen.
    pub timing: Option<WakeupTiming>,
    /// The commonest first.
    pub chains: Vec<Chain>,
    #[serde(skip)]
    id: ThreadId,
}

/// The sums of an origin that is one thread. A trace can have too many to name them all.
pub(crate) struct ThreadOrigin {
    pub id: ThreadId,
    pub trigger: Trigger<InterruptKind>,
    pub direct_wakeups: u64,
    pub sums: CauseSums,
}

/// The heaviest first. A process's threads of one name, such as a pool's, are one origin.
pub(crate) fn origins(scope: &Scope) -> Vec<Origin> {
    let mut namesakes = HashMap::default();
    let mut starts: Vec<_> = traced_causes(scope).map(|cause| cause.first.0).collect();
    starts.sort_unstable();
    starts.dedup();
    let first_namesake = |thread: ThreadId| match (
        scope.trace.tasks.threads[thread].process,
        scope.names.thread(thread),
    ) {
        (Some(process), Some(name)) => (
            thread,
            *namesakes
                .entry(((!scope.names.is_in_crowd(thread)).then_some(process), name))
                .or_insert(thread),
        ),
        _ => (thread, thread),
    };
    let firsts: HashMap<_, _> = starts
        .into_iter()
        .map(ThreadId)
        .map(first_namesake)
        .collect();
    origins_by(scope, &firsts)
}

/// A cause with the ends of its chain.
struct TracedCause<'a> {
    cause: Cause,
    sums: &'a CauseSums,
    first: ThreadId,
    last: ThreadId,
    /// How many steps of its path come before `first`.
    dropped_steps: usize,
}

/// A chain starts at the recorder's command, and not at the recorder.
fn traced_causes(scope: &Scope) -> impl Iterator<Item = TracedCause<'_>> {
    let processes = &scope.trace.tasks.processes;
    let has_recorder = processes
        .iter()
        .any(|process| process.role == ProcessRole::Recorder);
    let paths = &scope.sums.causes.paths;
    scope.sums.causes.all().map(move |(&cause, sums)| {
        let [first, last] = paths.ends(cause.path);
        let mut traced = TracedCause {
            cause,
            sums,
            first,
            last,
            dropped_steps: 0,
        };
        if has_recorder
            && let steps = paths.steps(cause.path)
            && let Some(index) = first_step_of_command(&scope.trace, &steps)
        {
            traced.first = steps[index].thread;
            traced.dropped_steps = index;
            traced.cause.trigger = Trigger::Unknown;
            traced.cause.is_direct = index + 1 == steps.len();
        }
        traced
    })
}

/// The heaviest first. What the recorder itself sets off is left out, unless it is asked for.
pub(super) fn origins_by_thread(scope: &Scope) -> Vec<ThreadOrigin> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut indexes = HashMap::default();
    let mut origins = Vec::new();
    for TracedCause {
        cause,
        sums,
        first: id,
        last,
        ..
    } in traced_causes(scope)
    {
        let is_set_aside =
            scope.trace.role(id) == ProcessRole::Recorder && !scope.selection.has(id);
        if is_set_aside || !scope.selection.has(last) {
            continue;
        }
        let trigger = cause.trigger.map(|stack| kinds.of(stack));
        let index = *indexes.entry((id, trigger)).or_insert(origins.len());
        if index == origins.len() {
            origins.push(ThreadOrigin {
                id,
                trigger,
                direct_wakeups: 0,
                sums: CauseSums::default(),
            });
        }
        origins[index].direct_wakeups += if cause.is_direct { sums.wakeups } else { 0 };
        origins[index].sums.merge(sums);
    }
    origins.retain(|origin| origin.sums.wakeups > 0);
    origins.sort_by_cached_key(|origin| {
        (
            std::cmp::Reverse(origin.sums.wakeups),
            origin.id,
            origin.trigger,
        )
    });
    origins
}

/// `representatives` has the thread under which each chain's first is listed.
fn origins_by(scope: &Scope, representatives: &HashMap<ThreadId, ThreadId>) -> Vec<Origin> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let labels: Vec<_> = (0..scope.trace.tasks.threads.len())
        .map(|_| std::cell::OnceCell::new())
        .collect();
    let label = |thread: ThreadId| {
        labels[thread.index()]
            .get_or_init(|| scope.names.short_label(thread))
            .as_str()
    };
    let mut by_origin: BTreeMap<_, (u64, PathCounts<'_>)> = BTreeMap::new();
    for traced in traced_causes(scope) {
        let TracedCause { cause, sums, .. } = traced;
        let trigger = cause.trigger.map(|stack| kinds.of(stack));
        if scope.selection.has(traced.last) {
            let origin = (representatives[&traced.first], trigger);
            let steps = scope.sums.causes.paths.steps(cause.path);
            let path = steps[traced.dropped_steps..].iter().flat_map(|step| {
                step.skips
                    .then_some(SKIPPED)
                    .into_iter()
                    .chain([label(step.thread)])
            });
            // Threads of one pool have one name, and are one step.
            let mut path: Vec<_> = path.collect();
            path.dedup();
            let (direct, paths) = by_origin.entry(origin).or_default();
            *direct += if cause.is_direct { sums.wakeups } else { 0 };
            paths.entry(path).or_default().merge(sums);
        }
    }
    let origin = |((id, trigger), (direct_wakeups, paths)): (
        (_, Trigger<InterruptKind>),
        (_, PathCounts<'_>),
    )| {
        let source = match trigger {
            Trigger::Unknown => "unknown",
            Trigger::Preemption => "preemption",
            Trigger::Interrupt(kind) => kind.name().unwrap_or(scope.names.interrupt_word(id)),
        };
        let mut sums = CauseSums::default();
        paths.values().for_each(|path| sums.merge(path));
        Origin {
            source,
            thread: label(id).to_owned(),
            process: scope.names.process_label(id),
            wakeups: sums.wakeups,
            cpu_ms_per_s: scope.ms_per_s(sums.cpu_ns),
            timing: sums.distribution.timing(scope.sums.span_ns()),
            direct_wakeups,
            chains: longest_chains(scope, source, &paths),
            id,
        }
    };
    by_origin.retain(|_, (_, paths)| paths.values().any(|path| path.wakeups > 0));
    let mut origins: Vec<_> = by_origin.into_iter().map(origin).collect();
    origins.sort_by_key(|origin| std::cmp::Reverse(origin.wakeups));
    origins
}

/// The paths that end somewhere. A step that is rarely taken does not count as going on, or
/// each chain would be shown with its rarest tail.
fn longest_chains(scope: &Scope, source: &str, paths: &PathCounts<'_>) -> Vec<Chain> {
    const RARE: u64 = 10;

    let mut onwards = HashMap::<&[&str], u64>::default();
    for (path, sums) in paths {
        for length in 1..path.len() {
            let most = onwards.entry(&path[..length]).or_default();
            *most = sums.wakeups.max(*most);
        }
    }
    let ends =
        |path: &[&str], wakeups: u64| onwards.get(path).map_or(0, |most| most * RARE) < wakeups;
    let chain = |(path, last): (&Vec<&str>, &CauseSums)| {
        let mut all = CauseSums::default();
        (1..=path.len())
            .filter_map(|length| paths.get(&path[..length]))
            .for_each(|step| all.merge(step));
        Chain {
            steps: std::iter::once(&source)
                .chain(path)
                .map(|&step| step.to_owned())
                .collect(),
            wakeups: last.wakeups,
            total_wakeups: all.wakeups,
            cpu_ms_per_s: scope.ms_per_s(all.cpu_ns),
            timing: last.distribution.timing(scope.sums.span_ns()),
        }
    };
    let mut chains: Vec<_> = paths
        .iter()
        .filter(|(path, sums)| ends(path, sums.wakeups))
        .map(chain)
        .collect();
    chains.sort_by_key(|chain| std::cmp::Reverse((chain.wakeups, chain.total_wakeups)));
    chains
}

/// Matches origins by name, as ids differ from run to run.
pub(crate) fn origin_changes(scope: &Scope, base: &Scope) -> Vec<OriginChange> {
    let rates = [base, scope].map(|scope| {
        origins(scope).into_iter().map(move |origin| {
            let thread = scope
                .names
                .thread(origin.id)
                .unwrap_or("a thread without a name");
            let name = format!("{} → {thread}  [{}]", origin.source, origin.process);
            (name, scope.rate(origin.wakeups).unwrap_or(0.0))
        })
    });
    let change = |(origin, [base_rate, rate]): (String, [f64; 2])| OriginChange {
        origin,
        base_rate,
        rate,
        change: rate - base_rate,
    };
    by_largest_change(rates).into_iter().map(change).collect()
}
