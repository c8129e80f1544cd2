//! The top table, and the callers and callees that its rows open.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use petgraph::graph::NodeIndex;

use super::budget::Budget;
use super::data::{Calls, Data};
use super::number;
use super::table::{Cell, Table};
use crate::Term;
use crate::graph::{CallGraph, Edge, Node, Pruning};
use crate::profile::{Amount, View};

/// The heaviest by their own weight and the heaviest with their callees, in the graph's order.
fn heaviest(graph: &CallGraph, count: usize) -> Vec<NodeIndex> {
    let ranked = |weight: fn(&Node) -> Amount| {
        let mut rows: Vec<_> = graph.nodes().collect();
        rows.sort_by_key(|&row| Reverse(weight(graph.node(row)).sum.abs()));
        rows
    };
    let mut kept = BTreeSet::new();
    for (by_flat, by_cum) in ranked(|node| node.flat)
        .into_iter()
        .zip(ranked(|node| node.cum))
    {
        if kept.len() >= count {
            break;
        }
        kept.extend([by_flat, by_cum]);
    }
    kept.into_iter().collect()
}

fn calls(graph: &CallGraph, row: NodeIndex, most: usize, data: &mut Data) -> Calls {
    let callers = graph.callers(row);
    let callees = graph.callees(row);
    let mut listed = |calls: &[(NodeIndex, &Edge)]| {
        let call = |&(other, edge): &(NodeIndex, &Edge)| {
            (
                data.number(graph.view(), graph.node(other).frame),
                edge.amount.value(),
            )
        };
        calls.iter().take(most).map(call).collect()
    };
    Calls {
        omitted: [callers.len(), callees.len()].map(|all| all.saturating_sub(most)),
        callers: listed(&callers),
        callees: listed(&callees),
    }
}

pub(super) fn top(
    view: &View,
    side: &str,
    data: &mut Data,
    budget: &mut Budget,
) -> (Table, BTreeMap<u32, Calls>) {
    let graph = CallGraph::new(view, Pruning::default());
    let rows = heaviest(&graph, budget.functions());
    budget.note_cut(
        rows.len(),
        graph.nodes().len(),
        "functions",
        Term::WholeReport("top"),
    );
    let nodes: Vec<_> = rows.iter().map(|&row| graph.node(row)).collect();
    let amount = |weight: Amount| {
        Some(Cell::number(
            weight.value() as f64,
            &number::amount(view, weight.value()),
        ))
    };
    let share = |weight: Amount| {
        let text = number::share(view, weight.value());
        Some(Cell::number(weight.value() as f64, &text).with_bar(view.share(weight.value())))
    };
    let mut table = Table::of(format!("top-{side}"), &nodes)
        .text("Function", |node| Cell::text(view.name(node.frame)))
        .number("Self", "", |node| amount(node.flat))
        .number("Self %", "", |node| share(node.flat))
        .number("Total", "", |node| amount(node.cum))
        .number("Total %", "", |node| share(node.cum))
        .filtered_by("filter")
        .build();
    // A diff is sorted by the size of the change, which is no column's order.
    table.sorted_by = (!view.is_diff()).then_some(if view.options().sort_by_cum { 3 } else { 1 });

    let mut all_calls = BTreeMap::new();
    for (table_row, &row) in table.rows.iter_mut().zip(&rows) {
        let frame = data.number(view, graph.node(row).frame);
        table_row.frame = Some(frame);
        all_calls.insert(frame, calls(&graph, row, budget.calls(), data));
    }
    (table, all_calls)
}
