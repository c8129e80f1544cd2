//! The labels of the samples that end at a node, as the small nodes that hang from it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use petgraph::graph::NodeIndex;

use super::call_graph::{CallGraph, cutoff};
use super::paths::Paths;
use crate::intern::StrId;
use crate::profile::units::{AUTO, Quantity};
use crate::profile::{LabelsId, View, Weight};

/// The most that one node has for its texts, and for the numbers of each key.
const MOST_PER_NODE: usize = 4;

pub(super) struct Nodelet {
    pub node: NodeIndex,
    pub lines: Vec<String>,
    pub weight: Weight,
}

/// The heaviest nodelets, at most one for every two nodes that the graph may have.
pub(super) fn nodelets(paths: &Paths<'_>, graph: &CallGraph<'_>) -> Vec<Nodelet> {
    let view = graph.view;
    if view.has_threads || view.profile.labels.len() == 1 {
        return Vec::new();
    }
    let nodes: HashMap<_, _> = graph
        .rows()
        .map(|node| (graph.graph[node].site, node))
        .collect();
    let mut weights = BTreeMap::<NodeIndex, BTreeMap<LabelsId, Weight>>::new();
    paths.for_each(|sample, weight, path| {
        // The innermost node that is drawn stands for the frames that were removed below it.
        if let Some(&node) = path
            .woken
            .iter()
            .rev()
            .find_map(|hop| nodes.get(&hop.site()))
        {
            *weights
                .entry(node)
                .or_default()
                .entry(sample.labels)
                .or_default() += weight;
        }
    });
    let pruning = graph.dropped.pruning;
    let least = cutoff(view.total, pruning.node_fraction).max(1);
    let mut nodelets: Vec<_> = weights
        .iter()
        .flat_map(|(&node, sets)| of_node(view, node, sets))
        .collect();
    nodelets.retain(|nodelet| nodelet.weight.value().abs() >= least);
    nodelets.sort_by_key(|nodelet| Reverse(nodelet.weight.sum.abs()));
    nodelets.truncate(
        pruning
            .node_count
            .map_or(usize::MAX, |count| count.div_ceil(2)),
    );
    nodelets
}

fn of_node(view: &View, node: NodeIndex, sets: &BTreeMap<LabelsId, Weight>) -> Vec<Nodelet> {
    let mut texts = BTreeMap::<Vec<String>, Weight>::new();
    let mut numbers = BTreeMap::<StrId, BTreeMap<i64, Weight>>::new();
    for (&set, &weight) in sets {
        let mut labels = view.profile.labels_of(set).to_vec();
        let lines = labels
            .iter()
            .filter(|label| label.is_text() && !label.marks_base(&view.profile.code.strings));
        let mut lines: Vec<_> = lines
            .map(|label| format!("{}:{}", view.text(label.key), view.text(label.text)))
            .collect();
        lines.sort_unstable();
        if !lines.is_empty() {
            *texts.entry(lines).or_default() += weight;
        }
        // One number for each key, so that no sample counts twice in a bucket.
        labels.retain(|label| label.is_number());
        labels.sort_by_key(|label| label.key);
        labels.dedup_by_key(|label| label.key);
        for label in labels {
            *numbers
                .entry(label.key)
                .or_default()
                .entry(label.number)
                .or_default() += weight;
        }
    }
    let mut nodelets: Vec<_> = texts
        .into_iter()
        .map(|(lines, weight)| Nodelet {
            node,
            lines,
            weight,
        })
        .collect();
    nodelets.sort_by_key(|nodelet| Reverse(nodelet.weight.sum.abs()));
    nodelets.truncate(MOST_PER_NODE);
    for (key, values) in numbers {
        let unit = view.label_units.of(key, &view.profile.code.strings);
        nodelets.extend(buckets(&values).into_iter().map(|(low, high, weight)| {
            let [low, high] =
                [low, high].map(|number| Quantity::new(number, unit, AUTO).to_string());
            let range = if low == high {
                low
            } else {
                format!("{low}..{high}")
            };
            let line = if view.text(key) == "bytes" {
                range
            } else {
                format!("{}:{range}", view.text(key))
            };
            Nodelet {
                node,
                lines: vec![line],
                weight,
            }
        }));
    }
    nodelets
}

/// Splits sorted numbers into a few ranges, at the gaps that are widest on a logarithmic scale.
fn buckets(values: &BTreeMap<i64, Weight>) -> Vec<(i64, i64, Weight)> {
    let places: Vec<f64> = values
        .keys()
        .map(|&number| (number as f64).asinh())
        .collect();
    let gap = |at: usize| places[at] - places[at - 1];
    let mut starts: Vec<usize> = (1..places.len()).collect();
    starts.sort_by(|&a, &b| gap(b).total_cmp(&gap(a)));
    starts.truncate(MOST_PER_NODE - 1);
    let mut buckets: Vec<(i64, i64, Weight)> = Vec::new();
    for (at, (&number, &weight)) in values.iter().enumerate() {
        match buckets.last_mut().filter(|_| !starts.contains(&at)) {
            Some((_, high, sum)) => {
                *high = number;
                *sum += weight;
            }
            None => buckets.push((number, number, weight)),
        }
    }
    buckets
}
