//! The figures that the page's scripts read. `templates/html/scripts/data.js` has the same types.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::rate_chart::RateChart;
use crate::graph::CallTree;
use crate::profile::{FrameId, View};
use crate::render::flamegraph::{ROOT_NAME, Tint, brief_name};
use crate::render::svg::{MAX_NAME_CHARS, XmlText};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Data {
    is_diff: bool,
    /// Means cannot be added up.
    is_mean: bool,
    total: i64,
    units: Vec<(f64, String)>,
    names: Vec<String>,
    brief_names: Vec<String>,
    colours: Vec<String>,
    pub sides: Vec<SideData>,
    /// For each direction: a node of the woken tree, one of the waker tree, and the weight of the
    /// wakeups whose stacks end in those two.
    pub pairs: Vec<Vec<(usize, usize, i64)>>,
    timeline: Option<TimelineData>,
    /// Only frames that the page shows get a number, and so a name.
    #[serde(skip)]
    numbers: HashMap<FrameId, u32>,
}

#[derive(Serialize)]
pub(super) struct SideData {
    pub id: &'static str,
    pub trees: [TreeData; 2],
    pub calls: BTreeMap<u32, Calls>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TreeData {
    parent: Vec<usize>,
    frame: Vec<u32>,
    value: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<Vec<i64>>,
    is_cut: bool,
}

/// Frames with the weight of the call.
#[derive(Serialize)]
pub(super) struct Calls {
    pub callers: Vec<(u32, i64)>,
    pub callees: Vec<(u32, i64)>,
    /// How many more there are of each.
    pub omitted: [usize; 2],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TimelineData {
    bin_seconds: f64,
    rates: Vec<Vec<f32>>,
}

/// The units in which the view writes values, with their sizes, found by trying each power of ten.
fn units(view: &View) -> Vec<(f64, String)> {
    let mut units: Vec<(f64, String)> = Vec::new();
    for value in (0..=18).map(|power| 10_i64.pow(power)) {
        let quantity = view.format().quantity(value);
        // The last try for a unit is the one that `divide_by` rounds least.
        units.pop_if(|(size, symbol)| !size.is_finite() || symbol == quantity.symbol);
        units.push((value as f64 / quantity.number, quantity.symbol.to_owned()));
    }
    units
}

impl Data {
    pub fn new(view: &View, timeline: Option<&RateChart>) -> Self {
        Self {
            is_diff: view.is_diff(),
            is_mean: view.options().mean,
            total: view.total(),
            units: units(view),
            names: vec![ROOT_NAME.to_owned()],
            brief_names: vec![ROOT_NAME.to_owned()],
            colours: vec![Tint::of_frame(view, None).to_string()],
            sides: Vec::new(),
            pairs: Vec::new(),
            timeline: timeline.map(|timeline| TimelineData {
                bin_seconds: timeline.bin_s,
                rates: timeline
                    .series
                    .iter()
                    .map(|one| one.rates.iter().map(|&rate| rate as f32).collect())
                    .collect(),
            }),
            numbers: HashMap::default(),
        }
    }

    pub fn number(&mut self, view: &View, frame: FrameId) -> u32 {
        *self.numbers.entry(frame).or_insert_with(|| {
            self.names
                .push(XmlText::capped(view.name(frame), MAX_NAME_CHARS).to_string());
            self.brief_names.push(brief_name(view, frame).to_string());
            self.colours
                .push(Tint::of_frame(view, Some(frame)).to_string());
            self.names.len() as u32 - 1
        })
    }

    pub fn tree(&mut self, view: &View, tree: &CallTree, is_cut: bool) -> TreeData {
        let nodes = || tree.nodes().iter();
        TreeData {
            parent: nodes().map(|node| node.parent).collect(),
            frame: nodes()
                .map(|node| node.frame.map_or(0, |frame| self.number(view, frame)))
                .collect(),
            value: nodes().map(|node| node.cum.value()).collect(),
            width: (self.is_diff || self.is_mean).then(|| nodes().map(|node| node.width).collect()),
            is_cut,
        }
    }

    /// JSON without a `<`, so that no name can end the element that holds it.
    pub fn script_text(&self) -> std::io::Result<String> {
        Ok(serde_json::to_string(self)?.replace('<', "\\u003c"))
    }
}
