//! Writes findings and a wake graph as Markdown, whose Mermaid GitHub and GitLab draw.

use std::fmt::{self, Display, Write as _};
use std::io::Write;

use super::{draw_wakes, words};
use crate::Result;
use crate::graph::{Drawing, EdgeStyle, NodeShape};
use crate::render::renderer::Renderer;
use crate::render::svg::XmlText;
use crate::render::table::Markdown;
use crate::wakeups::WakeGraph;

/// Displays text so that Mermaid makes no syntax, markup or formula of it.
struct MermaidText<'a>(&'a str);

impl Display for MermaidText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = XmlText::new(self.0);
        let chars: Vec<_> = text.as_str().chars().collect();
        for (at, &c) in chars.iter().enumerate() {
            let is_inside_word = c == '_'
                && [at.wrapping_sub(1), at + 1]
                    .iter()
                    .all(|&at| chars.get(at).is_some_and(|c| c.is_alphanumeric()));
            // `%%` starts a directive, and `fa:fa-` an icon.
            let is_plain = ",./()+-".contains(c)
                || (c == '%' && chars.get(at + 1) != Some(&'%'))
                || (c == ':' && !chars[at + 1..].starts_with(&['f', 'a']));
            if c.is_ascii_punctuation() && !is_plain && !is_inside_word {
                write!(f, "#{};", u32::from(c))?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

/// A drawing as a fenced block of Mermaid, for Markdown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mermaid;

impl Mermaid {
    pub(crate) fn block(drawing: &Drawing) -> impl Display {
        fmt::from_fn(|f| {
            writeln!(
                f,
                "```mermaid\nflowchart {}",
                if drawing.is_wake_graph { "LR" } else { "TB" }
            )?;
            write_nodes(drawing, None, f)?;
            for (index, label) in drawing.clusters.iter().enumerate() {
                writeln!(f, "  subgraph P{index} [\"{}\"]", MermaidText(label))?;
                write_nodes(drawing, Some(index), f)?;
                writeln!(f, "  end")?;
            }
            for edge in drawing.edges.iter().filter(|edge| edge.from != edge.to) {
                let arrow = match edge.style {
                    EdgeStyle::Shortened | EdgeStyle::Residual => "-.->",
                    _ if edge.share.abs() >= 0.25 => "==>",
                    _ => "-->",
                };
                // An arrow cannot end at a row, so it names the row where there are several.
                let rows = &drawing.nodes[edge.to].rows;
                let is_woken = |row: usize| {
                    drawing
                        .edges
                        .iter()
                        .any(|other| (other.to, other.to_row) == (edge.to, Some(row)))
                };
                let has_choice = (0..rows.len()).filter(|&row| is_woken(row)).count() > 1;
                let row = edge
                    .to_row
                    .filter(|_| has_choice)
                    .map(|row| format!("to {}", rows[row].name));
                let lines: Vec<_> = edge
                    .label
                    .iter()
                    .chain(&row)
                    .map(|line| MermaidText(line).to_string())
                    .collect();
                let label = (!lines.is_empty()).then(|| format!("|\"{}\"|", lines.join("<br>")));
                writeln!(
                    f,
                    "  N{} {arrow}{} N{}",
                    edge.from,
                    label.unwrap_or_default(),
                    edge.to
                )?;
            }
            writeln!(f, "```")
        })
    }
}

fn write_nodes(
    drawing: &Drawing,
    cluster: Option<usize>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    for (index, node) in drawing
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.cluster == cluster)
    {
        let [open, close] = if node.shape == NodeShape::Interrupt {
            ["([", "])"]
        } else {
            ["[", "]"]
        };
        write!(
            f,
            "  N{index}{open}\"<b>{}</b>",
            MermaidText(&node.name_lines.concat())
        )?;
        for line in &node.amount_lines {
            write!(f, " {}", MermaidText(line))?;
        }
        for row in &node.rows {
            write!(
                f,
                "<br>{} <b>{}</b>",
                MermaidText(&row.verb),
                MermaidText(&row.name)
            )?;
        }
        // Mermaid puts the label of a loop under those of other arrows.
        for edge in drawing
            .edges
            .iter()
            .filter(|edge| [edge.from, edge.to] == [index; 2])
        {
            write!(f, "<br>↻ {}", MermaidText(&edge.label.join(" ")))?;
        }
        writeln!(f, "\"{close}")?;
    }
    Ok(())
}

impl Renderer<Drawing> for Mermaid {
    fn render(&self, drawing: &Drawing, out: &mut dyn Write) -> Result<()> {
        Ok(write!(out, "{}", Self::block(drawing))?)
    }
}

/// A wake graph's headline, findings and picture as Markdown, for an issue or a comment.
#[derive(Clone, Copy, Debug, Default)]
pub struct WakeSummary;

impl Renderer<WakeGraph> for WakeSummary {
    fn render(&self, graph: &WakeGraph, out: &mut dyn Write) -> Result<()> {
        let prose = |text: &str| Markdown(&XmlText::new(text)).to_string();
        writeln!(out, "### {}\n", prose(&words::headline(graph)))?;
        for (index, finding) in graph.findings.iter().enumerate() {
            let share =
                (finding.wakeups > 0).then(|| format!("**{}** ", words::share_of(graph, finding)));
            writeln!(
                out,
                "{}. {}{}",
                index + 1,
                share.unwrap_or_default(),
                prose(&finding.text)
            )?;
        }
        let drawing = draw_wakes(graph);
        if !drawing.edges.is_empty() {
            write!(out, "\n{}", Mermaid::block(&drawing))?;
        }
        for note in drawing
            .notes
            .iter()
            .skip(usize::from(drawing.edges.is_empty()))
        {
            writeln!(out, "\n{}", prose(note))?;
        }
        Ok(())
    }
}
