//! Chooses the nodes and edges that make a readable picture.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::algo::{DfsSpace, has_path_connecting};
use petgraph::graph::{DiGraph, EdgeIndex, EdgeReference, NodeIndex};
use petgraph::visit::{EdgeFiltered, EdgeRef};

use super::call_graph::{CallGraph, NodeSelection, cutoff};
use super::contexts::Contexts;
use super::paths::{Hop, SamplePaths, SiteId};
use super::pruning::Pruning;
use super::weigh::{Edge, Node, connect, weigh_nodes};
use crate::Result;
use crate::profile::{FrameKind, View};
use crate::util::timings;

type Graph = DiGraph<Node, Edge>;

/// The search for redundant edges takes time by the square of their number. Beyond this many the
/// picture is unreadable anyway.
const MAX_EDGES_TO_SIMPLIFY: usize = 5_000;

/// Every thread's stack starts with these, so a picture that had them would merge all threads there.
const THREAD_STARTS: &[&str] = &[
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "__GI___clone",
    "__GI___clone3",
    "start_thread",
    "thread_start",
    "execute_native_thread_routine",
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "ret_from_fork",
    "ret_from_fork_asm",
    "kthread",
    "RtlUserThreadStart",
    "BaseThreadInitThunk",
];

impl CallGraph {
    /// The graph for a picture. It keeps the nodes that tell the most, drops edges that others
    /// imply, and obeys the view's `call_tree`.
    ///
    /// # Errors
    ///
    /// If a diff's values add up to more than 64 bits can hold.
    pub(crate) fn for_drawing(view: &View, pruning: Pruning) -> Result<Self> {
        let view = view.netted(!view.has_threads())?;
        Ok(select(&view, pruning))
    }
}

fn select(view: &View, pruning: Pruning) -> CallGraph {
    let contexts = view
        .options()
        .call_tree
        .then(|| Arc::new(Contexts::new(view, pruning.node_fraction)));
    let paths = &SamplePaths::in_contexts(view, contexts.as_deref());
    let phase = timings::phase("graph");
    let mut nodes = weigh_nodes(paths);
    nodes.truncate(
        contexts
            .as_ref()
            .map_or(usize::MAX, |contexts| contexts.light()),
    );
    drop(phase);

    let _phase = timings::phase("prune");
    nodes.retain(|node| node.span > 0 && !(view.options().drop_negative && node.is_negative()));
    if view.has_threads() {
        nodes.retain(|node| {
            node.flat.sum != 0 || !THREAD_STARTS.contains(&view.frame(node.frame).function())
        });
    }
    let all_nodes = nodes.len();
    let span = view.samples().map(|(_, amount)| amount.sum.abs()).sum();
    let is_notable = |node: &Node| {
        view.notable_functions
            .iter()
            .any(|function| function == view.frame(node.frame).function())
    };
    nodes.retain(|node| node.span >= cutoff(span, pruning.node_fraction) || is_notable(node));
    let heavy_nodes = nodes.len();
    nodes.sort_by_key(|node| Reverse(node.span));

    let mut graph = connect(paths, &nodes);
    if let Some(budget) = pruning.node_count.filter(|&budget| budget < heavy_nodes) {
        let mut ranked: Vec<_> = graph.node_indices().collect();
        ranked.sort_by_cached_key(|&node| {
            (
                Reverse(interest(&graph, node)),
                view.name(graph[node].frame),
            )
        });
        nodes = ranked.into_iter().map(|node| graph[node]).collect();
        if view.has_threads() || view.is_joined() {
            nodes = heaviest_pairs(paths, &nodes, budget);
        }
        // They take the places of the last ones that fit.
        let mut notable: Vec<_> = nodes
            .extract_if(budget.., |node| is_notable(node))
            .collect();
        nodes.truncate(budget);
        while nodes.len() + notable.len() > budget
            && let Some(last) = nodes.iter().rposition(|node| !is_notable(node))
        {
            nodes.remove(last);
        }
        nodes.append(&mut notable);
        graph = connect(paths, &nodes);
    }
    let light_edges = drop_light_edges(&mut graph, cutoff(span, pruning.edge_fraction));
    drop_redundant_edges(&mut graph);
    let light_nodes = all_nodes - heavy_nodes
        + contexts
            .as_ref()
            .map_or(0, |contexts| contexts.light_branches);
    let surplus_nodes = heavy_nodes - nodes.len();
    CallGraph::with_rows(
        view,
        graph,
        nodes.len(),
        NodeSelection {
            contexts,
            pruning,
            light_nodes,
            light_edges,
            surplus_nodes,
        },
    )
}

fn heaviest_edge(
    graph: &Graph,
    node: NodeIndex,
    direction: Direction,
) -> Option<EdgeReference<'_, Edge>> {
    graph
        .edges_directed(node, direction)
        .max_by_key(|edge| edge.weight().amount.sum.abs())
}

/// How much a reader learns from a node: the weight that ends there, and the weight that joins or
/// leaves its main path there. A link in a plain chain of calls has neither.
fn interest(graph: &Graph, node: NodeIndex) -> i128 {
    let Node { span, flat, .. } = graph[node];
    let off_path = |direction| {
        let main_path =
            heaviest_edge(graph, node, direction).map_or(0, |edge| edge.weight().amount.sum.abs());
        i128::from(span - main_path)
    };
    32 * i128::from(flat.sum.abs())
        + 16 * (off_path(Incoming) + off_path(Outgoing))
        + i128::from(span)
}

/// First the nodes that say who woke whom, for the heaviest wakeups that fit the budget: on each
/// side the thread or interrupt, and the innermost function. The other candidates follow, in their
/// order.
fn heaviest_pairs(paths: &SamplePaths<'_>, candidates: &[Node], budget: usize) -> Vec<Node> {
    let kinds: Vec<_> = (0..paths.sites().len())
        .map(|site| paths.kind(SiteId::new(site)))
        .collect();
    let mut unused = vec![None; kinds.len()];
    for node in candidates {
        unused[node.site.index()] = Some(*node);
    }
    let anchors = |hops: &[Hop]| {
        let mut sites = hops
            .iter()
            .map(|hop| hop.site())
            .filter(|site| unused[site.index()].is_some());
        let owner = sites
            .clone()
            .rfind(|site| kinds[site.index()] != FrameKind::Code)
            .or(sites.clone().next());
        [sites.next_back(), owner]
    };
    let mut pairs = HashMap::<_, i64>::default();
    paths.for_each(|_, weight, path| {
        let [woken, woken_owner] = anchors(&path.woken);
        let [waker, waker_owner] = anchors(&path.waker);
        *pairs
            .entry([woken, waker, woken_owner, waker_owner])
            .or_default() += weight.sum;
    });
    let mut pairs: Vec<_> = pairs.into_iter().collect();
    pairs.sort_by_key(|&(sites, sum)| (Reverse(sum.abs()), sites));

    let mut chosen = Vec::new();
    for (sites, _) in pairs {
        let mut missing: Vec<_> = sites
            .into_iter()
            .flatten()
            .filter(|site| unused[site.index()].is_some())
            .collect();
        missing.sort();
        missing.dedup();
        if chosen.len() + missing.len() > budget && !chosen.is_empty() {
            break;
        }
        chosen.extend(
            sites
                .iter()
                .flatten()
                .filter_map(|site| unused[site.index()].take()),
        );
    }
    chosen.extend(
        candidates
            .iter()
            .filter(|node| unused[node.site.index()].is_some()),
    );
    chosen
}

/// Returns how many went. A node keeps its heaviest way in, or else out, so that none floats free.
fn drop_light_edges(graph: &mut Graph, least: i64) -> usize {
    let mut is_kept: Vec<_> = graph
        .edge_weights()
        .map(|edge| edge.amount.sum.abs() >= least)
        .collect();
    for node in graph.node_indices() {
        let calls = graph
            .edges_directed(node, Incoming)
            .filter(|edge| !edge.weight().is_wakes);
        let caller = calls.max_by_key(|edge| edge.weight().amount.sum.abs());
        if let Some(edge) = caller.or_else(|| heaviest_edge(graph, node, Outgoing)) {
            is_kept[edge.id().index()] = true;
        }
    }
    keep_edges(graph, &is_kept);
    is_kept.iter().filter(|&&is_kept| !is_kept).count()
}

/// Drops, lightest first, each residual call whose ends are joined anyway by calls at least as
/// heavy.
fn drop_redundant_edges(graph: &mut Graph) {
    if graph.edge_count() > MAX_EDGES_TO_SIMPLIFY {
        return;
    }
    let mut residual: Vec<_> = graph
        .edge_references()
        .filter(|edge| edge.weight().is_residual && !edge.weight().is_wakes)
        .collect();
    residual.sort_by_key(|edge| edge.weight().amount.sum.abs());
    let mut is_kept = vec![true; graph.edge_count()];
    let mut space = DfsSpace::new(&*graph);
    for edge in residual {
        is_kept[edge.id().index()] = false;
        let others = EdgeFiltered::from_fn(&*graph, |other| {
            let is_as_heavy = other.weight().amount.sum.abs() >= edge.weight().amount.sum.abs();
            is_kept[other.id().index()] && is_as_heavy && !other.weight().is_wakes
        });
        let is_needed =
            !has_path_connecting(&others, edge.source(), edge.target(), Some(&mut space));
        is_kept[edge.id().index()] = is_needed;
    }
    keep_edges(graph, &is_kept);
}

fn keep_edges(graph: &mut Graph, is_kept: &[bool]) {
    *graph = graph.filter_map(
        |_, node| Some(*node),
        |id: EdgeIndex, edge| is_kept[id.index()].then_some(*edge),
    );
}
