//! The top table as it is without scripts.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use petgraph::graph::NodeIndex;

use super::budget::Budget;
use super::table::HtmlTable;
use crate::graph::{CallGraph, Node};
use crate::profile::Amount;
use crate::render::amounts;
use crate::render::table::{Cell, Column, Medium, Table};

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

pub(super) fn top(graph: &CallGraph, side: &str, budget: &Budget) -> HtmlTable {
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
        Cell::formatted(amounts::amount(view, weight.value()), weight.value() as f64)
    };
    // Means have no shares.
    let share = |weight: Amount| match amounts::share(view, weight.value()) {
        Some(text) => {
            Cell::formatted(text, weight.value() as f64).with_bar(view.share(weight.value()))
        }
        None => Cell::default(),
    };
    let whole = if view.is_against_base() {
        "Of the base's total"
    } else {
        "Of the whole report"
    };
    // A diff is sorted by the size of the change, which is no column's order.
    let weight = |title, is_key: bool| match is_key && !view.is_diff() {
        true => Column::shown(title).sort_key(),
        false => Column::shown(title),
    };
    let table = Table::of(&nodes, Medium::Page)
        .column(Column::shown("Function"), |node| {
            Cell::text(view.name(node.frame))
        })
        .column(weight("Self", !by_cum), |node| amount(node.flat))
        .column(Column::shown("Self %").help(whole), |node| share(node.flat))
        .column(weight("Total", by_cum), |node| amount(node.cum))
        .column(Column::shown("Total %").help(whole), |node| share(node.cum));
    HtmlTable::new(format!("top-{side}"), table.build())
        .filtered_by("filter", graph.nodes().len() - nodes.len())
}
