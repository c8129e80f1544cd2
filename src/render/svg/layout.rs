//! Sizes the boxes of a drawing and has graphlay place them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use graphlay::svg::{FontSpec, HeuristicMeasurer, TextMeasurer};
use graphlay::{
    BranchStyle, Compaction, Direction, Edge, Effort, Graph, Layout, LayoutOptions, Limits, Node,
    NodeId, Point, PortSides, RoutingStyle, Size,
};

use super::cards;
use super::xml::XmlText;
use crate::graph::{Drawing, DrawnEdge, DrawnNode, NodeShape};
use crate::util::grouping::fold_by_key;
use crate::{Error, ErrorKind, Message, Result, Setting, Term};

/// Layout time grows faster than the graph. `docs/formats.md` states these limits for users.
const MAX_DRAWN_NODES: usize = 1_000;
/// Arrows beyond the heaviest at each box. Lighter ones are left out.
const MAX_EXTRA_EDGES: usize = 200;
/// Past so many arrows, they are routed at right angles, and overlaps are not repaired. Both of the
/// finer passes compare every arrow with every other.
const MAX_FINE_EDGES: usize = 330;
/// Past so many arrows at one box, their ends are not nudged apart, which takes time by the cube.
const MAX_FINE_ENDS: usize = 60;
/// The rows of boxes that the arrows pass, added up.
const MAX_DRAWN_WAYPOINTS: usize = 15_000;

pub(super) const LINE_HEIGHT_EM: f64 = 1.2;
pub(super) const SMALL_FONT_PX: f64 = 11.0;
pub(super) const CLUSTER_FONT_PX: f64 = 13.0;
pub(super) const CLUSTER_LABEL_PX: f64 = 14.0;
pub(super) const MAX_LABEL_CHARS: usize = 120;

/// One line of a label.
pub(super) struct TextLine {
    pub text: XmlText,
    pub font_px: f64,
    pub is_name: bool,
}

/// The name, in a size that follows the flat amount, and then the amounts.
pub(super) fn node_lines(node: &DrawnNode) -> Vec<TextLine> {
    let name_px = if node.shape == NodeShape::Tag {
        SMALL_FONT_PX
    } else {
        node.font_points.clamp(10.0, 24.0) * 0.7 + 6.0
    };
    let line = |text: &String, font_px, is_name| TextLine {
        text: XmlText::capped(text, MAX_LABEL_CHARS),
        font_px,
        is_name,
    };
    let names = node
        .name_lines
        .iter()
        .map(|text| line(text, name_px.round(), true));
    let amounts = node
        .amount_lines
        .iter()
        .map(|text| line(text, SMALL_FONT_PX, false));
    names.chain(amounts).collect()
}

pub(super) fn edge_lines(edge: &DrawnEdge) -> Vec<TextLine> {
    let line = |text: &String| TextLine {
        text: XmlText::capped(text.trim(), MAX_LABEL_CHARS),
        font_px: SMALL_FONT_PX,
        is_name: false,
    };
    edge.label.iter().map(line).collect()
}

pub(super) fn text_width(text: &XmlText, font_px: f64) -> f64 {
    HeuristicMeasurer::new()
        .measure(
            text.as_str(),
            &FontSpec {
                size: font_px,
                ..FontSpec::default()
            },
        )
        .width
}

pub(super) fn text_size(lines: &[TextLine]) -> Size {
    let width = lines
        .iter()
        .map(|line| text_width(&line.text, line.font_px))
        .fold(0.0, f64::max);
    Size::new(
        width,
        lines.iter().map(|line| line.font_px * LINE_HEIGHT_EM).sum(),
    )
}

pub(super) fn edge_label_size(edge: &DrawnEdge) -> Size {
    let text = text_size(&edge_lines(edge));
    Size::new(text.width + 4.0, text.height)
}

pub(super) fn stroke_width(edge: &DrawnEdge) -> f64 {
    1.0 + 5.0 * edge.share.abs().min(1.0).sqrt()
}

/// The edges to draw, in order. A dense graph would take minutes to lay out and be unreadable, so
/// it keeps the heaviest edge at each node, and the heaviest of the others.
pub(super) fn drawn_edges(drawing: &Drawing) -> Vec<&DrawnEdge> {
    let mut ranked: Vec<_> = drawing.edges.iter().enumerate().collect();
    ranked.sort_by(|(_, a), (_, b)| b.share.abs().total_cmp(&a.share.abs()));
    let mut is_reached = vec![false; drawing.nodes.len()];
    let mut reach = |node: usize| !std::mem::replace(&mut is_reached[node], true);
    let (mut kept, others): (Vec<_>, Vec<_>) = ranked
        .iter()
        .partition(|(_, edge)| reach(edge.from) | reach(edge.to));
    kept.extend(others.into_iter().take(MAX_EXTRA_EDGES));
    kept.sort_by_cached_key(|&(index, _)| index);
    kept.into_iter().map(|(_, edge)| edge).collect()
}

/// The drawing's nodes come first in the layout, then its clusters.
pub(super) fn place(drawing: &Drawing, edges: &[&DrawnEdge]) -> Result<Layout> {
    let node_id = |index: usize| NodeId(index as u32);
    let nodes = drawing.nodes.iter().map(|node| {
        let text = text_size(&node_lines(node));
        Node {
            size: match node.shape {
                NodeShape::Card => cards::size(node),
                _ => Size::new(text.width * 1.04 + 18.0, text.height + 10.0),
            },
            parent: node
                .cluster
                .map(|cluster| node_id(drawing.nodes.len() + cluster)),
            ..Node::default()
        }
    });
    let clusters = drawing.clusters.iter().map(|label| Node {
        size: Size::new(
            text_width(&XmlText::capped(label, MAX_LABEL_CHARS), CLUSTER_FONT_PX) * 1.1 + 24.0,
            1.0,
        ),
        ..Node::default()
    });
    let laid_edges = edges.iter().map(|edge| Edge {
        weight: 1.0 + 50.0 * edge.share.abs().min(1.0),
        thickness: stroke_width(edge),
        label_size: (!edge.label.is_empty()).then(|| edge_label_size(edge)),
        reverse_for_ranking: edge.points_up,
        ..Edge::new(node_id(edge.from), node_id(edge.to))
    });
    let mut graph = Graph {
        nodes: nodes.chain(clusters).collect(),
        edges: laid_edges.collect(),
    };
    if drawing.is_wake_graph {
        give_labels_room(&mut graph);
    }
    match catch_unwind(AssertUnwindSafe(|| {
        graphlay::layout(&graph, &options(drawing, &graph))
    })) {
        Ok(Ok(layout)) if drawing.is_wake_graph => {
            Ok(in_order_of_rows(join_at_labels(layout, &graph), edges))
        }
        Ok(Ok(layout)) => Ok(layout),
        Ok(Err(cause)) => Err(failure(&cause.to_string())),
        Err(_) => Err(failure("the layout failed")),
    }
}

/// Makes each label a node halfway along its arrow, so that it cannot be taken for another's.
/// The labels and the arrows' second halves come last, in the arrows' order.
fn give_labels_room(graph: &mut Graph) {
    for index in 0..graph.edges.len() {
        let edge = &mut graph.edges[index];
        let size = edge.label_size.take().unwrap_or(Size::new(1.0, 1.0));
        let label = NodeId(graph.nodes.len() as u32);
        let [from, to] = [edge.source, edge.target].map(|end| graph.nodes[end.0 as usize].parent);
        let mut second_half = Edge {
            source: label,
            ..edge.clone()
        };
        edge.target = label;
        // Clusters are laid out badly around reversed edges, so those are turned round here.
        if second_half.reverse_for_ranking {
            std::mem::swap(&mut edge.source, &mut edge.target);
        }
        if second_half.reverse_for_ranking || second_half.target == edge.source {
            std::mem::swap(&mut second_half.source, &mut second_half.target);
        }
        (edge.reverse_for_ranking, second_half.reverse_for_ranking) = (false, false);
        graph.nodes.push(Node {
            size,
            parent: from.filter(|_| from == to),
            ..Node::default()
        });
        graph.edges.push(second_half);
    }
}

/// Undoes [`give_labels_room`].
fn join_at_labels(mut layout: Layout, graph: &Graph) -> Layout {
    let count = layout.edges.len() / 2;
    let first_label = layout.nodes.len() - count;
    let is_label = |node: NodeId| node.0 as usize >= first_label;
    let labels = layout.nodes.split_off(first_label);
    let halves = layout.edges.split_off(count);
    for (index, (label, mut half)) in labels.into_iter().zip(halves).enumerate() {
        let route = &mut layout.edges[index];
        let [first, second] = [index, count + index].map(|half| &graph.edges[half]);
        if is_label(first.source) {
            route.points.reverse();
        }
        if is_label(second.target) {
            half.points.reverse();
        }
        // An arrow within one box turns at its label.
        if first.source == second.source {
            route.points.truncate(1);
            route.points.push(Point {
                x: label.center.x - label.size.width / 2.0,
                ..label.center
            });
            half.points.drain(..half.points.len().saturating_sub(1));
        }
        route.points.extend(half.points);
        route.label_anchor = Some(label.center).filter(|_| label.size.width > 1.0);
    }
    layout
}

/// Shares out the routes between two boxes so that the arrows do not cross on the way to their rows.
fn in_order_of_rows(mut layout: Layout, edges: &[&DrawnEdge]) -> Layout {
    let ends = edges.iter().enumerate().map(|(index, edge)| {
        (
            (edge.from, edge.to, edge.points_up, edge.label.is_empty()),
            index,
        )
    });
    for mut parallel in fold_by_key(ends, Vec::push).into_values() {
        let mut routes: Vec<_> = parallel
            .iter()
            .map(|&index| layout.edges[index].clone())
            .collect();
        routes.sort_by_key(|route| route.label_anchor.map(|anchor| anchor.y as i64));
        parallel.sort_by_key(|&index| (edges[index].to_row, edges[index].from_row));
        for (index, route) in parallel.into_iter().zip(routes) {
            layout.edges[index] = route;
        }
    }
    layout
}

fn failure(cause: &str) -> Error {
    let message = Message::from(format!("the graph cannot be drawn ({cause}); lower "))
        + Setting::NodeCount
        + ", or give "
        + Term::Report("dot")
        + " to Graphviz";
    Error::new(ErrorKind::Layout, message)
}

fn options(drawing: &Drawing, graph: &Graph) -> LayoutOptions {
    let mut options = LayoutOptions::layered_default();
    options.direction = if drawing.is_wake_graph {
        Direction::LeftRight
    } else {
        Direction::TopBottom
    };
    options.effort = Effort::Fast;
    options.coords.branch_style = BranchStyle::Free;
    options.coords.branch_bands = false;
    if drawing.is_wake_graph {
        options.compaction.mode = Compaction::Priority;
    } else {
        // Packing the rows, or straightening one path, pulls callers away from their callees.
        options.compaction.mode = Compaction::None;
        options.tuning.coords.main_path_room = 0;
        options.tuning.routing.diagonal_clear = 3.0;
    }
    options.routing.style = RoutingStyle::Diagonal;
    options.routing.lane_gap = 5.0;
    options.routing.port_sides = PortSides::FacingOnly;
    // Straightening compares every route with every other, and would take most of the time.
    options.tuning.routing.step_flatten = 0.0;
    let mut ends = vec![0; graph.nodes.len()];
    for end in graph
        .edges
        .iter()
        .flat_map(|edge| [edge.source, edge.target])
    {
        ends[end.0 as usize] += 1;
    }
    if ends.iter().any(|&count| count > MAX_FINE_ENDS) {
        options.tuning.routing.port_relax_rounds = 0;
    }
    if graph.edges.len() > MAX_FINE_EDGES {
        options.routing.style = RoutingStyle::Orthogonal;
        options.tuning.routing.overlap_repair_rounds = 0;
    }
    options.limits = Limits {
        max_nodes: Some(MAX_DRAWN_NODES),
        max_edges: None,
        max_dummies: Some(MAX_DRAWN_WAYPOINTS),
    };
    let spacing = &mut options.spacing;
    // Steeper arrows graze fewer of the clusters that they pass.
    spacing.layer_gap = if drawing.is_wake_graph { 34.0 } else { 46.0 };
    spacing.stub = 11.0;
    spacing.edge_label_margin = 16.0;
    spacing.node_gap = 18.0;
    spacing.dummy_gap = 14.0;
    spacing.port_gap = 12.0;
    spacing.port_stroke_clear = 8.0;
    spacing.isolated_gap = 14.0;
    spacing.isolated_max_columns = 6;
    spacing.compound_padding = 10.0;
    spacing.compound_header = CLUSTER_LABEL_PX;
    options
}
