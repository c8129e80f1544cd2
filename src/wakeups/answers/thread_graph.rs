//! Who wakes whom among threads.

use std::collections::BTreeMap;

use crate::trace::ThreadId;
use crate::wakeups::call_stacks::InterruptKinds;
use crate::wakeups::facts::Waker;
use crate::wakeups::names::UNKNOWN_WAKER;
use crate::wakeups::options::{Ids, Weight};
use crate::wakeups::scope::Scope;

/// Who wakes whom among threads. [`crate::render::draw_threads`] makes a picture of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ThreadGraph {
    /// By waker, and then by the woken thread.
    pub edges: Vec<ThreadEdge>,
    /// All the wakeups; in a diff, the base's per second.
    pub total: f64,
    /// The length of the window.
    pub duration_s: f64,
    /// The weights are changes from a base, per second.
    pub is_diff: bool,
    /// The weights include the wakeups that found the CPU busy.
    pub counts_busy_wakeups: bool,
}

/// The wakeups of one node by another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadEdge {
    /// A thread, an interrupt or something unknown.
    pub waker: ThreadNode,
    /// A thread.
    pub woken: ThreadNode,
    /// How many there are; in a diff, how many more per second.
    pub weight: f64,
}

/// Threads of one process that share a name are one node, as a pool's are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ThreadNode {
    /// `None` for an interrupt or an unknown waker.
    pub process: Option<String>,
    /// That of the threads, or the kind of the interrupt.
    pub name: String,
}

pub(crate) fn thread_graph(scope: &Scope, base: Option<&Scope>, ids: Option<Ids>) -> ThreadGraph {
    let is_diff = base.is_some();
    let mut weights = BTreeMap::<_, f64>::new();
    let mut add = |scope: &Scope, sign: f64| {
        let mut total = 0.0;
        for (ends, count) in count_edges(scope, ids, is_diff) {
            let weight = if is_diff {
                scope.rate(count).unwrap_or(0.0)
            } else {
                count as f64
            };
            *weights.entry(ends).or_default() += sign * weight;
            total += weight;
        }
        total
    };
    let own_total = add(scope, 1.0);
    let total = base.map_or(own_total, |base| add(base, -1.0));
    let edge = |((waker, woken), weight)| ThreadEdge {
        waker,
        woken,
        weight,
    };
    ThreadGraph {
        edges: weights.into_iter().map(edge).collect(),
        total,
        duration_s: scope.duration_s(),
        is_diff,
        counts_busy_wakeups: scope.sums.counting.all_wakeups,
    }
}

/// Wakeups by (waker, woken).
fn count_edges(
    scope: &Scope,
    ids: Option<Ids>,
    is_diff: bool,
) -> BTreeMap<(ThreadNode, ThreadNode), u64> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut by_thread = BTreeMap::new();
    for (pair, weights) in scope.pairs(Weight::Wakeups) {
        let kind = (pair.waker == Waker::Interrupt).then(|| kinds.of(pair.waker_stack));
        *by_thread
            .entry((pair.waker, kind, pair.thread))
            .or_insert(0) += weights.count;
    }
    let node = |thread| thread_node(scope, thread, ids, is_diff);
    let outsider = |name| ThreadNode {
        process: None,
        name,
    };
    let mut edges = BTreeMap::new();
    for ((waker, kind, thread), count) in by_thread {
        let waker = match (waker, kind) {
            (Waker::Thread(waker), _) => node(waker),
            (_, Some(kind)) => outsider(scope.names.interrupt_label(thread, kind)),
            (_, None) => outsider(UNKNOWN_WAKER.to_owned()),
        };
        *edges.entry((waker, node(thread))).or_default() += count;
    }
    edges
}

/// Ids differ from run to run, so a diff shows none.
fn thread_node(scope: &Scope, thread: ThreadId, ids: Option<Ids>, is_diff: bool) -> ThreadNode {
    let names = &scope.names;
    let tid = names.tid(thread);
    let name = match names.thread(thread) {
        Some(name) if ids == Some(Ids::Thread) && !is_diff => format!("{name} ({tid})"),
        Some(name) => name.to_owned(),
        None if is_diff => "threads without a name".to_owned(),
        None => format!("thread {tid}"),
    };
    let process = match names
        .pid(thread)
        .filter(|_| !is_diff && !names.lacks_process_name(thread))
    {
        Some(pid) => format!("{} {pid}", names.process_label(thread)),
        None => names.process_label(thread),
    };
    ThreadNode {
        process: Some(process),
        name,
    }
}
