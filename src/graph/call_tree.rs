//! The call tree: stacks merged from the root down, or from the innermost frame up.

use std::cmp::Reverse;

use super::tree_walk::{TreeNode, TreeWalk};
use crate::profile::View;
use crate::util::timings;

/// A view's stacks, merged where they start alike. It leaves out wakers, unless the view is
/// [flattened](View::flattened).
#[derive(Clone, Debug)]
pub struct CallTree {
    nodes: Vec<TreeNode>,
    dropped_branches: usize,
    least_width: i64,
}

impl From<TreeWalk> for CallTree {
    fn from(mut walk: TreeWalk) -> Self {
        Self {
            nodes: walk.by_ref().collect(),
            dropped_branches: walk.dropped_branches,
            least_width: walk.least_width,
        }
    }
}

impl CallTree {
    /// Leaves out nodes narrower than `fraction` of the root. They are never built, so a pruned
    /// tree is cheap however large the whole would be.
    pub fn new(view: &View, inverted: bool, fraction: f64) -> Self {
        let _phase = timings::phase("graph");
        TreeWalk::new(view, inverted, fraction).into()
    }

    /// Depth first from the root, with the widest child first.
    pub fn nodes(&self) -> &[TreeNode] {
        &self.nodes
    }

    /// How many branches were too narrow to be built.
    pub(crate) fn dropped_branches(&self) -> usize {
        self.dropped_branches
    }

    /// The width that a node needed to be built.
    pub(crate) fn least_width(&self) -> i64 {
        self.least_width
    }

    /// Keeps the root and the `count` widest nodes below it.
    pub(crate) fn keep_widest(&mut self, count: usize) {
        let mut ranked: Vec<usize> = (0..self.nodes.len()).collect();
        // The sort is stable, so a parent comes before a child that is as wide.
        ranked.sort_by_key(|&index| Reverse(self.nodes[index].width));
        ranked.truncate(count.saturating_add(1));
        ranked.sort();
        let moved = |old: usize| ranked.partition_point(|&kept| kept < old);
        self.nodes = ranked
            .iter()
            .map(|&old| TreeNode {
                parent: moved(self.nodes[old].parent),
                ..self.nodes[old]
            })
            .collect();
    }
}
