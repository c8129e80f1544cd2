//! Turns a view into a drawing: labels, tooltips, sizes and shares.

use petgraph::graph::{EdgeReference, NodeIndex};
use petgraph::visit::EdgeRef;

use super::call_graph::CallGraph;
use super::drawing::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use super::nodelets::{Nodelet, nodelets};
use super::paths::{Paths, Side};
use super::select::select;
use super::short_name::{elide, short_name};
use super::weigh::Edge;
use crate::messages::Result;
use crate::profile::{Frame, FrameKind, Percent, View, file_name};

const NAME_CHARS_IN_TOOLTIP: usize = 400;
const LEGEND_LINE_CHARS: usize = 160;
const TAG_LINE_CHARS: usize = 40;
const TAG_LINES: usize = 6;
/// The font of a node with no weight of its own, and of the one with the most.
const FONT_POINTS: (f64, f64) = (10.0, 24.0);
const THREAD_FONT_POINTS: f64 = 12.0;
const TAG_FONT_POINTS: f64 = 9.0;

/// The view's pruned call graph, ready to draw.
pub(crate) fn draw(view: &View) -> Result<Drawing> {
    let samples = view.net_samples(!view.has_threads)?;
    let paths = Paths::new(view, &samples, view.options.call_tree);
    let graph = select(&paths, view.pruning);
    let heaviest = graph
        .rows()
        .map(|node| own_weight(&graph, node))
        .max()
        .unwrap_or(0);
    let mut edges: Vec<_> = graph.graph.edge_references().collect();
    edges.sort_by_key(|edge| std::cmp::Reverse(edge.weight().weight.sum.abs()));
    let legend = graph.legend().into_iter().chain(view.emptiness_note());
    let mut drawing = Drawing {
        title: elide(
            &view
                .program()
                .map_or_else(|| view.sample_type(), str::to_owned),
            LEGEND_LINE_CHARS,
        ),
        legend: legend
            .map(|line| elide(line.trim_end(), LEGEND_LINE_CHARS))
            .collect(),
        nodes: graph
            .rows()
            .map(|node| draw_node(&graph, node, heaviest))
            .collect(),
        edges: edges
            .into_iter()
            .map(|edge| draw_edge(&graph, edge))
            .collect(),
        ..Drawing::default()
    };
    if view.is_joined {
        drawing
            .legend
            .push("Wakers are above, and the code that they wake is below".to_owned());
    }
    for nodelet in nodelets(&paths, &graph) {
        hang(&mut drawing, &graph, &nodelet);
    }
    Ok(drawing)
}

/// What a node does itself: the samples that end in it, or the wakeups that it causes.
fn own_weight(graph: &CallGraph<'_>, node: NodeIndex) -> i64 {
    let wakes = graph
        .graph
        .edges(node)
        .filter(|edge| edge.weight().is_wakes);
    wakes.fold(graph.graph[node].flat.value().abs(), |sum, edge| {
        sum.saturating_add(edge.weight().weight.value().abs())
    })
}

fn name_lines(view: &View, frame: &Frame) -> Vec<String> {
    let function = view.text(frame.function);
    let file = file_name(view.text(frame.file));
    let mut lines = Vec::new();
    if frame.address != 0 {
        lines.push(format!("{:#x}", frame.address));
    }
    match frame.kind {
        FrameKind::Code if function.is_empty() => {}
        FrameKind::Code => lines.extend(short_name(function)),
        _ => lines.push(elide(function, TAG_LINE_CHARS)),
    }
    match frame.line {
        0 if file.is_empty() => {}
        0 => lines.push(elide(file, TAG_LINE_CHARS)),
        line => lines.push(format!("{}:{line}", elide(file, TAG_LINE_CHARS))),
    }
    if function.is_empty() && file.is_empty() {
        lines.push(elide(view.text(frame.name), TAG_LINE_CHARS));
    }
    lines
}

fn amount(graph: &CallGraph<'_>, value: i64) -> String {
    elide(&graph.format.text(value), TAG_LINE_CHARS)
}

fn draw_node(graph: &CallGraph<'_>, index: NodeIndex, heaviest: i64) -> DrawnNode {
    let view = graph.view;
    let node = &graph.graph[index];
    let frame = &view.frames[node.frame];
    let flat = node.flat.value();
    let cum = node.cum.value();
    let with_share = |value| format!("{} ({})", amount(graph, value), Percent(value, view.total));
    let mut label = name_lines(view, frame);
    match flat {
        _ if flat == cum || frame.kind != FrameKind::Code => label.push(with_share(cum)),
        0 if view.has_threads || view.is_joined => label.push(with_share(cum)),
        0 => label.push(format!("0 of {}", with_share(cum))),
        _ => label.extend([with_share(flat), format!("of {}", with_share(cum))]),
    }
    let size = if heaviest == 0 {
        0.0
    } else {
        (own_weight(graph, index) as f64 / heaviest as f64).sqrt()
    };
    let name = elide(&graph.name(index), NAME_CHARS_IN_TOOLTIP);
    DrawnNode {
        name: view.name(node.frame).to_owned(),
        label,
        tooltip: format!(
            "{name} (flat {}, cum {})",
            amount(graph, flat),
            amount(graph, cum)
        ),
        shape: match frame.kind {
            FrameKind::Thread | FrameKind::Process => NodeShape::Thread,
            FrameKind::Interrupt => NodeShape::Interrupt,
            FrameKind::Code | FrameKind::Wakes => NodeShape::Function,
        },
        font_points: match frame.kind {
            FrameKind::Code => (FONT_POINTS.0 + (FONT_POINTS.1 - FONT_POINTS.0) * size).round(),
            _ => THREAD_FONT_POINTS,
        },
        share: view.share(cum),
        ..DrawnNode::default()
    }
}

fn draw_edge(graph: &CallGraph<'_>, reference: EdgeReference<'_, Edge>) -> DrawnEdge {
    let from = reference.source();
    let to = reference.target();
    let edge = reference.weight();
    let weight = amount(graph, edge.weight.value());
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
        share: graph.view.share(edge.weight.value()),
        points_up: graph.view.is_joined && graph.graph[from].side == Side::Woken,
    }
}

fn hang(drawing: &mut Drawing, graph: &CallGraph<'_>, nodelet: &Nodelet) {
    let name = nodelet.lines.join(" ");
    let weight = amount(graph, nodelet.weight.value());
    let tooltip = format!("{} ({weight})", elide(&name, NAME_CHARS_IN_TOOLTIP));
    let share = graph.view.share(nodelet.weight.value());
    drawing.edges.push(DrawnEdge {
        from: nodelet.node.index(),
        to: drawing.nodes.len(),
        label: vec![weight],
        tooltip: tooltip.clone(),
        style: EdgeStyle::Tag,
        share,
        points_up: false,
    });
    drawing.nodes.push(DrawnNode {
        name,
        label: nodelet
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
