//! Writes the title, boxes and arrows of a wake graph, with Graphviz's tables.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use super::{MAX_LINE_CHARS, WAKES_COLOUR, colour, label, node_colours, tooltip};
use crate::graph::{Drawing, DrawnEdge, DrawnNode, EdgeStyle, NodeShape};
use crate::render::svg::XmlText;
use crate::util::text::wrapped;

const NOTE_LINE_CHARS: usize = 170;
const SMALL: &str = "<font point-size=\"10\" color=\"#555555\">";
const LEFT: &str = "align=\"left\" balign=\"left\"";

/// Displays text so that a table makes no markup or escape of it.
struct CellText<'a>(&'a str);

impl Display for CellText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Graphviz refuses an element that is empty.
        let text = if self.0.is_empty() { " " } else { self.0 };
        XmlText::capped(text, MAX_LINE_CHARS)
            .as_str()
            .chars()
            .try_for_each(|c| match c {
                '&' | '<' | '>' | '"' | '[' | ']' => write!(f, "&#{};", u32::from(c)),
                '\\' => f.write_str("\\\\"),
                _ => f.write_char(c),
            })
    }
}

pub(super) fn write_title(drawing: &Drawing, out: &mut dyn Write) -> io::Result<()> {
    write!(
        out,
        "graph [rankdir=LR ranksep=0.5 pad=0.15 labelloc=t labeljust=l fontsize=13 "
    )?;
    writeln!(out, "label=<<table border=\"0\" cellpadding=\"1\">")?;
    let title = CellText(&drawing.title);
    writeln!(
        out,
        "<tr><td {LEFT}><font point-size=\"16\"><b>{title}</b></font></td></tr>"
    )?;
    for line in &drawing.legend {
        writeln!(out, "<tr><td {LEFT}>{}</td></tr>", CellText(line))?;
    }
    for line in drawing
        .notes
        .iter()
        .flat_map(|note| wrapped(note, NOTE_LINE_CHARS))
    {
        writeln!(
            out,
            "<tr><td {LEFT}>{SMALL}{}</font></td></tr>",
            CellText(&line)
        )?;
    }
    writeln!(out, "</table>>]")
}

pub(super) fn write_node(index: usize, node: &DrawnNode, out: &mut dyn Write) -> io::Result<()> {
    let tip = tooltip(&node.tooltip);
    let name = node.name_lines.concat();
    let name = CellText(&name);
    let [line, fill] = match node.shape {
        NodeShape::Interrupt if node.colour.is_none() => {
            ["\"#7a4fd0\"", "\"#e6dcfa\""].map(str::to_owned)
        }
        _ => node_colours(node),
    };
    write!(out, "N{index} [fontsize=12 tooltip={tip} ")?;
    if node.shape == NodeShape::Interrupt {
        let style = format!("shape=box style=\"rounded,filled\" color={line} fillcolor={fill}");
        return writeln!(out, "{style} label=<<b>{name}</b>>]");
    }
    let table =
        format!("<table color={line} cellborder=\"0\" cellspacing=\"0\" cellpadding=\"4\">");
    writeln!(out, "shape=plain label=<{table}")?;
    write!(out, "<tr><td  bgcolor={fill} {LEFT}><b>{name}</b>")?;
    for amount in &node.amount_lines {
        write!(out, "  {}", CellText(amount))?;
    }
    writeln!(out, "</td></tr>")?;
    for (number, row) in node.rows.iter().enumerate() {
        let [verb, name] = [&row.verb, &row.name].map(|text| CellText(text));
        write!(
            out,
            "<tr><td port=\"row{number}\" {LEFT}>{verb} <b>{name}</b>"
        )?;
        if !row.detail.is_empty() {
            write!(out, "<br/>{SMALL}{}</font>", CellText(&row.detail))?;
        }
        writeln!(out, "</td></tr>")?;
    }
    writeln!(out, "</table>>]")
}

pub(super) fn write_edge(edge: &DrawnEdge, out: &mut dyn Write) -> io::Result<()> {
    let port = |row: Option<usize>, side| {
        row.map(|row| format!(":row{row}:{side}"))
            .unwrap_or_default()
    };
    let from = (edge.from, edge.from_row);
    let to = (edge.to, edge.to_row);
    // Graphviz puts an edge's tail on the left, so one that leads back is written backwards.
    let (left, right, direction) = if edge.points_up {
        (to, from, "back")
    } else {
        (from, to, "forward")
    };
    // An arrow within one box stays on its right.
    let right_side = if edge.from == edge.to { 'e' } else { 'w' };
    let line = edge
        .colour
        .map_or(format!("\"{WAKES_COLOUR}\""), |own| colour(1.0, [own; 3]));
    let style = if edge.style == EdgeStyle::Shortened {
        "dotted"
    } else {
        "solid"
    };
    let size = edge.share.abs().min(1.0);
    let tip = tooltip(&edge.tooltip);
    writeln!(
        out,
        "N{}{} -> N{}{} [label={} fontsize=11 color={line} fontcolor={line} style={style} \
         penwidth={:.1} dir={direction} arrowsize=0.7 weight={:.0} tooltip={tip} labeltooltip={tip}]",
        left.0,
        port(left.1, 'e'),
        right.0,
        port(right.1, right_side),
        label(&edge.label),
        1.0 + 6.0 * size,
        1.0 + 20.0 * size,
    )
}
