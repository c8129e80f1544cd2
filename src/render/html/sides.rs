//! Takes joined samples apart into their two sides, and remembers which stacks belong together.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::graph::CallTree;
use crate::profile::{FrameId, LocationId, Sample, Samples, View};

pub(super) struct Sides {
    pub woken: Samples,
    /// The same samples with their wakers' stacks, the usual way up; an empty one where the waker is unknown.
    pub waker: Samples,
}

/// The woken stack, innermost frame first, and the waker's, outermost first.
fn halves<'a>(
    stack: &'a [LocationId],
    is_wakes: &[bool],
) -> (&'a [LocationId], Option<&'a [LocationId]>) {
    // bcc can chain several wakers. The first is the one that woke this stack.
    let mut parts = stack.rsplit(|location| is_wakes[location.index()]);
    (parts.next().unwrap_or_default(), parts.next())
}

impl Sides {
    /// `None` unless some sample has a waker.
    pub fn of(view: &View) -> Option<Self> {
        let is_wakes = view
            .is_joined
            .then(|| view.profile.code.wakes_locations())?;
        let mut sides = Self {
            woken: Samples::default(),
            waker: Samples::default(),
        };
        let mut reversed = Vec::new();
        let mut has_waker = false;
        for (sample, _) in view.samples() {
            let (woken, waker) = halves(sample.stack, &is_wakes);
            sides.woken.push(Sample {
                stack: woken,
                ..sample
            });
            reversed.clear();
            reversed.extend(waker.unwrap_or_default().iter().rev());
            sides.waker.push(Sample {
                stack: &reversed,
                ..sample
            });
            has_waker |= waker.is_some();
        }
        has_waker.then_some(sides)
    }
}

/// Shows `look` the view as if it had only the samples of one side.
pub(super) fn with_side<T>(
    view: &mut View,
    side: &mut Samples,
    look: impl FnOnce(&View) -> T,
) -> T {
    std::mem::swap(&mut view.profile.samples, side);
    let was_joined = std::mem::replace(&mut view.is_joined, false);
    let result = look(view);
    view.is_joined = was_joined;
    std::mem::swap(&mut view.profile.samples, side);
    result
}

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
            .nodes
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

    fn end<'s>(&mut self, outermost_first: impl Iterator<Item = &'s LocationId>) -> usize {
        self.frames.clear();
        self.frames.extend(
            outermost_first
                .flat_map(|&at| self.view.frames.at(at))
                .map(|step| step.frame),
        );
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
    let is_wakes = view.profile.code.wakes_locations();
    let [mut woken_tree, mut waker_tree] = trees.map(|tree| Descent::new(view, tree, inverted));
    let mut weights = BTreeMap::new();
    for (sample, weight) in view.samples() {
        if let (woken, Some(waker)) = halves(sample.stack, &is_wakes) {
            let ends = (
                woken_tree.end(woken.iter().rev()),
                waker_tree.end(waker.iter()),
            );
            *weights.entry(ends).or_insert(0) += weight.sum;
        }
    }
    weights
        .into_iter()
        .map(|((woken, waker), weight)| (woken, waker, weight))
        .collect()
}
