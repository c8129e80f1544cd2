//! `top`, `tree` and `peek`: the call graph as tables.

use std::io::{self, Write};

use petgraph::Direction;
use petgraph::graph::NodeIndex;

use super::lines::write_lines;
use crate::graph::{CallGraph, Edge, Pruning};
use crate::profile::{Pattern, View};
use crate::render::renderer::Renderer;
use crate::util::text::Terminal;
use crate::{Error, ErrorKind, Message, Result, Setting, Term};

const USUAL_TREE_NODES: usize = 80;
const RULE: &str = "----------------------------------------------------------+-------------";

/// Writes the five figures that start a row. `running` is the sum of the flat weights so far.
fn write_figures(
    graph: &CallGraph,
    row: NodeIndex,
    running: &mut i64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let flat = graph.node(row).flat.value();
    let cum = graph.node(row).cum.value();
    *running = running.saturating_add(flat);
    let [flat_share, sum_share, cum_share] =
        [flat, *running, cum].map(|value| graph.view().percent(value, graph.view().total()));
    let [flat, cum] = [flat, cum].map(|value| graph.format().text(value));
    write!(
        out,
        "{:>10} {flat_share:>6} {sum_share:>6} {:>10} {cum_share:>6}",
        Terminal(&flat),
        Terminal(&cum)
    )
}

/// Functions by weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Top;

impl Renderer for Top {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let pruning = Pruning::USUAL.unless_asked(view.options());
        self.render(&CallGraph::for_list(view, pruning), out)
    }
}

impl Renderer<CallGraph> for Top {
    fn render(&self, graph: &CallGraph, out: &mut dyn Write) -> Result<()> {
        write_lines(graph.legend(), out)?;
        writeln!(out, "      flat  flat%   sum%        cum   cum%")?;
        let mut running = 0;
        for row in graph.nodes() {
            let calls = graph
                .petgraph()
                .edges_directed(row, Direction::Incoming)
                .map(|edge| edge.weight());
            let has_call = |is_inline| {
                calls
                    .clone()
                    .any(|call| !call.is_wakes && call.is_inline == is_inline)
            };
            let note = match (has_call(true), has_call(false)) {
                (true, true) => " (partial-inline)",
                (true, false) => " (inline)",
                (false, _) => "",
            };
            write_figures(graph, row, &mut running, out)?;
            writeln!(out, "  {}{note}", Terminal(&graph.name(row)))?;
        }
        Ok(())
    }
}

/// Each function with its callers and callees.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tree;

impl Renderer for Tree {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let pruning = Pruning::USUAL
            .with_node_count(USUAL_TREE_NODES)
            .unless_asked(view.options());
        self.render(&CallGraph::new(view, pruning), out)
    }
}

impl Renderer<CallGraph> for Tree {
    fn render(&self, graph: &CallGraph, out: &mut dyn Write) -> Result<()> {
        Ok(write_neighbours(
            graph,
            &graph.nodes().collect::<Vec<_>>(),
            out,
        )?)
    }
}

/// The callers and callees of the functions that match, with nothing pruned.
#[derive(Clone, Debug)]
pub struct Peek(pub Pattern);

impl Renderer for Peek {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        let graph = CallGraph::new(view, Pruning::default());
        let is_match = |&row: &NodeIndex| self.0.is_match(view.name(graph.node(row).frame));
        let rows: Vec<_> = graph.nodes().filter(is_match).collect();
        if rows.is_empty() {
            let mut message = Message::from(format!("no function matches `{}`; ", self.0.as_str()))
                + Term::WholeReport("top")
                + " lists them all";
            if view.has_threads() && !view.is_joined() {
                message = message + ", and " + Setting::BothSides + " adds the wakers";
            }
            return Err(Error::new(ErrorKind::NoMatch, message));
        }
        Ok(write_neighbours(&graph, &rows, out)?)
    }
}

fn write_neighbours(graph: &CallGraph, rows: &[NodeIndex], out: &mut dyn Write) -> io::Result<()> {
    write_lines(graph.legend(), out)?;
    writeln!(
        out,
        "{RULE}\n      flat  flat%   sum%        cum   cum%   calls calls% + context \t \t "
    )?;
    let mut running = 0;
    for &row in rows {
        writeln!(out, "{RULE}")?;
        write_edges(graph, row, &graph.callers(row), " (wakes this)", out)?;
        write_figures(graph, row, &mut running, out)?;
        writeln!(out, "                | {}", Terminal(&graph.name(row)))?;
        write_edges(graph, row, &graph.callees(row), " (woken by this)", out)?;
    }
    if rows.is_empty() {
        Ok(())
    } else {
        writeln!(out, "{RULE}")
    }
}

fn write_edges(
    graph: &CallGraph,
    row: NodeIndex,
    edges: &[(NodeIndex, &Edge)],
    wakes_note: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    for &(other, edge) in edges {
        let note = match edge {
            Edge { is_wakes: true, .. } => wakes_note,
            Edge {
                is_inline: true, ..
            } => " (inline)",
            _ => "",
        };
        let weight = graph.format().text(edge.amount.value());
        let share = graph
            .view()
            .percent(edge.amount.value(), graph.node(row).cum.value());
        writeln!(
            out,
            "{:>50} {share:>6} |   {}{note}",
            Terminal(&weight),
            Terminal(&graph.name(other))
        )?;
    }
    Ok(())
}
