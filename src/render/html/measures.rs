//! The sample types of a profile or the weights of a trace, among which the reader chooses.

use super::page::Page;
use crate::graph::CallGraph;
use crate::graph::CallTree;
use crate::graph::Pruning;
use crate::graph::TreeWalk;
use crate::profile::MergedStacks;
use crate::profile::Role;
use crate::profile::View;
use crate::render::svg::XmlText;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::OnceLock;

/// Each has a graph of its own, which takes time and room.
const MAX_MEASURES: usize = 8;

pub(super) struct Measure {
    /// The value that chooses it in the URL. The first has none.
    pub id: String,
    pub label: XmlText,
    /// The option that chooses it, and that option's value.
    pub option: Option<(&'static str, String)>,
    pub view: View,
    sides: OnceLock<Vec<SideFigures>>,
}

/// The woken or the waking side of a measure, with what several sections compute from it.
pub(super) struct SideFigures {
    pub view: View,
    graph: OnceLock<CallGraph>,
    stacks: OnceLock<Arc<MergedStacks>>,
}

impl SideFigures {
    fn new(view: View) -> Self {
        Self {
            view,
            graph: OnceLock::new(),
            stacks: OnceLock::new(),
        }
    }

    /// With nothing left out.
    pub fn graph(&self) -> &CallGraph {
        // Not `get_or_init`: a thread that waits for parallel work may take up another caller's.
        if self.graph.get().is_none() {
            let _ = self
                .graph
                .set(CallGraph::new(&self.view, Pruning::default()));
        }
        self.graph.wait()
    }

    /// The `count` widest of the nodes that have at least this fraction of the whole.
    pub fn tree(&self, inverted: bool, fraction: f64, count: usize) -> CallTree {
        let stacks = self
            .stacks
            .get_or_init(|| Arc::new(self.view.merged_stacks()));
        let walk = TreeWalk::of_stacks(&self.view, Arc::clone(stacks), inverted, fraction);
        CallTree::widest(walk, count)
    }
}

/// The key in the URL.
pub(super) fn key(page: &Page) -> &'static str {
    if page.trace.is_some() {
        "weight"
    } else {
        "sample_index"
    }
}

impl Measure {
    /// The one that a report opens with.
    pub fn first(view: &View) -> Self {
        Self {
            id: String::new(),
            label: label(&view.measure()),
            option: None,
            view: view.clone(),
            sides: OnceLock::new(),
        }
    }

    /// The woken side, and the wakers' if the view has any.
    pub fn sides(&self) -> &[SideFigures] {
        let view = &self.view;
        self.sides.get_or_init(|| {
            match view.is_joined() && view.samples().any(|(sample, _)| !sample.wakers.is_empty()) {
                true => [Role::Woken, Role::Waker]
                    .map(|role| SideFigures::new(view.side(role)))
                    .into(),
                false => vec![SideFigures::new(view.clone())],
            }
        })
    }

    /// Of both sides together.
    pub fn graph(&self) -> Cow<'_, CallGraph> {
        match self.sides() {
            [only] => Cow::Borrowed(only.graph()),
            _ => Cow::Owned(CallGraph::new(&self.view, Pruning::default())),
        }
    }

    pub fn all(page: &Page) -> Vec<Self> {
        let of_weight = |(name, view): &(String, View)| Self {
            id: name.clone(),
            label: label(if name == "ran" {
                "wakeups, by the code that ran"
            } else {
                name
            }),
            option: Some((if name == "ran" { "side" } else { "weight" }, name.clone())),
            view: view.clone(),
            sides: OnceLock::new(),
        };
        let of_type = |index| {
            let view = page.view.with_sample_index(index).ok()?;
            let name = view.sample_type().name;
            let id = if name.is_empty() {
                index.to_string()
            } else {
                name.to_owned()
            };
            Some(Self {
                label: label(&view.measure()),
                option: Some(("sample_index", id.clone())),
                id,
                view,
                sides: OnceLock::new(),
            })
        };
        let mut all = vec![Self::first(&page.view)];
        match &page.trace {
            Some(trace) => all.extend(trace.other_weights.iter().map(of_weight)),
            None => {
                let others = (0..page.view.profile().sample_types().len())
                    .filter(|&index| index != page.view.sample_index());
                all.extend(others.take(MAX_MEASURES - 1).filter_map(of_type));
            }
        }
        all
    }
}

fn label(text: &str) -> XmlText {
    XmlText::capped(text, 60)
}
