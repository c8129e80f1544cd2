//! Pairs the nodes of the woken side's call tree with those of the wakers'.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::graph::CallTree;
use crate::profile::{FrameId, LocationId, View};

/// Finds the node of a tree at which a stack ends, or the last that pruning kept on its way.
struct Descent<'a> {
    view: &'a View,
    children: HashMap<(usize, FrameId), usize>,
    inverted: bool,
    frames: Vec<FrameId>,
}

impl<'a> Descent<'a> {
    fn new(view: &'a View, tree: &CallTree, inverted: bool) -> Self {
        let children = tree
            .nodes()
            .iter()
            .enumerate()
            .filter_map(|(at, node)| Some(((node.parent, node.frame?), at)));
        Self {
            view,
            children: children.collect(),
            inverted,
            frames: Vec::new(),
        }
    }

    fn end(&mut self, stack: &[LocationId]) -> usize {
        self.frames.clear();
        self.frames
            .extend(self.view.frames().of(stack).map(|step| step.frame));
        if self.inverted {
            self.frames.reverse();
        }
        let mut path = self.frames.iter();
        let descend = |&node: &usize| self.children.get(&(node, *path.next()?)).copied();
        std::iter::successors(Some(0), descend).last().unwrap_or(0)
    }
}

/// The weight of the wakeups for each pair of a woken tree's node and a waker tree's.
pub(super) fn pairs(
    view: &View,
    trees: [&CallTree; 2],
    inverted: bool,
) -> Vec<(usize, usize, i64)> {
    let [mut woken_tree, mut waker_tree] = trees.map(|tree| Descent::new(view, tree, inverted));
    let mut weights = BTreeMap::new();
    for (sample, weight) in view.samples() {
        if let Some(waker) = sample.wakers.first() {
            let ends = (woken_tree.end(sample.stack), waker_tree.end(waker));
            *weights.entry(ends).or_insert(0) += weight.sum;
        }
    }
    weights
        .into_iter()
        .map(|((woken, waker), weight)| (woken, waker, weight))
        .collect()
}
