//! Makes the nodes of a call tree one at a time, by splitting the stacks that pass through each.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::profile::{Amount, FrameId, MergedStacks, View};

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

/// The nodes of a [`super::CallTree`], in its order. Its memory does not grow with their number.
#[derive(Clone, Debug)]
pub struct TreeWalk {
    view: View,
    stacks: Arc<MergedStacks>,
    inverted: bool,
    rows: Vec<StackCursor>,
    /// Each owns a range of the rows, which is split among its children.
    waiting: Vec<(TreeNode, Range<usize>)>,
    visited: usize,
    pub(super) dropped_branches: usize,
    pub(super) least_width: i64,
}

/// A stack, with its frame at the depth that is being split.
#[derive(Clone, Copy, Debug)]
struct StackCursor {
    next: Option<FrameId>,
    stack: u32,
}

fn node_of(stacks: &MergedStacks, rows: &[StackCursor]) -> TreeNode {
    let mut node = TreeNode::default();
    for row in rows {
        let (_, amount) = stacks.get(row.stack as usize);
        node.cum += amount;
        node.width += amount.sum.abs();
    }
    node
}

impl TreeWalk {
    /// Leaves out nodes narrower than `fraction` of the root.
    pub fn new(view: &View, inverted: bool, fraction: f64) -> Self {
        Self::of_stacks(view, Arc::new(view.merged_stacks()), inverted, fraction)
    }

    /// Walks the view's [merged stacks](View::merged_stacks), which several trees can share.
    pub(crate) fn of_stacks(
        view: &View,
        stacks: Arc<MergedStacks>,
        inverted: bool,
        fraction: f64,
    ) -> Self {
        let is_shown = |sum: i64| sum > 0 || (sum < 0 && !view.options().drop_negative);
        let shown = (0..)
            .zip(stacks.iter())
            .filter(|(_, (_, amount))| is_shown(amount.sum));
        let rows: Vec<_> = shown
            .map(|(stack, _)| StackCursor { next: None, stack })
            .collect();
        let root = node_of(&stacks, &rows);
        Self {
            view: view.clone(),
            stacks,
            inverted,
            waiting: vec![(root, 0..rows.len())],
            rows,
            visited: 0,
            dropped_branches: 0,
            least_width: (root.width as f64 * fraction) as i64,
        }
    }
}

impl Iterator for TreeWalk {
    type Item = TreeNode;

    fn next(&mut self) -> Option<TreeNode> {
        let (mut node, range) = self.waiting.pop()?;
        let mut start = range.start;
        let siblings = self.waiting.len();
        let rows = &mut self.rows[range];
        for row in &mut *rows {
            let (frames, _) = self.stacks.get(row.stack as usize);
            row.next = if self.inverted {
                frames.iter().nth_back(node.depth)
            } else {
                frames.get(node.depth)
            }
            .copied();
        }
        rows.sort_unstable_by_key(|row| row.next);
        for group in rows.chunk_by(|a, b| a.next == b.next) {
            let child = TreeNode {
                frame: group[0].next,
                depth: node.depth + 1,
                parent: self.visited,
                ..node_of(&self.stacks, group)
            };
            match child.frame {
                None => node.flat = child.cum,
                Some(_) if child.width < self.least_width => self.dropped_branches += 1,
                Some(_) => self.waiting.push((child, start..start + group.len())),
            }
            start += group.len();
        }
        self.waiting[siblings..].sort_by_key(|(child, _)| {
            (
                child.width,
                Reverse(child.frame.map(|id| self.view.name(id))),
            )
        });
        self.visited += 1;
        Some(node)
    }
}
