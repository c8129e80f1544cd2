//! The paths from the root that are heavy enough to be nodes of a graph with `call_tree`.

use foldhash::HashMap;

use super::call_tree::CallTree;
use crate::profile::{FrameId, Role, View};

/// Contexts are numbered from 0. The last number stands for all those that are too light.
#[derive(Debug, Default)]
pub(super) struct Contexts {
    /// By caller and frame.
    numbers: HashMap<(Option<u32>, FrameId, Role), u32>,
    rows: Vec<(FrameId, Role)>,
    pub light_branches: usize,
}

impl Contexts {
    /// Those with at least `fraction` of the weight. The others are never built.
    pub fn new(view: &View, fraction: f64) -> Self {
        let mut contexts = Self::default();
        contexts.add(&CallTree::new(view, false, fraction), Role::Woken);
        if view.is_joined() {
            contexts.add(
                &CallTree::new(&view.side(Role::Waker), false, fraction),
                Role::Waker,
            );
        }
        contexts
    }

    fn add(&mut self, tree: &CallTree, role: Role) {
        let first = self.rows.len();
        for node in tree.nodes() {
            let Some(frame) = node.frame else { continue };
            let caller = node
                .parent
                .checked_sub(1)
                .map(|parent| (first + parent) as u32);
            self.numbers
                .insert((caller, frame, role), self.rows.len() as u32);
            self.rows.push((frame, role));
        }
        self.light_branches += tree.dropped_branches();
    }

    /// The number that stands for the light ones, which is also how many others there are.
    pub fn light(&self) -> usize {
        self.rows.len()
    }

    pub fn get(&self, number: usize) -> (FrameId, Role) {
        self.rows.get(number).copied().unwrap_or_default()
    }

    /// `None` if it is too light.
    pub fn find(&self, caller: Option<u32>, (frame, role): (FrameId, Role)) -> Option<u32> {
        self.numbers.get(&(caller, frame, role)).copied()
    }
}
