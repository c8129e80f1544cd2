//! The two passes over the samples: one weighs the nodes, the other the edges between those kept.

use foldhash::HashMap;
use petgraph::graph::{DiGraph, NodeIndex};

use super::paths::{Hop, Paths, Side, SiteId};
use crate::profile::{FrameId, Weight};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub frame: FrameId,
    pub side: Side,
    /// The samples that end here. A joined sample ends at the woken stack's innermost frame.
    pub flat: Weight,
    /// The samples that pass through here, each counted once.
    pub cum: Weight,
    /// The same without signs, so that gains and losses do not hide each other.
    pub(super) span: i64,
    pub(super) site: SiteId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub weight: Weight,
    /// From a waker's code to the code that it woke; otherwise a call.
    pub is_wakes: bool,
    /// In some sample it passes over nodes that were removed.
    pub is_residual: bool,
    /// The callee is inlined in every sample.
    pub is_inline: bool,
}

/// Every site as a node, in the order of their ids.
pub(super) fn weigh_nodes(paths: &mut Paths<'_>) -> Vec<Node> {
    #[derive(Clone, Copy, Default)]
    struct Sums {
        cum: Weight,
        span: i64,
        last_sample: usize,
    }
    let mut sums = vec![Sums::default(); paths.site_count()];
    let mut flats = vec![Weight::default(); paths.site_count()];
    for (number, (sample, weight)) in (1..).zip(paths.view.samples()) {
        let path = paths.of(sample.stack);
        path.hops().for_each(|hop| {
            let sums = &mut sums[hop.site.index()];
            // Multiplied and not branched on: whether a frame recurses is too random to predict.
            let is_first = i64::from(std::mem::replace(&mut sums.last_sample, number) != number);
            sums.cum += Weight { sum: weight.sum * is_first, count: weight.count * is_first };
            sums.span += weight.sum.abs() * is_first;
        });
        if let Some(leaf) = path.leaf() {
            flats[leaf.index()] += weight;
        }
    }
    let node = |(index, (sums, flat)): (usize, (Sums, Weight))| {
        let site = SiteId::new(index);
        let (frame, side) = paths.site(site);
        Node { frame, side, flat, cum: sums.cum, span: sums.span, site }
    };
    sums.into_iter().zip(flats).enumerate().map(node).collect()
}

const REMOVED: u32 = u32::MAX;

struct Edges {
    /// For each site, its place among the kept nodes.
    places: Vec<u32>,
    /// With the number of the last sample that crossed it.
    edges: HashMap<(u32, u32), (Edge, usize)>,
}

impl Edges {
    #[inline]
    fn cross(&mut self, ends: (u32, u32), crossing: Edge, sample: usize) {
        let (edge, last_sample) = self.edges.entry(ends).or_insert((crossing, sample));
        if std::mem::replace(last_sample, sample) != sample {
            edge.weight += crossing.weight;
            edge.is_residual |= crossing.is_residual;
            edge.is_inline &= crossing.is_inline;
        }
    }

    /// Adds a stack's calls. Returns its innermost kept node, and whether it has others below that.
    #[inline]
    fn descend(&mut self, hops: &[Hop], weight: Weight, sample: usize) -> Option<(u32, bool)> {
        let (mut caller, mut is_residual) = (REMOVED, false);
        for hop in hops {
            let callee = self.places[hop.site.index()];
            if callee == REMOVED {
                is_residual = true;
                continue;
            }
            if caller != REMOVED && caller != callee {
                let call = Edge { weight, is_wakes: false, is_residual, is_inline: hop.is_inline };
                self.cross((caller, callee), call, sample);
            }
            (caller, is_residual) = (callee, false);
        }
        (caller != REMOVED).then_some((caller, is_residual))
    }
}

/// The graph of these nodes, in this order, as if the samples had no other frames.
pub(super) fn connect(paths: &mut Paths<'_>, nodes: &[Node]) -> DiGraph<Node, Edge> {
    let mut graph = DiGraph::with_capacity(nodes.len(), 0);
    let mut edges = Edges { places: vec![REMOVED; paths.site_count()], edges: HashMap::default() };
    for &node in nodes {
        edges.places[node.site.index()] = graph.add_node(node).index() as u32;
    }
    for (number, (sample, weight)) in paths.view.samples().enumerate() {
        let path = paths.of(sample.stack);
        let (woken, waker) = (edges.descend(&path.woken, weight, number), edges.descend(&path.waker, weight, number));
        if let (Some(woken), Some(waker)) = (woken, waker) {
            let wakes = Edge { weight, is_wakes: true, is_residual: woken.1 || waker.1, is_inline: false };
            edges.cross((waker.0, woken.0), wakes, number);
        }
    }
    let mut edges: Vec<_> = edges.edges.into_iter().collect();
    edges.sort_unstable_by_key(|&(ends, _)| ends);
    for ((from, to), (edge, _)) in edges {
        graph.add_edge(NodeIndex::from(from), NodeIndex::from(to), edge);
    }
    graph
}
