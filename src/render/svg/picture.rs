//! Turns a drawing and its layout into SVG.
//!
//! Colours are translucent attributes and text takes the current colour, so one picture suits a
//! light page, a dark page and a page whose styles are blocked.

use std::io::Write;

use askama::Template;
use graphlay::{EdgeRoute, Placement, Point, Rect};

use super::cards::{self, CardLine};
use super::layout::{
    self, CLUSTER_FONT_PX, CLUSTER_LABEL_PX, LINE_HEIGHT_EM, MAX_LABEL_CHARS, TextLine,
};
use super::xml::{MAX_NAME_CHARS, Px, XmlText};
use super::{labels, path};
use crate::graph::{CallGraph, Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::profile::View;
use crate::render::palette::{DECREASE, HOT, NEUTRAL, THREAD, WAKES};
use crate::render::renderer::Renderer;
use crate::util::text::wrapped;
use crate::util::timings;
use crate::{Message, Result, Term, Wording};

const SCRIPT: &str = include_str!("../../../templates/svg/graph.js");
const NOTE_LINE_CHARS: usize = 170;
const MARGIN_PX: f64 = 12.0;
const LEGEND_LINE_PX: f64 = 17.0;

/// A laid-out graph. It displays as an `<svg>` element.
#[derive(Template)]
#[template(path = "svg/graph.svg")]
pub(crate) struct Picture {
    title: XmlText,
    /// Not part of the element: a file draws it above, and a page writes it below.
    pub legend: Vec<XmlText>,
    /// The headline and the small lines of a wake graph, which go around the legend.
    headline: Option<XmlText>,
    pub notes: Vec<XmlText>,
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
    colour: String,
    fill_opacity: f64,
    label: Vec<PlacedLine>,
    /// Those of a wake graph's box, which has no label.
    heading: Option<Rect>,
    card_lines: Vec<CardLine>,
    link: Option<XmlText>,
    /// With commas between them.
    tids: String,
}

struct Arrow {
    from: usize,
    to: usize,
    class: &'static str,
    tooltip: XmlText,
    colour: String,
    width: Px,
    dashes: Option<&'static str>,
    line: String,
    head: String,
    label_frame: Option<Rect>,
    label: Vec<PlacedLine>,
    /// With bars between them.
    ids: String,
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

fn own_colour(own: Option<[u8; 3]>, usual: &str) -> String {
    own.map_or(usual.to_owned(), |[red, green, blue]| {
        format!("#{red:02x}{green:02x}{blue:02x}")
    })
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
        let frame = Rect::from_center(place.center, place.size);
        let is_card = node.shape == NodeShape::Card;
        Self {
            frame,
            heading: is_card.then(|| cards::heading(frame)),
            card_lines: if is_card {
                cards::lines(node, frame.min.x, frame.min.y)
            } else {
                Vec::new()
            },
            link: node.web_link().map(XmlText::new),
            tids: Vec::from_iter(node.tids.iter().map(u32::to_string)).join(","),
            corner: Px(corner),
            name: XmlText::capped(&node.name, MAX_NAME_CHARS),
            tooltip: XmlText::capped(&node.tooltip, MAX_NAME_CHARS),
            colour: own_colour(node.colour, colour),
            fill_opacity: 0.05 + 0.33 * node.share.abs().min(1.0).sqrt(),
            label: if is_card {
                Vec::new()
            } else {
                centre_lines(layout::node_lines(node), place.center)
            },
        }
    }
}

impl Arrow {
    fn new(edge: &DrawnEdge, route: &EdgeRoute, among_calls: bool) -> Self {
        let (class, colour, dashes) = match edge.style {
            EdgeStyle::Residual => ("residual", weight_colour(edge.share), Some("2 3")),
            EdgeStyle::Shortened => ("wakes", THREAD, Some("2 3")),
            EdgeStyle::Wakes if !among_calls => ("wakes", THREAD, None),
            EdgeStyle::Wakes => (
                "wakes",
                if edge.share < 0.0 { DECREASE } else { WAKES },
                Some("10 3"),
            ),
            EdgeStyle::Tag => ("tag", NEUTRAL, None),
            _ => ("call", weight_colour(edge.share), None),
        };
        let width = layout::stroke_width(edge);
        let (line, head) = path::arrow(&route.points, width);
        let label_at = route.label_anchor;
        Self {
            from: edge.from,
            to: edge.to,
            class,
            tooltip: XmlText::capped(&edge.tooltip, MAX_NAME_CHARS),
            colour: own_colour(edge.colour, colour),
            width: Px(width),
            dashes,
            ids: Vec::from_iter(edge.arrow_ids.iter().map(u32::to_string)).join("|"),
            line,
            head,
            label_frame: label_at.map(|at| Rect::from_center(at, layout::edge_label_size(edge))),
            label: label_at.map_or_else(Vec::new, |at| centre_lines(layout::edge_lines(edge), at)),
        }
    }
}

impl Picture {
    pub fn new(drawing: &Drawing, wording: &Wording) -> Result<Self> {
        let _phase = timings::phase("layout");
        let drawn = layout::drawn_edges(drawing);
        let mut placed = layout::place(drawing, &drawn)?;
        for (edge, route) in drawn.iter().zip(&mut placed.edges) {
            for (node, row) in [(edge.to, edge.to_row), (edge.from, edge.from_row)] {
                let frame = Rect::from_center(placed.nodes[node].center, placed.nodes[node].size);
                cards::end_at_row(&mut route.points, &drawing.nodes[node], frame, row);
                route.points.reverse();
            }
        }
        if !drawing.is_wake_graph {
            labels::place(&mut placed, drawing.nodes.len(), &drawn);
        }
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
            headline: drawing
                .is_wake_graph
                .then(|| XmlText::capped(&drawing.title, 2 * MAX_LABEL_CHARS)),
            notes: drawing
                .notes
                .iter()
                .map(|note| XmlText::new(note))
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
    /// Each line above the picture, with its font's size and weight.
    lines: Vec<(XmlText, f64, &'static str)>,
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
    /// Uses a program's own names for the reports that the legend mentions.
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
    let headline = picture
        .headline
        .iter()
        .map(|line| (line.clone(), 16.0, "bold"));
    let legend = picture
        .legend
        .iter()
        .map(|line| (line.clone(), 13.0, "normal"));
    let notes = picture
        .notes
        .iter()
        .flat_map(|note| wrapped(note.as_str(), NOTE_LINE_CHARS))
        .map(|line| (XmlText::new(&line), layout::SMALL_FONT_PX, "normal"));
    let lines: Vec<_> = headline.chain(legend).chain(notes).collect();
    let legend_width = lines
        .iter()
        .map(|(line, font_px, _)| layout::text_width(line, *font_px))
        .fold(0.0, f64::max);
    let file = GraphFile {
        legend_height: Px(lines.len() as f64 * LEGEND_LINE_PX + MARGIN_PX),
        lines,
        width: Px(picture.width.0.max(legend_width * 1.1 + 2.0 * MARGIN_PX)),
        picture,
    };
    Ok(file.write_into(out)?)
}
