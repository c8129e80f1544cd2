//! Every sample of a report, from which its scripts compute the tables and flame graphs anew.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;

use super::frame_names::FrameNames;
use super::labels::LabelTable;
use crate::profile::{Amount, LocationId, View};

/// A script goes through every frame of every stack for each change of a filter.
const MAX_FRAMES: usize = 5_000_000;

/// A frame, then the texts that filters match: its function, its file and its module. Last
/// comes its line, for the download of a trace; a profile's is made of the profile itself.
type StepRow = [u32; 5];
/// A module, an address in decimal, and the name of the code there, which has no symbol.
type AddressName = (u32, String, u32);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SampleData {
    texts: Vec<String>,
    steps: Vec<StepRow>,
    address_names: Vec<AddressName>,
    /// The stacks as a tree, without its root, which is node 0. A node's parent is so far before it.
    parent_distances: Vec<u32>,
    node_steps: Vec<u32>,
    label_sets: Vec<Vec<u32>>,
    /// For each sample, its node, its waker's node plus one or else 0, and its set of labels.
    samples: Vec<[u32; 3]>,
}

pub(super) struct SampleCollector<'a> {
    names: &'a mut FrameNames,
    labels: &'a mut LabelTable,
    most_nodes: usize,
    is_trace: bool,
    address_names: IndexSet<AddressName, RandomState>,
    texts: IndexSet<String, RandomState>,
    steps: IndexSet<StepRow, RandomState>,
    /// By parent and step.
    nodes: HashMap<(u32, u32), u32>,
    parent_distances: Vec<u32>,
    node_steps: Vec<u32>,
    label_sets: IndexSet<Vec<u32>, RandomState>,
    samples: IndexSet<[u32; 3], RandomState>,
}

impl<'a> SampleCollector<'a> {
    pub fn new(
        names: &'a mut FrameNames,
        labels: &'a mut LabelTable,
        most_nodes: usize,
        is_trace: bool,
    ) -> Self {
        Self {
            names,
            labels,
            most_nodes,
            is_trace,
            address_names: IndexSet::default(),
            texts: IndexSet::default(),
            steps: IndexSet::default(),
            nodes: HashMap::default(),
            parent_distances: Vec::new(),
            node_steps: Vec::new(),
            label_sets: IndexSet::default(),
            samples: IndexSet::default(),
        }
    }

    /// Adds a view's samples, and returns its amount for each sample so far. `None` if they are too
    /// many.
    pub fn add(&mut self, view: &View) -> Option<Vec<Amount>> {
        let frames: usize = view.samples().map(|(sample, _)| sample.stack.len()).sum();
        // Each set of labels takes as much room as several nodes.
        if frames > MAX_FRAMES || 8 * view.profile().label_sets().len() > self.most_nodes {
            return None;
        }
        let mut sets = vec![None; view.profile().label_sets().len()];
        let mut steps = vec![Vec::new(); view.profile().locations().len()];
        let mut amounts = Vec::new();
        for (sample, amount) in view.samples() {
            let woken = self.node(view, sample.stack, &mut steps);
            let waker = sample
                .wakers
                .first()
                .map_or(0, |stack| self.node(view, stack, &mut steps) + 1);
            let set = *sets[sample.labels.index()].get_or_insert_with(|| {
                self.label_sets
                    .insert_full(self.labels.numbers(view, sample.labels))
                    .0 as u32
            });
            let (row, _) = self.samples.insert_full([woken, waker, set]);
            amounts.resize(self.samples.len(), Amount::default());
            amounts[row] += amount;
            if self.nodes.len() + 2 * self.samples.len() > self.most_nodes {
                return None;
            }
        }
        Some(amounts)
    }

    /// `steps` has those of each location that has been met.
    fn node(&mut self, view: &View, stack: &[LocationId], steps: &mut [Vec<u32>]) -> u32 {
        let mut node = 0;
        for &location in stack.iter().rev() {
            if steps[location.index()].is_empty() {
                steps[location.index()] = self.steps_at(view, location);
            }
            for &step in &steps[location.index()] {
                node = self.child(node, step);
            }
        }
        node
    }

    fn child(&mut self, parent: u32, step: u32) -> u32 {
        // Most nodes have one child, which was added right after them.
        let next = parent as usize;
        if self.parent_distances.get(next) == Some(&1) && self.node_steps[next] == step {
            return parent + 1;
        }
        let new = self.nodes.len() as u32 + 1;
        *self.nodes.entry((parent, step)).or_insert_with(|| {
            self.parent_distances.push(new - parent);
            self.node_steps.push(step);
            new
        })
    }

    fn steps_at(&mut self, view: &View, id: LocationId) -> Vec<u32> {
        let location = view.profile().location(id);
        let module = self.text(location.mapping().map_or("", |mapping| mapping.path));
        let mut lines = location.lines().rev();
        let mut steps = Vec::new();
        for step in view.frames().at(id) {
            let [function, file, line] = match lines.next() {
                Some(line) => {
                    let number = if self.is_trace { line.line as u32 } else { 0 };
                    [self.text(line.function), self.text(line.file), number]
                }
                None => {
                    let name = self.text(&location.address_name());
                    if !self.is_trace {
                        let address = location
                            .address()
                            .wrapping_sub(location.is_return_address().into());
                        self.address_names
                            .insert((module, address.to_string(), name));
                    }
                    [name, self.text(""), 0]
                }
            };
            let frame = self.names.number(view, step.frame);
            steps.push(
                self.steps
                    .insert_full([frame, function, file, module, line])
                    .0 as u32,
            );
        }
        steps
    }

    fn text(&mut self, text: &str) -> u32 {
        self.texts
            .get_index_of(text)
            .unwrap_or_else(|| self.texts.insert_full(text.to_owned()).0) as u32
    }

    pub fn finish(self) -> SampleData {
        SampleData {
            texts: self.texts.into_iter().collect(),
            steps: self.steps.into_iter().collect(),
            address_names: self.address_names.into_iter().collect(),
            parent_distances: self.parent_distances,
            node_steps: self.node_steps,
            label_sets: self.label_sets.into_iter().collect(),
            samples: self.samples.into_iter().collect(),
        }
    }
}
