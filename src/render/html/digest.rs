//! What a page holds in place of the samples, if they are too many: the heaviest parts, added up.

use crate::render::html::measures::SideFigures;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::budget::Budget;
use super::frame_names::FrameNames;
use super::functions::heaviest;
use super::labels::{LabelTable, describe};
use crate::graph::petgraph::graph::NodeIndex;
use crate::graph::{CallTree, Edge};
use crate::profile::{Amount, View};
use crate::render::search::{FunctionTotals, TreeData};

#[derive(Serialize)]
pub(super) struct SideDigest {
    /// From the outermost frames, then from the innermost.
    trees: [TreeData; 2],
    totals: FunctionTotals,
    /// By frame, for the heaviest functions.
    calls: BTreeMap<u32, Calls>,
}

/// Frames with the weight of the call.
#[derive(Serialize)]
struct Calls {
    callers: Vec<(u32, i64)>,
    callees: Vec<(u32, i64)>,
    /// How many more there are of each.
    omitted: [usize; 2],
}

impl SideDigest {
    /// The part that can be made for several sides at once.
    pub fn trees(side: &SideFigures, budget: &Budget) -> [CallTree; 2] {
        let count = budget.flame_nodes();
        [false, true].map(|inverted| side.tree(inverted, 1.0 / count as f64, count))
    }

    pub fn new(
        side: &SideFigures,
        trees: [CallTree; 2],
        names: &mut FrameNames,
        budget: &Budget,
    ) -> Self {
        let view = &side.view;
        let graph = side.graph();
        let mut number = |frame| names.number(view, frame);
        let calls = |row| {
            let mut listed = |calls: &[(NodeIndex, &Edge)]| {
                let call = |&(other, edge): &(NodeIndex, &Edge)| {
                    (number(graph.node(other).frame), edge.amount.value())
                };
                calls.iter().take(budget.calls()).map(call).collect()
            };
            let [callers, callees] = [graph.callers(row), graph.callees(row)];
            let omitted =
                [callers.len(), callees.len()].map(|all| all.saturating_sub(budget.calls()));
            let calls = Calls {
                callers: listed(&callers),
                callees: listed(&callees),
                omitted,
            };
            (number(graph.node(row).frame), calls)
        };
        Self {
            calls: heaviest(graph, budget.functions())
                .into_iter()
                .map(calls)
                .collect(),
            trees: trees
                .map(|tree| TreeData::new(view, &tree, tree.dropped_branches() > 0, &mut number)),
            totals: FunctionTotals::new(graph, budget.listed_functions(), number),
        }
    }
}

/// The heaviest labels, each with its amount.
pub(super) fn label_amounts(
    view: &View,
    table: &mut LabelTable,
    budget: &Budget,
) -> Vec<(u32, i64)> {
    let profile = view.profile();
    let mut by_set = vec![Amount::default(); profile.label_sets().len()];
    view.samples()
        .for_each(|(sample, amount)| by_set[sample.labels.index()] += amount);
    let mut amounts = IndexMap::<_, Amount, foldhash::fast::RandomState>::default();
    for (set, amount) in profile.label_sets().zip(by_set) {
        profile
            .labels(set)
            .for_each(|label| *amounts.entry(label).or_default() += amount);
    }
    let mut rows: Vec<_> = amounts
        .into_iter()
        .filter(|(_, amount)| amount.sum != 0)
        .collect();
    rows.sort_by_cached_key(|(_, amount)| std::cmp::Reverse(amount.sum.unsigned_abs()));
    let heaviest = rows.into_iter().take(budget.functions());
    heaviest
        .map(|(label, amount)| {
            (
                table.0.insert_full(describe(view, label)).0 as u32,
                amount.value(),
            )
        })
        .collect()
}
