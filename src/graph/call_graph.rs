//! The pruned call graph, and its nodes in the order of a table.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::paths::SamplePaths;
use super::pruning::Pruning;
use super::weigh::{Edge, Node, connect, unconnected, weigh_nodes};
use crate::profile::{Role, ValueFormat, View};
use crate::util::timings;

/// The functions of a view and the calls between them, with the lightest left out.
///
/// Pruning changes no amount of a node that it keeps. A call through nodes that are left out
/// becomes a residual edge.
#[derive(Clone, Debug)]
pub struct CallGraph {
    view: View,
    graph: DiGraph<Node, Edge>,
    format: ValueFormat,
    row_count: usize,
    pub(super) selection: NodeSelection,
}

/// How the nodes were chosen, and what was left out.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeSelection {
    /// Set if a frame is a node for each path to it.
    pub contexts: Option<Arc<super::contexts::Contexts>>,
    pub pruning: Pruning,
    pub light_nodes: usize,
    pub light_edges: usize,
    /// Nodes beyond the node count.
    pub surplus_nodes: usize,
}

/// A fraction of an amount, as a size.
pub(super) fn cutoff(total: i64, fraction: f64) -> i64 {
    ((total as f64 * fraction) as i64).saturating_abs()
}

impl CallGraph {
    /// The graph of pprof's tables: the heaviest nodes by flat amount, or with the view's
    /// `sort_by_cum` by cumulative amount.
    pub fn new(view: &View, pruning: Pruning) -> Self {
        Self::build(view, pruning, true)
    }

    /// The nodes of a flat list, which are faster to find than a whole graph. It has edges only if
    /// they tell what was inlined.
    pub(crate) fn for_list(view: &View, pruning: Pruning) -> Self {
        let has_inlines = view
            .profile()
            .locations()
            .any(|location| location.lines().len() > 1);
        Self::build(view, pruning, has_inlines)
    }

    fn build(view: &View, pruning: Pruning, needs_edges: bool) -> Self {
        let paths = SamplePaths::new(view);
        let phase = timings::phase("graph");
        let nodes = weigh_nodes(&paths);
        drop(phase);

        let _phase = timings::phase("prune");
        let (mut rows, others): (Vec<Node>, Vec<Node>) = nodes.into_iter().partition(|node| {
            (node.flat.sum != 0 || node.cum.sum != 0)
                && !(view.options().drop_negative && node.is_negative())
        });
        let all_rows = rows.len();
        let net = rows.iter().map(|node| node.flat.sum).sum();
        rows.retain(|node| node.cum.sum.abs() >= cutoff(net, pruning.node_fraction));
        let heavy_rows = rows.len();
        sort_rows(view, &mut rows);
        if view.is_joined() && !view.options().sort_by_cum {
            // A waker has no flat amount, and ranks by the wakeups that it causes itself.
            let mut caused = vec![0_i64; paths.sites().len()];
            paths.for_each(|_, amount, path| {
                path.waker
                    .last()
                    .into_iter()
                    .for_each(|hop| caused[hop.site().index()] += amount.sum);
            });
            rows.sort_by_key(|node| {
                std::cmp::Reverse((node.flat.sum + caused[node.site.index()]).abs())
            });
        }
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
        let is_row = |node: NodeIndex| node.index() < row_count;
        let is_heavy = |id, edge: &Edge| {
            edge.amount.sum.abs() >= least
                || graph.edge_endpoints(id).is_some_and(|(_, to)| !is_row(to))
        };
        let is_used = |id| is_row(id) || graph.neighbors_undirected(id).next().is_some();
        let graph = graph.filter_map(
            |id, node| is_used(id).then_some(*node),
            |id, edge| is_heavy(id, edge).then_some(*edge),
        );
        let selection = NodeSelection {
            pruning,
            light_nodes: all_rows - heavy_rows,
            surplus_nodes: heavy_rows - row_count,
            ..NodeSelection::default()
        };
        Self::with_rows(view, graph, row_count, selection)
    }

    pub(super) fn with_rows(
        view: &View,
        graph: DiGraph<Node, Edge>,
        row_count: usize,
        selection: NodeSelection,
    ) -> Self {
        let sizes = graph
            .node_weights()
            .take(row_count)
            .map(|node| match node.flat.value() {
                0 => node.cum.value().abs(),
                flat => flat.abs(),
            });
        let smallest = sizes.filter(|&size| size > 0).min().unwrap_or(view.total());
        let format = match row_count {
            0 => view.format().clone(),
            _ => view.format().fitted(smallest, view.total()),
        };
        Self {
            view: view.clone(),
            graph,
            format,
            row_count,
            selection,
        }
    }

    /// The view that it is of, which knows the nodes' frames.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// Writes values in one unit that suits all the nodes.
    pub fn format(&self) -> &ValueFormat {
        &self.format
    }

    /// The nodes, in the order of a table.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeIndex> + use<> {
        (0..self.row_count).map(NodeIndex::new)
    }

    /// A node's frame and amounts.
    pub fn node(&self, node: NodeIndex) -> &Node {
        &self.graph[node]
    }

    /// Each edge between two of the [nodes](Self::nodes), as (caller, callee, edge).
    pub fn edges(&self) -> impl Iterator<Item = (NodeIndex, NodeIndex, &Edge)> {
        let edges = self
            .graph
            .edge_references()
            .map(|edge| (edge.source(), edge.target(), edge.weight()));
        edges.filter(|(from, to, _)| from.max(to).index() < self.row_count)
    }

    /// The graph for petgraph's algorithms, with the same indexes.
    ///
    /// In a diff it may have more nodes, after the others, which are only the ends of edges: their
    /// amounts cancel out, or `drop_negative` dropped them.
    pub fn petgraph(&self) -> &DiGraph<Node, Edge> {
        &self.graph
    }

    /// The frame's name, marked if it is on the waker's side of a joined graph.
    pub fn name(&self, node: NodeIndex) -> Cow<'_, str> {
        let name = self.view.name(self.graph[node].frame);
        match self.graph[node].role {
            Role::Woken => name.into(),
            Role::Waker => format!("{name} [waker]").into(),
        }
    }

    /// Those that call or wake the node, heaviest first.
    pub fn callers(&self, node: NodeIndex) -> Vec<(NodeIndex, &Edge)> {
        self.sorted(
            self.graph
                .edges_directed(node, Direction::Incoming)
                .map(|edge| (edge.source(), edge.weight()))
                .collect(),
        )
    }

    /// Those that the node calls or wakes, heaviest first.
    pub fn callees(&self, node: NodeIndex) -> Vec<(NodeIndex, &Edge)> {
        self.sorted(
            self.graph
                .edges(node)
                .map(|edge| (edge.target(), edge.weight()))
                .collect(),
        )
    }

    fn sorted<'e>(&self, mut edges: Vec<(NodeIndex, &'e Edge)>) -> Vec<(NodeIndex, &'e Edge)> {
        edges.sort_unstable_by_key(|&(other, edge)| {
            (
                Reverse(edge.amount.sum.abs()),
                self.view.name(self.graph[other].frame),
                other,
            )
        });
        edges
    }

    /// The view's legend, then how much is shown and what was dropped.
    pub fn legend(&self) -> Vec<String> {
        let total = self.view.total();
        let selection = &self.selection;
        let shown = self.nodes().fold(0_i64, |sum, row| {
            sum.saturating_add(self.graph[row].flat.value())
        });
        let mut lines = self.view.legend(&self.format);
        let text = |value| self.format.text(value);
        lines.push(self.view.showing("nodes", shown, &self.format));
        if total == 0 {
            return lines;
        }
        // What lies below a light context is not counted.
        let nodes = if selection.contexts.is_some() {
            ["branch", "branches"]
        } else {
            ["node", "nodes"]
        };
        for (count, nouns, measure, fraction) in [
            (
                selection.light_nodes,
                nodes,
                "cum",
                selection.pruning.node_fraction,
            ),
            (
                selection.light_edges,
                ["edge", "edges"],
                "freq",
                selection.pruning.edge_fraction,
            ),
        ] {
            if count > 0 {
                let noun = nouns[usize::from(count > 1)];
                lines.push(format!(
                    "Dropped {count} {noun} ({measure} <= {})",
                    text(cutoff(total, fraction))
                ));
            }
        }
        if selection.surplus_nodes > 0 {
            let candidates = self.row_count + selection.surplus_nodes;
            lines.push(format!(
                "Showing top {} nodes out of {candidates}",
                self.row_count
            ));
        }
        lines
    }
}

fn sort_rows(view: &View, rows: &mut [Node]) {
    let by_cum = view.options().sort_by_cum;
    let size = |node: &Node| Reverse(if by_cum { node.cum } else { node.flat }.sum.abs());
    rows.sort_by_cached_key(|node| (size(node), view.name(node.frame), node.site));
}
