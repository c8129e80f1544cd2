//! The call tree: stacks merged from the root down, or from the innermost frame up.

use std::cmp::Reverse;
use std::ops::Range;

use crate::intern::Slices;
use crate::profile::{FrameId, View, Weight};
use crate::timings;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TreeNode {
    /// `None` for the root, which stands for all samples.
    pub frame: Option<FrameId>,
    /// The root's is 0.
    pub depth: usize,
    /// The root is its own parent.
    pub parent: usize,
    /// The stacks that end here: in an inverted tree, those whose outermost frame this is.
    pub flat: Weight,
    pub cum: Weight,
    /// The sizes of its stacks' net weights. It is `cum` unless this is a diff, where a node whose
    /// gains and losses cancel out still has a width. Children never add up to more.
    pub width: i64,
}

pub(crate) struct CallTree {
    /// Depth first from the root, with the widest child first.
    pub nodes: Vec<TreeNode>,
    /// How many branches were too narrow to be built.
    pub dropped_branches: usize,
    pub least_width: i64,
}

/// A joined stack is taken as it is, `--` included, as bcc's off-wake flame graphs do.
struct Stacks {
    frames: Slices<FrameId>,
    weights: Vec<Weight>,
    inverted: bool,
}

impl Stacks {
    fn frame(&self, stack: u32, depth: usize) -> Option<FrameId> {
        let frames = self.frames.get(stack);
        frames
            .get(if self.inverted {
                frames.len().checked_sub(depth + 1)?
            } else {
                depth
            })
            .copied()
    }

    fn node(&self, rows: &[Row]) -> TreeNode {
        let mut node = TreeNode::default();
        for row in rows {
            node.cum += self.weights[row.stack as usize];
            node.width += self.weights[row.stack as usize].sum.abs();
        }
        node
    }
}

/// A stack, with its frame at the depth that is being split.
#[derive(Clone, Copy)]
struct Row {
    next: Option<FrameId>,
    stack: u32,
}

impl CallTree {
    /// Leaves out nodes narrower than `fraction` of the root. They are never built, so a pruned
    /// tree is cheap however large the whole would be.
    pub fn new(view: &View, inverted: bool, fraction: f64) -> Self {
        let _phase = timings::phase("graph");
        let (frames, weights) = view.merged_stacks();
        let is_shown = |sum: i64| sum > 0 || (sum < 0 && !view.options.drop_negative);
        let mut rows: Vec<_> = (0..)
            .zip(&weights)
            .filter(|(_, weight)| is_shown(weight.sum))
            .map(|(stack, _)| Row { next: None, stack })
            .collect();
        let stacks = Stacks {
            frames,
            weights,
            inverted,
        };
        let root = stacks.node(&rows);
        let least_width = (root.width as f64 * fraction) as i64;

        let mut tree = Self {
            nodes: Vec::new(),
            dropped_branches: 0,
            least_width,
        };
        // Each waiting node owns a range of the rows, which is split among its children.
        let mut waiting: Vec<(TreeNode, Range<usize>)> = vec![(root, 0..rows.len())];
        while let Some((mut node, range)) = waiting.pop() {
            let mut start = range.start;
            let siblings = waiting.len();
            let rows = &mut rows[range];
            rows.iter_mut()
                .for_each(|row| row.next = stacks.frame(row.stack, node.depth));
            rows.sort_unstable_by_key(|row| row.next);
            for group in rows.chunk_by(|a, b| a.next == b.next) {
                let frame = group[0].next;
                let depth = node.depth + 1;
                let parent = tree.nodes.len();
                let child = TreeNode {
                    frame,
                    depth,
                    parent,
                    ..stacks.node(group)
                };
                match frame {
                    None => node.flat = child.cum,
                    Some(_) if child.width < least_width => tree.dropped_branches += 1,
                    Some(_) => waiting.push((child, start..start + group.len())),
                }
                start += group.len();
            }
            waiting[siblings..].sort_by_key(|(child, _)| {
                (child.width, Reverse(child.frame.map(|id| view.name(id))))
            });
            tree.nodes.push(node);
        }
        tree
    }

    /// Keeps the root and the `count` widest nodes below it.
    pub fn keep_widest(&mut self, count: usize) {
        let mut ranked: Vec<usize> = (0..self.nodes.len()).collect();
        // The sort is stable, so a parent comes before a child that is as wide.
        ranked.sort_by_key(|&index| Reverse(self.nodes[index].width));
        ranked.truncate(count.saturating_add(1));
        ranked.sort_unstable();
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
