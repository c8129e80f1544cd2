//! `top`, `tree` and `peek`: the call graph as tables.

use std::io::{self, Write};

use petgraph::Direction;
use petgraph::graph::NodeIndex;

use super::write_lines;
use crate::graph::{CallGraph, Edge};
use crate::profile::{Percent, View, pattern};
use crate::render::terminal::Terminal;
use crate::{Error, ErrorKind, Result};

const RULE: &str = "----------------------------------------------------------+-------------";

/// Writes the five figures that start a row. `running` is the sum of the flat weights so far.
fn write_figures(
    graph: &CallGraph<'_>,
    row: NodeIndex,
    running: &mut i64,
    out: &mut dyn Write,
) -> io::Result<()> {
    let flat = graph.graph[row].flat.value();
    let cum = graph.graph[row].cum.value();
    *running = running.saturating_add(flat);
    let [flat_share, sum_share, cum_share] =
        [flat, *running, cum].map(|value| Percent(value, graph.view.total));
    let [flat, cum] = [flat, cum].map(|value| graph.format.text(value));
    write!(
        out,
        "{:>10} {flat_share:>6} {sum_share:>6} {:>10} {cum_share:>6}",
        Terminal(&flat),
        Terminal(&cum)
    )
}

pub(crate) fn top(view: &View, out: &mut dyn Write) -> Result<()> {
    let graph = CallGraph::for_list(view, view.pruning);
    write_lines(graph.legend(), out)?;
    writeln!(out, "      flat  flat%   sum%        cum   cum%")?;
    let mut running = 0;
    for row in graph.rows() {
        let calls = graph
            .graph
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
        write_figures(&graph, row, &mut running, out)?;
        writeln!(out, "  {}{note}", Terminal(&graph.name(row)))?;
    }
    Ok(())
}

pub(crate) fn tree(view: &View, out: &mut dyn Write) -> Result<()> {
    let graph = CallGraph::new(view, view.pruning);
    Ok(write_neighbours(
        &graph,
        &graph.rows().collect::<Vec<_>>(),
        out,
    )?)
}

pub(crate) fn peek(view: &View, text: &str, out: &mut dyn Write) -> Result<()> {
    let regex = pattern("the pattern", text)?;
    let graph = CallGraph::new(view, view.pruning);
    let rows: Vec<_> = graph
        .rows()
        .filter(|&row| regex.is_match(view.name(graph.graph[row].frame)))
        .collect();
    if rows.is_empty() {
        let hint = if view.has_threads && !view.is_joined {
            ", and --side both adds the wakers"
        } else {
            ""
        };
        return Err(Error::new(
            ErrorKind::NoMatch,
            format!(
                "no function matches `{text}`; `wakegraph top --trim=false` lists them all{hint}"
            ),
        ));
    }
    Ok(write_neighbours(&graph, &rows, out)?)
}

fn write_neighbours(
    graph: &CallGraph<'_>,
    rows: &[NodeIndex],
    out: &mut dyn Write,
) -> io::Result<()> {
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
    graph: &CallGraph<'_>,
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
        // As in pprof, these are sums even with `--mean`.
        let weight = graph.format.text(edge.weight.sum);
        let share = Percent(edge.weight.sum, graph.graph[row].cum.value());
        writeln!(
            out,
            "{:>50} {share:>6} |   {}{note}",
            Terminal(&weight),
            Terminal(&graph.name(other))
        )?;
    }
    Ok(())
}
