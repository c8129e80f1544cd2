//! The pruned call graph, and its nodes in the order of a table.

use std::borrow::Cow;
use std::cmp::Reverse;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::paths::{Paths, Side};
use super::weigh::{Edge, Node, connect, unconnected, weigh_nodes};
use crate::profile::{Percent, Pruning, ValueFormat, View};
use crate::timings;

pub(crate) struct CallGraph<'a> {
    pub view: &'a View,
    /// The rows come first, in order. Any nodes after them are only the ends of edges: their
    /// weights cancel out, or `--drop-negative` dropped them.
    pub graph: DiGraph<Node, Edge>,
    /// One unit that suits all the rows.
    pub format: ValueFormat,
    pub(super) row_count: usize,
    pub(super) dropped: Dropped,
}

/// What pruning left out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dropped {
    pub pruning: Pruning,
    pub light_nodes: usize,
    pub light_edges: usize,
    /// Nodes beyond the node count.
    pub surplus_nodes: usize,
}

/// A fraction of a weight, as a size.
pub(super) fn cutoff(total: i64, fraction: f64) -> i64 {
    ((total as f64 * fraction) as i64).saturating_abs()
}

impl Node {
    pub(super) fn is_negative(&self) -> bool {
        self.flat.sum < 0 || (self.flat.sum == 0 && self.cum.sum < 0)
    }
}

impl<'a> CallGraph<'a> {
    /// The heaviest nodes by flat weight, or by cumulative weight with `--cum`.
    pub fn new(view: &'a View, pruning: Pruning) -> Self {
        Self::build(view, pruning, true)
    }

    /// The same nodes for a flat list, which needs edges only to tell what was inlined.
    pub fn for_list(view: &'a View, pruning: Pruning) -> Self {
        Self::build(
            view,
            pruning,
            view.profile
                .code
                .locations
                .iter()
                .any(|location| location.lines.len() > 1),
        )
    }

    fn build(view: &'a View, pruning: Pruning, needs_edges: bool) -> Self {
        let paths = Paths::new(view, &view.profile.samples, false);
        let phase = timings::phase("graph");
        let nodes = weigh_nodes(&paths);
        drop(phase);

        let _phase = timings::phase("prune");
        let (mut rows, others): (Vec<Node>, Vec<Node>) = nodes.into_iter().partition(|node| {
            (node.flat.sum != 0 || node.cum.sum != 0)
                && !(view.options.drop_negative && node.is_negative())
        });
        let all_rows = rows.len();
        let net = rows.iter().map(|node| node.flat.sum).sum();
        rows.retain(|node| node.cum.sum.abs() >= cutoff(net, pruning.node_fraction));
        let heavy_rows = rows.len();
        sort_rows(view, &mut rows);
        rows.truncate(pruning.node_count.unwrap_or(usize::MAX));
        let row_count = rows.len();
        if row_count == all_rows {
            rows.extend(others);
        }
        let graph = if needs_edges {
            connect(&paths, &rows)
        } else {
            unconnected(&rows)
        };
        let least = cutoff(net, pruning.edge_fraction);
        let is_heavy = |id, edge: &Edge| {
            edge.weight.sum.abs() >= least
                || graph
                    .edge_endpoints(id)
                    .is_some_and(|(_, to)| to.index() >= row_count)
        };
        let graph = graph.filter_map(
            |_, node| Some(*node),
            |id, edge| is_heavy(id, edge).then_some(*edge),
        );
        let light_nodes = all_rows - heavy_rows;
        let surplus_nodes = heavy_rows - row_count;
        Self::with_rows(
            view,
            graph,
            row_count,
            Dropped {
                pruning,
                light_nodes,
                light_edges: 0,
                surplus_nodes,
            },
        )
    }

    pub(super) fn with_rows(
        view: &'a View,
        graph: DiGraph<Node, Edge>,
        row_count: usize,
        dropped: Dropped,
    ) -> Self {
        let sizes = graph
            .node_weights()
            .take(row_count)
            .map(|node| match node.flat.value() {
                0 => node.cum.value().abs(),
                flat => flat.abs(),
            });
        let format = match row_count {
            0 => view.format.clone(),
            _ => view.format.fitted(
                sizes.filter(|&size| size > 0).min().unwrap_or(view.total),
                view.total,
            ),
        };
        Self {
            view,
            graph,
            format,
            row_count,
            dropped,
        }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = NodeIndex> + use<> {
        (0..self.row_count).map(NodeIndex::new)
    }

    /// The frame's name, marked if it is on the waker's side of a joined graph.
    pub fn name(&self, node: NodeIndex) -> Cow<'a, str> {
        let name = self.view.name(self.graph[node].frame);
        let side = self.graph[node].side;
        if side == Side::Waker {
            format!("{name} [waker]").into()
        } else {
            name.into()
        }
    }

    /// Those that call or wake the node, heaviest first.
    pub fn callers(&self, node: NodeIndex) -> Vec<(NodeIndex, &Edge)> {
        self.sorted(
            self.graph
                .edges_directed(node, Direction::Incoming)
                .map(|edge| (edge.source(), edge.weight())),
        )
    }

    /// Those that the node calls or wakes, heaviest first.
    pub fn callees(&self, node: NodeIndex) -> Vec<(NodeIndex, &Edge)> {
        self.sorted(
            self.graph
                .edges(node)
                .map(|edge| (edge.target(), edge.weight())),
        )
    }

    fn sorted<'e>(
        &self,
        edges: impl Iterator<Item = (NodeIndex, &'e Edge)>,
    ) -> Vec<(NodeIndex, &'e Edge)> {
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable_by_key(|&(other, edge)| {
            (
                Reverse(edge.weight.sum.abs()),
                self.view.name(self.graph[other].frame),
                other,
            )
        });
        edges
    }

    /// The view's legend, then how much is shown and what was dropped.
    pub fn legend(&self) -> Vec<String> {
        let total = self.view.total;
        let dropped = &self.dropped;
        let shown = self.rows().fold(0_i64, |sum, row| {
            sum.saturating_add(self.graph[row].flat.value())
        });
        let mut lines = self.view.legend(&self.format);
        let text = |value| self.format.text(value);
        let share = Percent(shown, total);
        lines.push(format!(
            "Showing nodes accounting for {}, {share} of {} total",
            text(shown),
            text(total)
        ));
        if total == 0 {
            return lines;
        }
        for (count, noun, measure, fraction) in [
            (
                dropped.light_nodes,
                "node",
                "cum",
                dropped.pruning.node_fraction,
            ),
            (
                dropped.light_edges,
                "edge",
                "freq",
                dropped.pruning.edge_fraction,
            ),
        ] {
            if count > 0 {
                let plural = if count > 1 { "s" } else { "" };
                lines.push(format!(
                    "Dropped {count} {noun}{plural} ({measure} <= {})",
                    text(cutoff(total, fraction))
                ));
            }
        }
        if dropped.surplus_nodes > 0 {
            let candidates = self.row_count + dropped.surplus_nodes;
            lines.push(format!(
                "Showing top {} nodes out of {candidates}",
                self.row_count
            ));
        }
        lines
    }
}

fn sort_rows(view: &View, rows: &mut [Node]) {
    let size = |node: &Node| {
        Reverse(
            if view.options.sort_by_cum {
                node.cum
            } else {
                node.flat
            }
            .sum
            .abs(),
        )
    };
    let tie = |node: &Node| (view.name(node.frame), node.site);
    rows.sort_unstable_by(|a, b| size(a).cmp(&size(b)).then_with(|| tie(a).cmp(&tie(b))));
}
