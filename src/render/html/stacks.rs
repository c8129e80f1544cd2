//! The sections made from stacks: the flame graph, the top table and the call tree.

use super::budget::Budget;
use super::data::{Data, SideData};
use super::sides::pairs;
use super::table::Table;
use super::{functions, number};
use crate::graph::CallTree;
use crate::profile::{FrameKind, Role, View};
use crate::render::flamegraph::Flame;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};
use crate::{Message, Term};

/// Browsers stop nesting elements at 512, and a level of the call tree takes three.
const MAX_OUTLINE_DEPTH: usize = 100;
/// The call tree opens with the branches of at least this share unfolded.
const OPEN_SHARE: f64 = 0.2;

pub(super) struct StackSections {
    pub flame_hint: XmlText,
    pub starts_inverted: bool,
    pub has_code: bool,
    /// Stands in for the interactive one where scripts are blocked.
    pub still_flame: Flame,
    pub sides: Vec<SideSections>,
}

pub(super) struct SideSections {
    pub title: &'static str,
    /// The value that chooses this side in the URL.
    pub setting: &'static str,
    pub top: Table,
    pub outline: Vec<OutlineRow>,
    /// The tree that shows first, then the same in the other direction.
    trees: [CutTree; 2],
}

/// A node of the call tree. Rows say where nesting ends, so that nothing has to recurse.
pub(super) struct OutlineRow {
    pub name: XmlText,
    pub share: String,
    pub weights: XmlText,
    pub has_children: bool,
    pub is_open: bool,
    pub levels_closed: usize,
}

/// The widest nodes of a call tree.
struct CutTree {
    tree: CallTree,
    is_cut: bool,
}

impl CutTree {
    fn new(view: &View, inverted: bool, count: usize) -> Self {
        let tree = CallTree::new(view, inverted, 1.0 / count as f64);
        Self {
            is_cut: tree.dropped_branches() > 0,
            tree,
        }
        .widest(count)
    }

    fn widest(&self, count: usize) -> Self {
        let mut tree = self.tree.clone();
        tree.keep_widest(count);
        Self {
            is_cut: self.is_cut || tree.nodes().len() < self.tree.nodes().len(),
            tree,
        }
    }
}

fn outline(view: &View, tree: &CutTree, budget: &mut Budget) -> Vec<OutlineRow> {
    let CutTree { tree, is_cut } = tree.widest(budget.outline_rows());
    let nodes: Vec<_> = tree
        .nodes()
        .iter()
        .filter(|node| node.depth <= MAX_OUTLINE_DEPTH)
        .collect();
    if is_cut || nodes.len() < tree.nodes().len() {
        let what = Message::from("The lightest branches of the call tree: ");
        budget.omit(what + Term::WholeReport("calltree") + " has them all.");
    }
    let next_depths = nodes.iter().skip(1).map(|node| node.depth).chain([1]);
    let rows = nodes
        .iter()
        .zip(next_depths)
        .filter_map(|(node, next_depth)| {
            let [total, own] =
                [node.cum, node.flat].map(|weight| number::amount(view, weight.value()));
            Some(OutlineRow {
                name: XmlText::capped(view.name(node.frame?), MAX_NAME_CHARS),
                share: number::share(view, node.cum.value()),
                weights: XmlText::new(&if node.flat.is_zero() || node.flat == node.cum {
                    total
                } else {
                    format!("{total}, self {own}")
                }),
                has_children: next_depth > node.depth,
                is_open: node.width as f64 >= OPEN_SHARE * nodes[0].width as f64,
                levels_closed: node.depth.saturating_sub(next_depth),
            })
        });
    rows.collect()
}

impl SideSections {
    fn new(view: &View, id: &'static str, data: &mut Data, budget: &mut Budget) -> Self {
        let count = budget.flame_nodes();
        let tree = |inverted| CutTree::new(view, inverted, count);
        let trees = [view.options().inverted, !view.options().inverted].map(tree);
        if trees.iter().any(|tree| tree.is_cut) {
            budget.omit(
                "The thinnest frames of the flame graph. They still count in the frames above \
                 them."
                    .into(),
            );
        }
        let (top, calls) = functions::top(view, id, data, budget);
        let side = SideData {
            id,
            trees: trees
                .each_ref()
                .map(|cut| data.tree(view, &cut.tree, cut.is_cut)),
            calls,
        };
        data.sides.push(side);
        let (title, setting) = if id == "waker" {
            ("Waker", id)
        } else {
            ("Woken", "")
        };
        Self {
            title,
            setting,
            top,
            outline: outline(view, &trees[0], budget),
            trees,
        }
    }
}

/// False for a trace without stacks, whose frames are only threads and processes.
pub(super) fn has_code(view: &View) -> bool {
    let locations = view.samples().flat_map(|(sample, _)| sample.locations());
    let mut steps = locations.flat_map(|location| view.frames().at(location));
    steps.any(|step| view.frame(step.frame).kind() == FrameKind::Code)
}

fn flame_hint(view: &View, has_wakers: bool) -> String {
    let measure = view.measure();
    let colours = match view.is_diff() {
        true => {
            format!(
                "Red grew and green shrank. A frame is as wide as all its changes in “{measure}”, \
                 of either sign."
            )
        }
        false => format!("A frame is as wide as its share of “{measure}”."),
    };
    let sides = "Woken shows where threads were waiting, and Waker the code that woke them. \
                 Select a frame to zoom in and see the other side of its wakeups.";
    format!(
        "{colours} {}",
        if has_wakers {
            sides
        } else {
            "Select a frame to zoom in."
        }
    )
}

impl StackSections {
    pub fn new(view: &View, data: &mut Data, budget: &mut Budget) -> Self {
        let starts_inverted = view.options().inverted;
        let has_wakers =
            view.is_joined() && view.samples().any(|(sample, _)| !sample.wakers.is_empty());
        let sides = match has_wakers {
            false => vec![SideSections::new(view, "woken", data, budget)],
            true => {
                let woken = SideSections::new(&view.side(Role::Woken), "woken", data, budget);
                let waker = SideSections::new(&view.side(Role::Waker), "waker", data, budget);
                for (at, inverted) in [starts_inverted, !starts_inverted].into_iter().enumerate() {
                    data.pairs.push(pairs(
                        view,
                        [&woken.trees[at].tree, &waker.trees[at].tree],
                        inverted,
                    ));
                }
                vec![woken, waker]
            }
        };
        Self {
            flame_hint: XmlText::capped(&flame_hint(view, has_wakers), MAX_NAME_CHARS),
            starts_inverted,
            has_code: has_code(view),
            still_flame: Flame::new(view, &sides[0].trees[0].widest(budget.outline_rows()).tree),
            sides,
        }
    }
}
