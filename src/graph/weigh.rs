//! The two passes over the samples: one weighs the nodes, the other the edges between those kept.

use foldhash::HashMap;
use petgraph::data::{Element, FromElements};
use petgraph::graph::DiGraph;

use super::paths::{Hop, SamplePaths, SiteId};
use crate::profile::{Amount, FrameId, Role};

/// A frame of a call graph, with its amounts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Node {
    /// For [`crate::profile::View::frame`].
    pub frame: FrameId,
    /// The node's side, in a joined graph.
    pub role: Role,
    /// The samples that end here. A joined sample ends at the woken stack's innermost frame.
    pub flat: Amount,
    /// The samples that pass through here, each counted once.
    pub cum: Amount,
    /// The sizes of the samples that pass through here, so that gains and losses do not hide each
    /// other.
    pub(super) span: i64,
    pub(super) site: SiteId,
}

impl Node {
    /// Whether it stands for a decrease.
    pub(super) fn is_negative(&self) -> bool {
        self.flat.sum < 0 || (self.flat.sum == 0 && self.cum.sum < 0)
    }
}

/// A call or a wakeup between two nodes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The samples that pass along it, each counted once.
    pub amount: Amount,
    /// From a waker's code to the code that it woke; otherwise a call.
    pub is_wakes: bool,
    /// In some sample it passes over nodes that were removed.
    pub is_residual: bool,
    /// The callee is inlined in every sample.
    pub is_inline: bool,
}

#[derive(Clone, Copy, Default)]
struct NodeSum {
    cum: Amount,
    span: i64,
    last_sample: usize,
}

/// The weight, or nothing. The passes multiply where they could branch, because whether a sample
/// has been somewhere before is too random for a processor to predict.
fn only_if(condition: bool, amount: Amount) -> Amount {
    Amount {
        sum: amount.sum * i64::from(condition),
        count: amount.count * i64::from(condition),
    }
}

/// Every site as a node, in the order of their ids.
pub(super) fn weigh_nodes(paths: &SamplePaths<'_>) -> Vec<Node> {
    let new = || {
        (
            vec![NodeSum::default(); paths.sites().len()],
            vec![Amount::default(); paths.sites().len()],
        )
    };
    let (first, others) = paths.sum_in_parts(new, |(sums, flats), number, sample, path| {
        let amount = paths.view().amount(&sample);
        for hops in [&path.woken, &path.waker] {
            for hop in hops {
                let sums = &mut sums[hop.site().index()];
                let amount = only_if(
                    std::mem::replace(&mut sums.last_sample, number) != number,
                    amount,
                );
                sums.cum += amount;
                sums.span += amount.sum.abs();
            }
        }
        if let Some(leaf) = path.leaf() {
            flats[leaf.index()] += amount;
        }
    });
    let node = |site: SiteId| {
        let (frame, role) = paths.site(site);
        let mut node = Node {
            frame,
            role,
            flat: Amount::default(),
            cum: Amount::default(),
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
    paths.sites().map(node).collect()
}

const REMOVED: u32 = u32::MAX;
/// Up to this many nodes, edges are found in a table of all pairs, which is faster than hashing.
const MAX_NODES_IN_TABLE: usize = 1_024;

/// A hop to a node that was kept.
#[derive(Clone, Copy, Default)]
struct Waypoint {
    node: u32,
    is_inline: bool,
    follows_removed: bool,
}

/// An edge while it is being added up.
#[derive(Clone, Copy, Default)]
struct EdgeSum {
    amount: Amount,
    last_sample: usize,
    is_residual: bool,
    is_real_call: bool,
}

struct EdgeSums {
    node_count: usize,
    /// The row of each pair of nodes, in one or the other. Row 0 stands for none.
    table: Vec<u32>,
    map: HashMap<u64, u32>,
    rows: Vec<EdgeSum>,
    ends: Vec<(u32, u32)>,
}

impl EdgeSums {
    fn new(node_count: usize) -> Self {
        let table = vec![
            0;
            if node_count <= MAX_NODES_IN_TABLE {
                node_count * node_count
            } else {
                0
            }
        ];
        Self {
            node_count,
            table,
            map: HashMap::default(),
            rows: vec![EdgeSum::default()],
            ends: vec![(0, 0)],
        }
    }

    fn between(&mut self, from: u32, to: u32) -> &mut EdgeSum {
        let row = match self
            .table
            .get_mut(from as usize * self.node_count + to as usize)
        {
            Some(row) => row,
            None => self
                .map
                .entry(u64::from(from) << 32 | u64::from(to))
                .or_default(),
        };
        if *row == 0 {
            *row = self.rows.len() as u32;
            self.rows.push(EdgeSum::default());
            self.ends.push((from, to));
        }
        &mut self.rows[*row as usize]
    }

    fn cross(&mut self, from: u32, to: Waypoint, amount: Amount, sample: usize) {
        let sum = self.between(from, to.node);
        let is_first = std::mem::replace(&mut sum.last_sample, sample) != sample;
        sum.amount += only_if(is_first, amount);
        sum.is_residual |= is_first & to.follows_removed;
        sum.is_real_call |= is_first & !to.is_inline;
    }

    fn absorb(&mut self, other: &Self) {
        for (&(from, to), part) in other.ends.iter().zip(&other.rows).skip(1) {
            let sum = self.between(from, to);
            sum.amount += part.amount;
            sum.is_residual |= part.is_residual;
            sum.is_real_call |= part.is_real_call;
        }
    }
}

/// The hops to kept nodes, without those from a node to itself, gathered in `buffer`; and whether
/// the stack goes on after the last.
fn stops<'a>(
    hops: &[Hop],
    by_site: &[u32],
    buffer: &'a mut Vec<Waypoint>,
) -> (&'a [Waypoint], bool) {
    buffer.resize(hops.len().max(buffer.len()), Waypoint::default());
    let stops = buffer.as_mut_slice();
    let mut count = 0;
    let mut follows_removed = false;
    let mut last = REMOVED;
    for hop in hops {
        let node = by_site[hop.site().index()];
        stops[count] = Waypoint {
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
pub(super) fn connect(paths: &SamplePaths<'_>, nodes: &[Node]) -> DiGraph<Node, Edge> {
    let mut by_site = vec![REMOVED; paths.sites().len()];
    for (index, node) in (0..).zip(nodes) {
        by_site[node.site.index()] = index;
    }
    let new = || (EdgeSums::new(nodes.len()), Vec::new());
    let ((mut edge_sums, _), others) =
        paths.sum_in_parts(new, |(edge_sums, buffer), number, sample, path| {
            let amount = paths.view().amount(&sample);
            if amount.is_zero() {
                return;
            }
            let mut add_calls = |hops: &[Hop]| {
                let (stops, goes_on) = stops(hops, &by_site, buffer);
                for &[caller, callee] in stops.array_windows() {
                    edge_sums.cross(caller.node, callee, amount, number);
                }
                stops.last().map(|innermost| (innermost.node, goes_on))
            };
            if let (Some(woken), Some(waker)) = (add_calls(&path.woken), add_calls(&path.waker)) {
                let stop = Waypoint {
                    node: woken.0,
                    is_inline: false,
                    follows_removed: woken.1 || waker.1,
                };
                edge_sums.cross(waker.0, stop, amount, number);
            }
        });
    others.iter().for_each(|(other, _)| edge_sums.absorb(other));

    let mut edges: Vec<_> = edge_sums
        .ends
        .into_iter()
        .zip(edge_sums.rows)
        .skip(1)
        .collect();
    edges.sort_unstable_by_key(|&(ends, _)| ends);
    let mut graph = unconnected(nodes);
    for (
        (from, to),
        EdgeSum {
            amount,
            is_residual,
            is_real_call,
            ..
        },
    ) in edges
    {
        let is_wakes = nodes[from as usize].role != nodes[to as usize].role;
        graph.add_edge(
            from.into(),
            to.into(),
            Edge {
                amount,
                is_wakes,
                is_residual,
                is_inline: !is_real_call,
            },
        );
    }
    graph
}
