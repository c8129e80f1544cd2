//! Turns a call graph into a drawing: labels, tooltips, sizes and shares.

use std::cmp::Reverse;
use std::ops::Range;

use petgraph::graph::NodeIndex;

use super::call_graph::CallGraph;
use super::drawing::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use super::nodelets::{Nodelet, nodelets};
use super::pruning::Pruning;
use super::weigh::Edge;
use crate::messages::Result;
use crate::profile::{Frame, FrameKind, Role, View};
use crate::util::text::{Percent, elide, file_name, short_name};

const NAME_CHARS_IN_TOOLTIP: usize = 400;
const LEGEND_LINE_CHARS: usize = 160;
const TAG_LINE_CHARS: usize = 40;
const TAG_LINES: usize = 6;
/// The font of a node with no weight of its own, and of the one with the most.
const FONT_POINTS: Range<f64> = 10.0..24.0;
const THREAD_FONT_POINTS: f64 = 12.0;
const TAG_FONT_POINTS: f64 = 9.0;

impl Drawing {
    /// The view's call graph, pruned as its options say.
    ///
    /// # Errors
    ///
    /// As for [`CallGraph::for_drawing`].
    pub(crate) fn of_view(view: &View) -> Result<Self> {
        let graph = CallGraph::for_drawing(view, Pruning::for_drawing(view))?;
        Ok(Self::of_calls(&graph))
    }

    /// The graph's nodes and edges as they are.
    pub fn of_calls(graph: &CallGraph) -> Self {
        let view = graph.view();
        let heaviest = graph
            .nodes()
            .map(|node| own_weight(graph, node))
            .max()
            .unwrap_or(0);
        let mut edges: Vec<_> = graph.edges().collect();
        edges.sort_by_key(|(.., edge)| Reverse(edge.amount.sum.abs()));
        let title = view.program().map_or_else(|| view.measure(), str::to_owned);
        let legend = graph.legend().into_iter().chain(view.emptiness_note());
        // A warning is given whole, after the figures.
        let (notes, legend): (Vec<_>, Vec<_>) =
            legend.partition(|line| line.starts_with("Warning: "));
        let mut drawing = Self {
            title: elide(&title, LEGEND_LINE_CHARS),
            notes,
            legend: legend
                .iter()
                .map(|line| elide(line.trim_end(), LEGEND_LINE_CHARS))
                .collect(),
            nodes: graph
                .nodes()
                .map(|node| draw_node(graph, node, heaviest))
                .collect(),
            edges: edges
                .into_iter()
                .map(|(from, to, edge)| draw_edge(graph, from, to, edge))
                .collect(),
            ..Self::default()
        };
        if view.is_joined() {
            let note = "Wakers are above, and the code that they wake is below";
            drawing.legend.push(note.to_owned());
        }
        for nodelet in nodelets(graph) {
            hang(&mut drawing, graph, &nodelet);
        }
        drawing
    }
}

/// What a node does itself: the samples that end in it, or the wakeups that it causes.
fn own_weight(graph: &CallGraph, node: NodeIndex) -> i64 {
    let wakes = graph
        .petgraph()
        .edges(node)
        .filter(|edge| edge.weight().is_wakes);
    wakes.fold(graph.node(node).flat.value().abs(), |sum, edge| {
        sum.saturating_add(edge.weight().amount.value().abs())
    })
}

fn name_lines(frame: Frame<'_>) -> Vec<String> {
    let function = frame.function();
    let file = file_name(frame.file());
    let mut lines = Vec::new();
    if frame.address() != 0 {
        lines.push(format!("{:#x}", frame.address()));
    }
    match frame.kind() {
        FrameKind::Code if function.is_empty() => {}
        FrameKind::Code => lines.extend(short_name(function)),
        _ => lines.push(elide(function, TAG_LINE_CHARS)),
    }
    match frame.line() {
        0 if file.is_empty() => {}
        0 => lines.push(elide(file, TAG_LINE_CHARS)),
        line => lines.push(format!("{}:{line}", elide(file, TAG_LINE_CHARS))),
    }
    if function.is_empty() && file.is_empty() {
        lines.push(elide(frame.name(), TAG_LINE_CHARS));
    }
    lines
}

fn amount(graph: &CallGraph, value: i64) -> String {
    elide(&graph.format().text(value), TAG_LINE_CHARS)
}

fn draw_node(graph: &CallGraph, index: NodeIndex, heaviest: i64) -> DrawnNode {
    let view = graph.view();
    let node = graph.node(index);
    let frame = view.frame(node.frame);
    let flat = node.flat.value();
    let cum = node.cum.value();
    let with_share = |value| match view.has_shares() {
        true => format!(
            "{} ({})",
            amount(graph, value),
            Percent(value, view.total())
        ),
        false => amount(graph, value),
    };
    let amount_lines = match flat {
        _ if flat == cum || frame.kind() != FrameKind::Code => vec![with_share(cum)],
        0 if view.has_threads() || view.is_joined() => vec![with_share(cum)],
        0 => vec![format!("0 of {}", with_share(cum))],
        _ => vec![with_share(flat), format!("of {}", with_share(cum))],
    };
    let size = if heaviest == 0 {
        0.0
    } else {
        (own_weight(graph, index) as f64 / heaviest as f64).sqrt()
    };
    let name = elide(&graph.name(index), NAME_CHARS_IN_TOOLTIP);
    DrawnNode {
        name: view.name(node.frame).to_owned(),
        name_lines: name_lines(frame),
        amount_lines,
        tooltip: format!(
            "{name} (flat {}, cum {})",
            amount(graph, flat),
            amount(graph, cum)
        ),
        shape: match frame.kind() {
            FrameKind::Thread | FrameKind::Process => NodeShape::Thread,
            FrameKind::Interrupt => NodeShape::Interrupt,
            FrameKind::Code | FrameKind::Joint => NodeShape::Function,
        },
        font_points: match frame.kind() {
            FrameKind::Code => {
                (FONT_POINTS.start + (FONT_POINTS.end - FONT_POINTS.start) * size).round()
            }
            _ => THREAD_FONT_POINTS,
        },
        share: view.share(cum),
        ..DrawnNode::default()
    }
}

fn draw_edge(graph: &CallGraph, from: NodeIndex, to: NodeIndex, edge: &Edge) -> DrawnEdge {
    let weight = amount(graph, edge.amount.value());
    let (style, verb) = match edge {
        Edge { is_wakes: true, .. } => (EdgeStyle::Wakes, "wakes"),
        Edge {
            is_residual: true, ..
        } => (EdgeStyle::Residual, "..."),
        _ => (EdgeStyle::Call, "->"),
    };
    let mut label = vec![if edge.is_wakes {
        format!("wakes {weight}")
    } else {
        weight.clone()
    }];
    label.extend(edge.is_inline.then(|| "(inline)".to_owned()));
    let [caller, callee] = [from, to].map(|node| elide(&graph.name(node), NAME_CHARS_IN_TOOLTIP));
    DrawnEdge {
        from: from.index(),
        to: to.index(),
        label,
        tooltip: format!("{caller} {verb} {callee} ({weight})"),
        style,
        share: graph.view().share(edge.amount.value()),
        points_up: graph.view().is_joined() && graph.node(from).role == Role::Woken,
        ..DrawnEdge::default()
    }
}

fn hang(drawing: &mut Drawing, graph: &CallGraph, nodelet: &Nodelet) {
    let name = nodelet.lines.join(" ");
    let weight = amount(graph, nodelet.amount.value());
    let tooltip = format!("{} ({weight})", elide(&name, NAME_CHARS_IN_TOOLTIP));
    let share = graph.view().share(nodelet.amount.value());
    drawing.edges.push(DrawnEdge {
        from: nodelet.node.index(),
        to: drawing.nodes.len(),
        label: vec![weight],
        tooltip: tooltip.clone(),
        style: EdgeStyle::Tag,
        share,
        points_up: false,
        ..DrawnEdge::default()
    });
    drawing.nodes.push(DrawnNode {
        name,
        name_lines: nodelet
            .lines
            .iter()
            .take(TAG_LINES)
            .map(|line| elide(line, TAG_LINE_CHARS))
            .collect(),
        tooltip,
        shape: NodeShape::Tag,
        font_points: TAG_FONT_POINTS,
        share,
        ..DrawnNode::default()
    });
}
