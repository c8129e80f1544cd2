//! Writes a drawing in Graphviz's language.

mod cards;

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use super::renderer::Renderer;
use crate::Result;
use crate::graph::{CallGraph, Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::profile::View;
use crate::util::text::wrapped;
use crate::util::text::{Terminal, elide};

/// Graphviz fails on a string of 16,000 bytes.
const MAX_LINE_CHARS: usize = 1_000;
const MAX_LEGEND_LINES: usize = 40;
const MAX_LEGEND_LINE_CHARS: usize = 160;
const WAKES_COLOUR: &str = "#1a56c4";

/// Lines of text as one DOT string.
struct Quoted<'a, T> {
    lines: &'a [T],
    /// `\n` centres a line and `\l` sets it left.
    line_end: &'static str,
    /// Graphviz resolves the escapes of a tooltip twice.
    backslash: &'static str,
}

fn label<T>(lines: &[T]) -> Quoted<'_, T> {
    Quoted {
        lines,
        line_end: "\\n",
        backslash: "\\\\",
    }
}

fn tooltip(text: &String) -> Quoted<'_, String> {
    Quoted {
        lines: std::slice::from_ref(text),
        line_end: "",
        backslash: "\\\\\\\\",
    }
}

impl<T: AsRef<str>> Display for Quoted<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for (index, line) in self.lines.iter().enumerate() {
            if index > 0 {
                f.write_str(self.line_end)?;
            }
            for c in elide(&Terminal(line.as_ref()).to_string(), MAX_LINE_CHARS).chars() {
                match c {
                    '"' => f.write_str("\\\"")?,
                    '\\' => f.write_str(self.backslash)?,
                    // Graphviz reads entities, and passes these two on to XML, which forbids them.
                    '&' => f.write_str("&amp;")?,
                    '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER)?,
                    _ => f.write_char(c)?,
                }
            }
        }
        f.write_str(if self.line_end == "\\l" {
            "\\l\""
        } else {
            "\""
        })
    }
}

/// Goes from the first colour at no weight to the second at all of it, or to the third at a loss of
/// all.
fn colour(share: f64, [none, gain, loss]: [[u8; 3]; 3]) -> String {
    // Most shares are small, so the root spreads them over the scale.
    let strength = share.abs().min(1.0).sqrt();
    let full = if share < 0.0 { loss } else { gain };
    let [red, green, blue] = [0, 1, 2].map(|at| {
        (f64::from(none[at]) + (f64::from(full[at]) - f64::from(none[at])) * strength) as u8
    });
    format!("\"#{red:02x}{green:02x}{blue:02x}\"")
}

/// Its line and its fill.
fn node_colours(node: &DrawnNode) -> [String; 2] {
    match node.colour {
        Some(own) => [
            colour(1.0, [own; 3]),
            colour(0.03 + 0.1 * node.share.abs(), [[255; 3], own, own]),
        ],
        None => [LINE_COLOURS, FILL_COLOURS].map(|scale| colour(node.share, scale)),
    }
}

const LINE_COLOURS: [[u8; 3]; 3] = [[160, 160, 160], [190, 24, 0], [0, 130, 50]];
const FILL_COLOURS: [[u8; 3]; 3] = [[248, 248, 248], [252, 200, 184], [186, 232, 196]];

/// A graph in Graphviz's language.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dot;

impl Renderer for Dot {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        write(&Drawing::of_view(view)?, out)
    }
}

impl Renderer<CallGraph> for Dot {
    fn render(&self, graph: &CallGraph, out: &mut dyn Write) -> Result<()> {
        write(&Drawing::of_calls(graph), out)
    }
}

impl Renderer<Drawing> for Dot {
    fn render(&self, drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
        write(drawing, out)
    }
}

fn write(drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "digraph {} {{", label(&[&drawing.title]))?;
    writeln!(
        out,
        "graph [fontname=\"Helvetica\" nodesep=0.25 ranksep=0.3 tooltip={}]",
        tooltip(&drawing.title)
    )?;
    writeln!(out, "node [fontname=\"Helvetica\" height=0.3]")?;
    writeln!(out, "edge [fontname=\"Helvetica\" fontsize=10]")?;
    match drawing.is_wake_graph {
        true => cards::write_title(drawing, out)?,
        false => {
            let notes = drawing
                .notes
                .iter()
                .flat_map(|note| wrapped(note, MAX_LEGEND_LINE_CHARS));
            write_legend(
                &Vec::from_iter(drawing.legend.iter().cloned().chain(notes)),
                out,
            )?;
        }
    }

    let mut members = vec![Vec::new(); drawing.clusters.len()];
    for (index, node) in drawing.nodes.iter().enumerate() {
        match drawing.is_wake_graph {
            true => cards::write_node(index, node, out)?,
            false => write_node(index, node, out)?,
        }
        if let Some(url) = node.web_link() {
            writeln!(out, "N{index} [URL={}]", label(&[url]))?;
        }
        if let Some(members) = node.cluster.and_then(|cluster| members.get_mut(cluster)) {
            members.push(format!("N{index}"));
        }
    }
    for (index, (name, members)) in drawing.clusters.iter().zip(members).enumerate() {
        let side = if drawing.is_wake_graph { "t" } else { "b" };
        let style = format!("labelloc={side} fontsize=12 style=rounded color=\"#a0a0a0\"");
        let name = [name];
        writeln!(
            out,
            "subgraph cluster_{index} {{ label={} {style} {} }}",
            label(&name),
            members.join(" ")
        )?;
    }
    for edge in &drawing.edges {
        match drawing.is_wake_graph {
            true => cards::write_edge(edge, out)?,
            false => write_edge(edge, out)?,
        }
    }
    Ok(writeln!(out, "}}")?)
}

/// The legend is the graph's own label, so that it takes no place among the nodes.
fn write_legend(legend: &[String], out: &mut dyn Write) -> io::Result<()> {
    let mut lines: Vec<_> = legend
        .iter()
        .map(|line| elide(line, MAX_LEGEND_LINE_CHARS))
        .collect();
    if lines.len() > MAX_LEGEND_LINES {
        lines.splice(
            MAX_LEGEND_LINES / 2..=lines.len() - MAX_LEGEND_LINES / 2,
            ["…".to_owned()],
        );
    }
    lines.push(" ".to_owned());
    writeln!(
        out,
        "graph [labelloc=t labeljust=l fontsize=13 label={}]",
        Quoted {
            line_end: "\\l",
            ..label(&lines)
        }
    )
}

fn write_node(index: usize, node: &DrawnNode, out: &mut dyn Write) -> io::Result<()> {
    let shape = match node.shape {
        NodeShape::Thread => "shape=box style=\"filled,rounded,bold\"",
        NodeShape::Interrupt => "shape=octagon style=\"filled,bold\"",
        NodeShape::Tag => "shape=note style=filled",
        _ => "shape=box style=filled",
    };
    let [line, fill] = node_colours(node);
    let lines = [&node.name_lines[..], &node.amount_lines].concat();
    let text = label(&lines);
    let points = node.font_points;
    let tip = tooltip(&node.tooltip);
    writeln!(
        out,
        "N{index} [label={text} {shape} fontsize={points:.0} color={line} fillcolor={fill} \
         tooltip={tip}]"
    )
}

fn write_edge(edge: &DrawnEdge, out: &mut dyn Write) -> io::Result<()> {
    let size = edge.share.abs().min(1.0);
    let line = colour(edge.share, edge.colour.map_or(LINE_COLOURS, |own| [own; 3]));
    let style = match edge.style {
        EdgeStyle::Residual => format!("color={line} style=dotted"),
        EdgeStyle::Tag => format!("color={line} arrowhead=none"),
        EdgeStyle::Wakes if edge.share < 0.0 => format!("color={line} style=dashed arrowhead=vee"),
        EdgeStyle::Wakes => format!(
            "color=\"{WAKES_COLOUR}\" fontcolor=\"{WAKES_COLOUR}\" style=dashed arrowhead=vee"
        ),
        _ => format!("color={line}"),
    };
    // Graphviz puts an edge's tail above its head, so one that points up is written backwards.
    let (top, bottom, direction) = if edge.points_up {
        (edge.to, edge.from, " dir=back")
    } else {
        (edge.from, edge.to, "")
    };
    let lines: Vec<_> = edge.label.iter().map(|line| format!(" {line}")).collect();
    let text = label(&lines);
    let tip = tooltip(&edge.tooltip);
    let weight = 1.0 + 99.0 * size;
    let width = 1.0 + 5.0 * size;
    writeln!(
        out,
        "N{top} -> N{bottom} [label={text} {style}{direction} weight={weight:.0} \
         penwidth={width:.1} tooltip={tip} labeltooltip={tip}]"
    )
}
