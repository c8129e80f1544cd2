//! Turns a drawing and its layout into SVG.
//!
//! Colours are translucent attributes and text takes the current colour, so one picture suits a
//! light page, a dark page and a page whose styles are blocked.

use std::io::Write;

use askama::Template;
use graphlay::{EdgeRoute, Placement, Point, Rect};

use super::layout::{
    self, CLUSTER_FONT_PX, CLUSTER_LABEL_PX, LINE_HEIGHT_EM, MAX_LABEL_CHARS, TextLine,
};
use super::path;
use super::xml::{MAX_NAME_CHARS, Px, XmlText};
use crate::graph::{CallGraph, Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::profile::View;
use crate::render::palette::{DECREASE, HOT, NEUTRAL, THREAD, WAKES};
use crate::render::renderer::Renderer;
use crate::{Message, Result, Term, Wording, timings};

const SCRIPT: &str = include_str!("../../../templates/svg/graph.js");
const MARGIN_PX: f64 = 12.0;
const LEGEND_LINE_PX: f64 = 17.0;

/// A laid-out graph. It displays as an `<svg>` element.
#[derive(Template)]
#[template(path = "svg/graph.svg")]
pub(crate) struct Picture {
    title: XmlText,
    /// Not part of the element: a file draws it above, and a page writes it below.
    pub legend: Vec<XmlText>,
    origin: Point,
    width: Px,
    height: Px,
    clusters: Vec<Cluster>,
    nodes: Vec<NodeBox>,
    edges: Vec<Arrow>,
}

struct Cluster {
    frame: Rect,
    label: XmlText,
}

struct NodeBox {
    frame: Rect,
    corner: Px,
    name: XmlText,
    tooltip: XmlText,
    colour: &'static str,
    fill_opacity: f64,
    label: Vec<PlacedLine>,
}

struct Arrow {
    from: usize,
    to: usize,
    class: &'static str,
    tooltip: XmlText,
    colour: &'static str,
    width: Px,
    dashes: Option<&'static str>,
    line: String,
    head: String,
    label_frame: Option<Rect>,
    label: Vec<PlacedLine>,
}

struct PlacedLine {
    line: TextLine,
    x: Px,
    baseline: Px,
}

fn centre_lines(lines: Vec<TextLine>, centre: Point) -> Vec<PlacedLine> {
    let mut top = centre.y - layout::text_size(&lines).height / 2.0;
    let place = |line: TextLine| {
        let baseline = Px(top + line.font_px * 0.94);
        top += line.font_px * LINE_HEIGHT_EM;
        PlacedLine {
            line,
            x: Px(centre.x),
            baseline,
        }
    };
    lines.into_iter().map(place).collect()
}

fn weight_colour(share: f64) -> &'static str {
    match share {
        ..=-0.02 => DECREASE,
        0.02.. => HOT,
        _ => NEUTRAL,
    }
}

impl NodeBox {
    fn new(node: &DrawnNode, place: &Placement) -> Self {
        let (colour, corner) = match node.shape {
            NodeShape::Thread if node.share < 0.0 => (DECREASE, 14.0),
            NodeShape::Thread => (THREAD, 14.0),
            NodeShape::Interrupt => (WAKES, 14.0),
            NodeShape::Tag => (NEUTRAL, 8.0),
            _ => (weight_colour(node.share), 3.0),
        };
        Self {
            frame: Rect::from_center(place.center, place.size),
            corner: Px(corner),
            name: XmlText::capped(&node.name, MAX_NAME_CHARS),
            tooltip: XmlText::capped(&node.tooltip, MAX_NAME_CHARS),
            colour,
            fill_opacity: 0.05 + 0.33 * node.share.abs().min(1.0).sqrt(),
            label: centre_lines(layout::node_lines(node), place.center),
        }
    }
}

impl Arrow {
    fn new(edge: &DrawnEdge, route: &EdgeRoute, among_calls: bool) -> Self {
        let (class, colour, dashes) = match edge.style {
            EdgeStyle::Residual => ("residual", weight_colour(edge.share), Some("2 3")),
            EdgeStyle::Wakes => (
                "wakes",
                if edge.share < 0.0 { DECREASE } else { WAKES },
                among_calls.then_some("10 3"),
            ),
            EdgeStyle::Tag => ("tag", NEUTRAL, None),
            _ => ("call", weight_colour(edge.share), None),
        };
        let width = layout::stroke_width(edge);
        let (line, head) = path::arrow(&route.points, width);
        Self {
            from: edge.from,
            to: edge.to,
            class,
            tooltip: XmlText::capped(&edge.tooltip, MAX_NAME_CHARS),
            colour,
            width: Px(width),
            dashes,
            line,
            head,
            label_frame: route
                .label_anchor
                .map(|at| Rect::from_center(at, layout::edge_label_size(edge))),
            label: route
                .label_anchor
                .map_or_else(Vec::new, |at| centre_lines(layout::edge_lines(edge), at)),
        }
    }
}

impl Picture {
    pub fn new(drawing: &Drawing, wording: &Wording) -> Result<Self> {
        let _phase = timings::phase("layout");
        let drawn = layout::drawn_edges(drawing);
        let placed = layout::place(drawing, &drawn)?;
        let has_calls = drawing
            .nodes
            .iter()
            .any(|node| node.shape == NodeShape::Function);
        let left_out = drawing.edges.len() - drawn.len();
        let note = (left_out > 0).then(|| {
            let text = Message::from(format!("{left_out} light edges are not drawn; "));
            wording.spell(&(text + Term::Report("dot") + " has them all"))
        });
        let edges: Vec<_> = drawn
            .iter()
            .zip(&placed.edges)
            .map(|(edge, route)| Arrow::new(edge, route, has_calls))
            .collect();
        let bounds = edges
            .iter()
            .filter_map(|edge| edge.label_frame)
            .fold(placed.bounds, Rect::union);
        let cluster = |(label, place): (&String, &Placement)| Cluster {
            // The room for the label moves to the bottom, where fewer arrows cross it.
            frame: Rect::from_center(
                Point {
                    y: place.center.y + CLUSTER_LABEL_PX,
                    ..place.center
                },
                place.size,
            ),
            label: XmlText::capped(label, MAX_LABEL_CHARS),
        };
        Ok(Self {
            title: XmlText::capped(&drawing.title, MAX_LABEL_CHARS),
            legend: drawing
                .legend
                .iter()
                .chain(&note)
                .map(|line| XmlText::capped(line, 2 * MAX_LABEL_CHARS))
                .collect(),
            origin: Point {
                x: bounds.min.x - MARGIN_PX,
                y: bounds.min.y - MARGIN_PX,
            },
            width: Px(bounds.width() + 2.0 * MARGIN_PX),
            height: Px(bounds.height() + 2.0 * MARGIN_PX + CLUSTER_LABEL_PX),
            clusters: drawing
                .clusters
                .iter()
                .zip(&placed.nodes[drawing.nodes.len()..])
                .map(cluster)
                .collect(),
            nodes: drawing
                .nodes
                .iter()
                .zip(&placed.nodes)
                .map(|(node, place)| NodeBox::new(node, place))
                .collect(),
            edges,
        })
    }
}

/// A file of its own: the legend above the picture, on white.
#[derive(Template)]
#[template(path = "svg/graph_file.svg")]
struct GraphFile {
    legend_height: Px,
    width: Px,
    picture: Picture,
}

/// A graph as SVG, laid out without Graphviz.
#[derive(Clone, Copy, Debug, Default)]
pub struct Svg {
    wording: Wording,
}

impl Svg {
    /// The same, with a program's own names for the reports that the legend mentions.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording }
    }
}

impl Renderer for Svg {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        self.render(&Drawing::of_view(view)?, out)
    }
}

impl Renderer<CallGraph> for Svg {
    fn render(&self, graph: &CallGraph, out: &mut dyn Write) -> Result<()> {
        self.render(&Drawing::of_calls(graph), out)
    }
}

impl Renderer<Drawing> for Svg {
    fn render(&self, drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
        write(Picture::new(drawing, &self.wording)?, out)
    }
}

fn write(picture: Picture, out: &mut dyn Write) -> Result<()> {
    let legend_width = picture
        .legend
        .iter()
        .map(|line| layout::text_width(line, 13.0))
        .fold(0.0, f64::max);
    let file = GraphFile {
        legend_height: Px(picture.legend.len() as f64 * LEGEND_LINE_PX + MARGIN_PX),
        width: Px(picture.width.0.max(legend_width * 1.1 + 2.0 * MARGIN_PX)),
        picture,
    };
    Ok(file.write_into(out)?)
}
