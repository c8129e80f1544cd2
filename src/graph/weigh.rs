//! The two passes over the samples: one weighs the nodes, the other the edges between those kept.

use foldhash::HashMap;
use petgraph::data::{Element, FromElements};
use petgraph::graph::DiGraph;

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

#[derive(Clone, Copy, Default)]
struct Sums {
    cum: Weight,
    span: i64,
    last_sample: usize,
}

/// The weight, or nothing. The passes multiply where they could branch, because whether a sample
/// has been somewhere before is too random for a processor to predict.
#[inline]
fn only_if(condition: bool, weight: Weight) -> Weight {
    Weight {
        sum: weight.sum * i64::from(condition),
        count: weight.count * i64::from(condition),
    }
}

/// Every site as a node, in the order of their ids.
pub(super) fn weigh_nodes(paths: &Paths<'_>) -> Vec<Node> {
    let new = || {
        (
            vec![Sums::default(); paths.site_count()],
            vec![Weight::default(); paths.site_count()],
        )
    };
    let (first, others) = paths.sum_in_parts(new, |(sums, flats), number, sample, path| {
        let weight = paths.view.weight(&sample);
        for hops in [&path.woken, &path.waker] {
            for hop in hops {
                let sums = &mut sums[hop.site().index()];
                let weight = only_if(
                    std::mem::replace(&mut sums.last_sample, number) != number,
                    weight,
                );
                sums.cum += weight;
                sums.span += weight.sum.abs();
            }
        }
        if let Some(leaf) = path.leaf() {
            flats[leaf.index()] += weight;
        }
    });
    let node = |site: SiteId| {
        let (frame, side) = paths.site(site);
        let mut node = Node {
            frame,
            side,
            flat: Weight::default(),
            cum: Weight::default(),
            span: 0,
            site,
        };
        for (sums, flats) in std::iter::once(&first).chain(&others) {
            node.flat += flats[site.index()];
            node.cum += sums[site.index()].cum;
            node.span += sums[site.index()].span;
        }
        node
    };
    (0..paths.site_count()).map(SiteId::new).map(node).collect()
}

const REMOVED: u32 = u32::MAX;
/// Up to this many nodes, edges are found in a table of all pairs, which is faster than hashing.
const MOST_NODES_IN_TABLE: usize = 1_024;

/// A hop to a node that was kept.
#[derive(Clone, Copy, Default)]
struct Stop {
    node: u32,
    is_inline: bool,
    follows_removed: bool,
}

/// An edge while it is being added up.
#[derive(Clone, Copy, Default)]
struct Tally {
    weight: Weight,
    last_sample: usize,
    is_residual: bool,
    is_real_call: bool,
}

struct Tallies {
    node_count: usize,
    /// The row of each pair of nodes, in one or the other. Row 0 stands for none.
    table: Vec<u32>,
    map: HashMap<(u32, u32), u32>,
    rows: Vec<Tally>,
    ends: Vec<(u32, u32)>,
}

impl Tallies {
    fn new(node_count: usize) -> Self {
        let table = vec![
            0;
            if node_count <= MOST_NODES_IN_TABLE {
                node_count * node_count
            } else {
                0
            }
        ];
        Self {
            node_count,
            table,
            map: HashMap::default(),
            rows: vec![Tally::default()],
            ends: vec![(0, 0)],
        }
    }

    #[inline(always)]
    fn between(&mut self, from: u32, to: u32) -> &mut Tally {
        let row = match self
            .table
            .get_mut(from as usize * self.node_count + to as usize)
        {
            Some(row) => row,
            None => self.map.entry((from, to)).or_default(),
        };
        if *row == 0 {
            *row = self.rows.len() as u32;
            self.rows.push(Tally::default());
            self.ends.push((from, to));
        }
        &mut self.rows[*row as usize]
    }

    #[inline(always)]
    fn cross(&mut self, from: u32, to: Stop, weight: Weight, sample: usize) {
        let tally = self.between(from, to.node);
        let is_first = std::mem::replace(&mut tally.last_sample, sample) != sample;
        tally.weight += only_if(is_first, weight);
        tally.is_residual |= is_first & to.follows_removed;
        tally.is_real_call |= is_first & !to.is_inline;
    }

    fn absorb(&mut self, other: &Self) {
        for (&(from, to), part) in other.ends.iter().zip(&other.rows).skip(1) {
            let tally = self.between(from, to);
            tally.weight += part.weight;
            tally.is_residual |= part.is_residual;
            tally.is_real_call |= part.is_real_call;
        }
    }
}

/// The hops to kept nodes, without those from a node to itself, gathered in `buffer`; and whether
/// the stack goes on after the last.
fn stops<'a>(hops: &[Hop], by_site: &[u32], buffer: &'a mut Vec<Stop>) -> (&'a [Stop], bool) {
    buffer.resize(hops.len().max(buffer.len()), Stop::default());
    let stops = buffer.as_mut_slice();
    let mut count = 0;
    let mut follows_removed = false;
    let mut last = REMOVED;
    for hop in hops {
        let node = by_site[hop.site().index()];
        stops[count] = Stop {
            node,
            is_inline: hop.is_inline(),
            follows_removed,
        };
        follows_removed = node == REMOVED;
        count += usize::from(!follows_removed & (node != last));
        last = std::hint::select_unpredictable(follows_removed, last, node);
    }
    (&stops[..count], follows_removed)
}

pub(super) fn unconnected(nodes: &[Node]) -> DiGraph<Node, Edge> {
    DiGraph::from_elements(nodes.iter().map(|&weight| Element::Node { weight }))
}

/// The graph of these nodes, in this order, as if the samples had no other frames.
pub(super) fn connect(paths: &Paths<'_>, nodes: &[Node]) -> DiGraph<Node, Edge> {
    let mut by_site = vec![REMOVED; paths.site_count()];
    for (index, node) in (0..).zip(nodes) {
        by_site[node.site.index()] = index;
    }
    let new = || (Tallies::new(nodes.len()), Vec::new());
    let ((mut tallies, _), others) =
        paths.sum_in_parts(new, |(tallies, buffer), number, sample, path| {
            let weight = paths.view.weight(&sample);
            if weight.is_zero() {
                return;
            }
            let mut add_calls = |hops: &[Hop]| {
                let (stops, goes_on) = stops(hops, &by_site, buffer);
                for &[caller, callee] in stops.array_windows() {
                    tallies.cross(caller.node, callee, weight, number);
                }
                stops.last().map(|innermost| (innermost.node, goes_on))
            };
            if let (Some(woken), Some(waker)) = (add_calls(&path.woken), add_calls(&path.waker)) {
                let stop = Stop {
                    node: woken.0,
                    is_inline: false,
                    follows_removed: woken.1 || waker.1,
                };
                tallies.cross(waker.0, stop, weight, number);
            }
        });
    others.iter().for_each(|(other, _)| tallies.absorb(other));

    let mut edges: Vec<_> = tallies.ends.into_iter().zip(tallies.rows).skip(1).collect();
    edges.sort_unstable_by_key(|&(ends, _)| ends);
    let mut graph = unconnected(nodes);
    for (
        (from, to),
        Tally {
            weight,
            is_residual,
            is_real_call,
            ..
        },
    ) in edges
    {
        let is_wakes = nodes[from as usize].side != nodes[to as usize].side;
        graph.add_edge(
            from.into(),
            to.into(),
            Edge {
                weight,
                is_wakes,
                is_residual,
                is_inline: !is_real_call,
            },
        );
    }
    graph
}
