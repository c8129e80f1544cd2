//! The flame graph, the top table and the call tree, as they are without scripts.

use super::budget::Budget;
use super::functions;
use super::table::HtmlTable;
use crate::graph::CallTree;
use crate::profile::{FrameKind, View};
use crate::render::amounts;
use crate::render::flamegraph::Flame;
use crate::render::flamegraph::FlameNodes;
use crate::render::html::measures::Measure;
use crate::render::html::measures::SideFigures;
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

/// Browsers stop nesting elements at 512, and a level of the call tree takes three.
const MAX_OUTLINE_DEPTH: usize = 100;
/// The call tree opens with the branches of at least this share unfolded.
const OPEN_SHARE: f64 = 0.2;

pub(super) struct StackSections {
    pub has_wakers: bool,
    pub is_diff: bool,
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
    pub top: HtmlTable,
    pub outline: Vec<OutlineRow>,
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

/// The widest nodes of the call tree.
fn widest(side: &SideFigures, budget: &Budget) -> CallTree {
    let count = budget.outline_rows();
    side.tree(side.view.options().inverted, 0.1 / count as f64, count)
}

fn outline(view: &View, tree: &CallTree) -> Vec<OutlineRow> {
    let nodes: Vec<_> = tree
        .nodes()
        .iter()
        .filter(|node| node.depth <= MAX_OUTLINE_DEPTH)
        .collect();
    let next_depths = nodes.iter().skip(1).map(|node| node.depth).chain([1]);
    let rows = nodes
        .iter()
        .zip(next_depths)
        .filter_map(|(node, next_depth)| {
            let [total, own] =
                [node.cum, node.flat].map(|weight| amounts::amount(view, weight.value()));
            Some(OutlineRow {
                name: XmlText::capped(view.name(node.frame?), MAX_NAME_CHARS),
                share: amounts::share(view, node.cum.value()).unwrap_or_default(),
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

/// False for a trace without stacks, whose frames are only threads and processes.
pub(super) fn has_code(view: &View) -> bool {
    let locations = view.samples().flat_map(|(sample, _)| sample.locations());
    let mut steps = locations.flat_map(|location| view.frames().at(location));
    steps.any(|step| view.frame(step.frame).kind() == FrameKind::Code)
}

impl StackSections {
    pub fn new(measure: &Measure, budget: &Budget) -> Self {
        let view = &measure.view;
        let views = measure.sides();
        let trees: Vec<_> = views.iter().map(|side| widest(side, budget)).collect();
        let names = [("woken", "Woken", ""), ("waker", "Waker", "waker")];
        let sides =
            views
                .iter()
                .zip(&trees)
                .zip(names)
                .map(|((side, tree), (id, title, setting))| SideSections {
                    title,
                    setting,
                    top: functions::top(side.graph(), id, budget),
                    outline: outline(&side.view, tree),
                });
        Self {
            has_wakers: views.len() > 1,
            is_diff: view.is_diff(),
            starts_inverted: view.options().inverted,
            has_code: has_code(view),
            sides: sides.collect(),
            still_flame: Flame::new(view, FlameNodes::Held(trees[0].clone())),
        }
    }
}
