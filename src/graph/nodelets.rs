//! The labels of the samples that end at a node, as the small nodes that hang from it.

use std::cmp::Reverse;
use std::ops::AddAssign;

use foldhash::HashMap;
use indexmap::IndexMap;
use petgraph::graph::NodeIndex;

use super::call_graph::{CallGraph, cutoff};
use super::paths::SamplePaths;
use crate::profile::{Amount, LabelValue, LabelsId, Quantity, View};
use crate::util::grouping::fold_by_key;

/// The most that one node has for its texts, and for the numbers of each key.
const MAX_PER_NODE: usize = 4;

pub(super) struct Nodelet {
    pub node: NodeIndex,
    pub lines: Vec<String>,
    pub amount: Amount,
}

/// The heaviest nodelets, at most one for every two nodes that the graph may have.
pub(super) fn nodelets(graph: &CallGraph) -> Vec<Nodelet> {
    let view = graph.view();
    if view.has_threads() || view.profile().label_sets().len() == 1 {
        return Vec::new();
    }
    let nodes: HashMap<_, _> = graph
        .nodes()
        .map(|node| (graph.node(node).site, node))
        .collect();
    let mut amounts = HashMap::<_, Amount>::default();
    SamplePaths::in_contexts(view, graph.selection.contexts.as_deref()).for_each(
        |sample, amount, path| {
            // The innermost node that is drawn stands for the frames that were removed below it.
            if let Some(&node) = path
                .woken
                .iter()
                .rev()
                .find_map(|hop| nodes.get(&hop.site()))
            {
                *amounts.entry((node, sample.labels)).or_default() += amount;
            }
        },
    );
    let pruning = graph.selection.pruning;
    let least = cutoff(view.total(), pruning.node_fraction).max(1);
    let mut amounts: Vec<_> = amounts.into_iter().collect();
    amounts.sort_by_key(|&(key, _)| key);
    let sets = amounts
        .into_iter()
        .map(|((node, set), amount)| (node, (set, amount)));
    let mut nodelets: Vec<_> = fold_by_key(sets, Vec::push)
        .into_iter()
        .flat_map(|(node, sets)| of_node(view, node, &sets))
        .collect();
    nodelets.retain(|nodelet| nodelet.amount.value().abs() >= least);
    nodelets.sort_by_key(|nodelet| Reverse(nodelet.amount.sum.abs()));
    nodelets.truncate(
        pruning
            .node_count
            .map_or(usize::MAX, |count| count.div_ceil(2)),
    );
    nodelets
}

fn of_node(view: &View, node: NodeIndex, sets: &[(LabelsId, Amount)]) -> Vec<Nodelet> {
    let mut texts = Vec::new();
    let mut numbers = IndexMap::<&str, Vec<(i64, Amount)>>::new();
    for &(set, amount) in sets {
        let mut lines = Vec::new();
        // One number for each key, so that no sample counts twice in a bucket.
        let mut first_numbers = IndexMap::new();
        for label in view
            .profile()
            .labels(set)
            .filter(|label| !label.marks_base())
        {
            match label.value {
                LabelValue::Text(text) => lines.push(format!("{}:{text}", label.key)),
                LabelValue::Number(number, _) => {
                    _ = first_numbers.entry(label.key).or_insert(number)
                }
            }
        }
        lines.sort();
        if !lines.is_empty() {
            texts.push((lines, amount));
        }
        for (key, number) in first_numbers {
            numbers.entry(key).or_default().push((number, amount));
        }
    }
    let mut nodelets: Vec<_> = fold_by_key(texts, Amount::add_assign)
        .into_iter()
        .map(|(lines, amount)| Nodelet {
            node,
            lines,
            amount,
        })
        .collect();
    nodelets.sort_by_key(|nodelet| Reverse(nodelet.amount.sum.abs()));
    nodelets.truncate(MAX_PER_NODE);
    for (key, values) in numbers {
        let unit = view.label_unit(key);
        let values = Vec::from_iter(fold_by_key(values, Amount::add_assign));
        nodelets.extend(buckets(&values).into_iter().map(|(low, high, amount)| {
            let [low, high] = [low, high].map(|number| Quantity::fitted(number, unit).to_string());
            let range = if low == high {
                low
            } else {
                format!("{low}..{high}")
            };
            let line = if key == "bytes" {
                range
            } else {
                format!("{key}:{range}")
            };
            Nodelet {
                node,
                lines: vec![line],
                amount,
            }
        }));
    }
    nodelets
}

/// Splits sorted numbers into a few ranges, at the gaps that are widest on a logarithmic scale.
fn buckets(values: &[(i64, Amount)]) -> Vec<(i64, i64, Amount)> {
    let places: Vec<f64> = values
        .iter()
        .map(|&(number, _)| (number as f64).asinh())
        .collect();
    let gap = |at: usize| places[at] - places[at - 1];
    let mut starts: Vec<usize> = (1..places.len()).collect();
    starts.sort_by(|&a, &b| gap(b).total_cmp(&gap(a)));
    starts.truncate(MAX_PER_NODE - 1);
    let mut buckets: Vec<(i64, i64, Amount)> = Vec::new();
    for (at, &(number, amount)) in values.iter().enumerate() {
        match buckets.last_mut().filter(|_| !starts.contains(&at)) {
            Some((_, high, sum)) => {
                *high = number;
                *sum += amount;
            }
            None => buckets.push((number, number, amount)),
        }
    }
    buckets
}
