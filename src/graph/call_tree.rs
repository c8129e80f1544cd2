//! The call tree: stacks merged from the root down, or from the innermost frame up.

use std::cmp::Reverse;
use std::ops::Range;

use crate::profile::{Amount, FrameId, MergedStacks, View};
use crate::timings;

/// A frame in one context, with the stacks that pass through it there.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TreeNode {
    /// `None` for the root, which stands for all samples.
    pub frame: Option<FrameId>,
    /// The root's is 0.
    pub depth: usize,
    /// An index into the tree's nodes. The root is its own parent.
    pub parent: usize,
    /// The stacks that end here: in an inverted tree, those whose outermost frame this is.
    pub flat: Amount,
    /// The stacks that pass through here.
    pub cum: Amount,
    /// The sizes of its stacks' net weights. It is `cum` unless this is a diff, where a node whose
    /// gains and losses cancel out still has a width. Children never add up to more.
    pub width: i64,
}

/// A view's stacks, merged where they start alike. It leaves out wakers, unless the view is
/// [flattened](View::flattened).
#[derive(Clone, Debug)]
pub struct CallTree {
    nodes: Vec<TreeNode>,
    dropped_branches: usize,
    least_width: i64,
}

/// The stacks, read from the end at which the tree starts.
struct OrientedStacks {
    stacks: MergedStacks,
    inverted: bool,
}

impl OrientedStacks {
    fn frame(&self, stack: u32, depth: usize) -> Option<FrameId> {
        let (frames, _) = self.stacks.get(stack as usize);
        frames
            .get(if self.inverted {
                frames.len().checked_sub(depth + 1)?
            } else {
                depth
            })
            .copied()
    }

    fn node(&self, rows: &[StackCursor]) -> TreeNode {
        let mut node = TreeNode::default();
        for row in rows {
            let (_, amount) = self.stacks.get(row.stack as usize);
            node.cum += amount;
            node.width += amount.sum.abs();
        }
        node
    }
}

/// A stack, with its frame at the depth that is being split.
#[derive(Clone, Copy)]
struct StackCursor {
    next: Option<FrameId>,
    stack: u32,
}

impl CallTree {
    /// Leaves out nodes narrower than `fraction` of the root. They are never built, so a pruned
    /// tree is cheap however large the whole would be.
    pub fn new(view: &View, inverted: bool, fraction: f64) -> Self {
        let _phase = timings::phase("graph");
        let stacks = view.merged_stacks();
        let is_shown = |sum: i64| sum > 0 || (sum < 0 && !view.options().drop_negative);
        let mut rows: Vec<_> = (0..)
            .zip(stacks.iter())
            .filter(|(_, (_, amount))| is_shown(amount.sum))
            .map(|(stack, _)| StackCursor { next: None, stack })
            .collect();
        let stacks = OrientedStacks { stacks, inverted };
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

    /// Depth first from the root, with the widest child first.
    pub fn nodes(&self) -> &[TreeNode] {
        &self.nodes
    }

    /// How many branches were too narrow to be built.
    pub fn dropped_branches(&self) -> usize {
        self.dropped_branches
    }

    /// The width that a node needed to be built.
    pub fn least_width(&self) -> i64 {
        self.least_width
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
