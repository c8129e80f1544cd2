//! What a script needs to search a flame graph, whose thinnest frames are not drawn.

use std::cmp::Reverse;

use serde::Serialize;

use crate::graph::{CallGraph, CallTree, Node};
use crate::profile::{FrameId, View};

/// A call tree in preorder, with an entry of each list for each node.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TreeData {
    parent: Vec<usize>,
    frame: Vec<u32>,
    value: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<Vec<i64>>,
    is_cut: bool,
}

impl TreeData {
    /// `number` gives a frame's place among the names, of which 0 is the root's.
    pub fn new(
        view: &View,
        tree: &CallTree,
        is_cut: bool,
        mut number: impl FnMut(FrameId) -> u32,
    ) -> Self {
        let nodes = || tree.nodes().iter();
        Self {
            parent: nodes().map(|node| node.parent).collect(),
            frame: nodes()
                .map(|node| node.frame.map_or(0, &mut number))
                .collect(),
            value: nodes().map(|node| node.cum.value()).collect(),
            width: (view.is_diff() || view.options().mean)
                .then(|| nodes().map(|node| node.width).collect()),
            is_cut,
        }
    }
}

/// The exact amounts of the functions, for where a tree is cut.
#[derive(Serialize)]
pub(super) struct FunctionTotals {
    /// (frame, flat, cum), in the graph's order.
    rows: Vec<(u32, i64, i64)>,
    /// How many lighter functions there are.
    omitted: usize,
}

impl FunctionTotals {
    pub fn new(graph: &CallGraph, most: usize, mut number: impl FnMut(FrameId) -> u32) -> Self {
        let mut rows: Vec<_> = graph.nodes().collect();
        rows.sort_by_cached_key(|&row| {
            let node = graph.node(row);
            Reverse(
                node.cum
                    .sum
                    .unsigned_abs()
                    .max(node.flat.sum.unsigned_abs()),
            )
        });
        rows.truncate(most);
        rows.sort_by_cached_key(|row| row.index());
        let row = |node: &Node| (number(node.frame), node.flat.value(), node.cum.value());
        Self {
            omitted: graph.nodes().len() - rows.len(),
            rows: rows.iter().map(|&row| graph.node(row)).map(row).collect(),
        }
    }
}

/// JSON without a `<` or a `>`, so that no name can end the element or the section that holds it.
pub(super) fn script_text(data: &impl Serialize) -> std::io::Result<String> {
    Ok(serde_json::to_string(data)?
        .replace('<', "\\u003c")
        .replace('>', "\\u003e"))
}
