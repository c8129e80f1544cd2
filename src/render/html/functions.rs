//! The top table as it is without scripts.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;

use super::budget::Budget;
use super::table::{Cell, Table};
use crate::graph::{CallGraph, Node};
use crate::profile::Amount;
use crate::render::amounts;

/// The heaviest by their own weight and the heaviest with their callees, in the graph's order.
pub(super) fn heaviest(graph: &CallGraph, count: usize) -> Vec<NodeIndex> {
    let ranked = |weight: fn(&Node) -> Amount| {
        let mut rows: Vec<_> = graph.nodes().collect();
        rows.sort_by_cached_key(|&row| Reverse(weight(graph.node(row)).sum.unsigned_abs()));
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

pub(super) fn top(graph: &CallGraph, side: &str, budget: &Budget) -> Table {
    let view = graph.view();
    let mut nodes: Vec<_> = heaviest(graph, budget.outline_rows())
        .into_iter()
        .map(|row| graph.node(row))
        .collect();
    let by_cum = view.options().sort_by_cum;
    // The graph has means in the order of their sums.
    nodes.sort_by_cached_key(|node| {
        Reverse(
            if by_cum { node.cum } else { node.flat }
                .value()
                .unsigned_abs(),
        )
    });
    let amount = |weight: Amount| {
        Some(Cell::number(
            weight.value() as f64,
            &amounts::amount(view, weight.value()),
        ))
    };
    let share = |weight: Amount| {
        let text = amounts::share(view, weight.value())?;
        Some(Cell::number(weight.value() as f64, &text).with_bar(view.share(weight.value())))
    };
    let whole = if view.is_against_base() {
        "Of the base's total"
    } else {
        "Of the whole report"
    };
    let mut table = Table::of(format!("top-{side}"), &nodes)
        .text("Function", |node| Cell::text(view.name(node.frame)))
        .number("Self", "", |node| amount(node.flat))
        .number("Self %", whole, |node| share(node.flat))
        .number("Total", "", |node| amount(node.cum))
        .number("Total %", whole, |node| share(node.cum))
        .filtered_by("filter")
        .build();
    // A diff is sorted by the size of the change, which is no column's order. Means have no shares.
    let cum_column = if view.options().mean { 2 } else { 3 };
    table.sorted_by = (!view.is_diff()).then_some(if by_cum { cum_column } else { 1 });
    table.omitted = graph.nodes().len() - nodes.len();
    table
}
