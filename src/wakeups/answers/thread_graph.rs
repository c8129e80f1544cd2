//! Who wakes whom among threads.

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::order::SharedSort;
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ThreadNode {
    /// `None` for an interrupt or an unknown waker.
    pub process: Option<String>,
    /// That of the threads, or the kind of the interrupt.
    pub name: String,
}

type Nodes = IndexSet<ThreadNode, RandomState>;

pub(crate) fn thread_graph(scope: &Scope, base: Option<&Scope>, ids: Option<Ids>) -> ThreadGraph {
    let is_diff = base.is_some();
    let mut nodes = Nodes::default();
    let mut weights = IndexMap::<_, f64, RandomState>::default();
    let mut add = |scope: &Scope, sign: f64| {
        let mut total = 0.0;
        for (ends, count) in count_edges(scope, ids, is_diff, &mut nodes) {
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
    let mut ranks: Vec<_> = (0..nodes.len()).collect();
    ranks.order_by_key(|&node| &nodes[node]);
    let mut rank_of = vec![0; nodes.len()];
    for (rank, node) in ranks.into_iter().enumerate() {
        rank_of[node] = rank;
    }
    let mut weights: Vec<([usize; 2], f64)> = weights.into_iter().collect();
    weights.order_by_key(|(ends, _)| ends.map(|node| rank_of[node]));
    let edge = |([waker, woken], weight): ([usize; 2], f64)| ThreadEdge {
        waker: nodes[waker].clone(),
        woken: nodes[woken].clone(),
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

/// Wakeups by the places of their waker and their woken thread among `nodes`.
fn count_edges(
    scope: &Scope,
    ids: Option<Ids>,
    is_diff: bool,
    nodes: &mut Nodes,
) -> IndexMap<[usize; 2], u64, RandomState> {
    let mut kinds = InterruptKinds::new(&scope.stacks);
    let mut places = vec![None; scope.trace.tasks.threads.len()];
    let mut place = |thread: ThreadId, nodes: &mut Nodes| {
        *places[thread.index()].get_or_insert_with(|| {
            nodes
                .insert_full(thread_node(scope, thread, ids, is_diff))
                .0
        })
    };
    let outsider = |name, nodes: &mut Nodes| {
        nodes
            .insert_full(ThreadNode {
                process: None,
                name,
            })
            .0
    };
    let mut edges = IndexMap::default();
    for (pair, weights) in scope.pairs(Weight::Wakeups) {
        let waker = match pair.waker {
            Waker::Thread(waker) => place(waker, nodes),
            Waker::Interrupt => {
                let kind = kinds.of(pair.waker_stack);
                outsider(scope.names.interrupt_label(pair.thread, kind), nodes)
            }
            Waker::Unknown => outsider(UNKNOWN_WAKER.to_owned(), nodes),
        };
        *edges.entry([waker, place(pair.thread, nodes)]).or_default() += weights.count;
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
