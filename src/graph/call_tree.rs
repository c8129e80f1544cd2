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

    /// The root and the `count` widest nodes below it. The memory follows `count`, however many
    /// nodes the walk has. Any others count as one dropped branch at least.
    pub(crate) fn widest(mut walk: TreeWalk, count: usize) -> Self {
        let least_width = walk.least_width;
        let room = count.saturating_add(1);
        let mut nodes = Vec::new();
        let mut walked = 0;
        while let Some(node) = walk.next() {
            nodes.push((walked, node));
            walked += 1;
            if nodes.len() >= room.saturating_mul(2) {
                retain_widest(&mut nodes, room);
                // Of nodes that are equally wide, the earlier ones stay.
                let narrowest = nodes.iter().map(|(_, node)| node.width).min();
                walk.least_width = narrowest.unwrap_or(0).saturating_add(1);
            }
        }
        retain_widest(&mut nodes, room);
        Self {
            nodes: renumbered(&nodes),
            dropped_branches: walk.dropped_branches.max(usize::from(walked > room)),
            least_width,
        }
    }

    /// Keeps the root and the `count` widest nodes below it.
    pub(crate) fn keep_widest(&mut self, count: usize) {
        let mut nodes = self.nodes.iter().copied().enumerate().collect();
        retain_widest(&mut nodes, count.saturating_add(1));
        self.nodes = renumbered(&nodes);
    }
}

/// Each node comes with its index in the whole tree, and they stay in that order.
fn retain_widest(nodes: &mut Vec<(usize, TreeNode)>, count: usize) {
    // The sort is stable, so a parent comes before a child that is as wide.
    nodes.sort_by_key(|(_, node)| Reverse(node.width));
    nodes.truncate(count);
    nodes.sort_by_key(|&(index, _)| index);
}

fn renumbered(nodes: &[(usize, TreeNode)]) -> Vec<TreeNode> {
    let moved = |&(_, node): &(usize, TreeNode)| TreeNode {
        parent: nodes.partition_point(|&(index, _)| index < node.parent),
        ..node
    };
    nodes.iter().map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::{Line, NewSample, ProfileBuilder, ProfileOptions};

    #[test]
    fn the_widest_of_a_walk_are_those_of_the_whole_tree() {
        let mut builder = ProfileBuilder::new("samples", "count");
        let chain: Vec<_> = (0..40)
            .map(|n| builder.location(&[Line::new(&format!("f{n}"))]))
            .collect();
        for start in 0..chain.len() {
            builder
                .add(NewSample::new(&chain[start..], &[start as i64 % 7 + 1]))
                .unwrap();
        }
        let view = View::new(&builder.build(), &ProfileOptions::default()).unwrap();
        let shape = |tree: &CallTree| {
            Vec::from_iter(tree.nodes.iter().map(|node| (node.frame, node.parent)))
        };
        for count in [1, 10, 100, 1000] {
            let mut whole = CallTree::new(&view, true, 0.0);
            whole.keep_widest(count);
            let widest = CallTree::widest(TreeWalk::new(&view, true, 0.0), count);
            assert_eq!(shape(&widest), shape(&whole));
        }
    }
}
