//! The figures that the page's scripts read. `templates/html/scripts/data.js` has the same types.

use rayon::prelude::*;
use serde::Serialize;

use super::budget::Budget;
use super::digest::{SideDigest, label_amounts};
use super::frame_names::FrameNames;
use super::labels::{LabelData, LabelTable};
use super::measures::Measure;
use super::rate_chart::TimelineData;
use super::samples::{SampleCollector, SampleData};
use crate::profile::Amount;
use crate::render::amounts::Scale;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Data {
    pub is_served: bool,
    /// The key of the URL that chooses among the measures.
    pub measure_key: &'static str,
    /// The options that choose each, by its id.
    pub measure_options: Vec<(String, Option<(&'static str, String)>)>,
    pub graph_command: String,
    /// The filters that the report was made with.
    pub own_filters: Vec<String>,
    pub timeline: Option<TimelineData>,
    pub stacks: StackData,
}

/// All that changes with a server's answer.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StackData {
    #[serde(flatten)]
    names: FrameNames,
    labels: Vec<LabelData>,
    measures: Vec<MeasureData>,
    /// `None` if the measures have digests instead.
    samples: Option<SampleData>,
    starts_inverted: bool,
    sorts_by_cum: bool,
    drops_negative: bool,
    has_relative_shares: bool,
}

#[derive(Serialize)]
struct MeasureData {
    id: String,
    name: String,
    unit: String,
    scale: Scale,
    /// By sample. A list may end early, where the rest are 0.
    sums: Vec<i64>,
    /// What the sums are divided by, for means.
    counts: Vec<i64>,
    digests: Vec<SideDigest>,
    labels: Vec<(u32, i64)>,
}

impl MeasureData {
    fn new(measure: &Measure, amounts: &[Amount]) -> Self {
        let view = &measure.view;
        Self {
            id: measure.id.clone(),
            name: view.sample_type().name.to_owned(),
            unit: view.sample_type().unit.to_owned(),
            scale: Scale::of(view),
            sums: amounts.iter().map(|amount| amount.sum).collect(),
            counts: amounts
                .iter()
                .filter(|_| view.options().mean)
                .map(|amount| amount.count)
                .collect(),
            digests: Vec::new(),
            labels: Vec::new(),
        }
    }
}

impl StackData {
    /// There is at least one measure.
    pub fn new(measures: &[Measure], budget: &Budget, is_trace: bool) -> Self {
        Self::whole(measures, budget, is_trace).unwrap_or_else(|| Self::digested(measures, budget))
    }

    pub fn is_whole(&self) -> bool {
        self.samples.is_some()
    }

    fn whole(measures: &[Measure], budget: &Budget, is_trace: bool) -> Option<Self> {
        let mut names = FrameNames::new(&measures[0].view);
        let mut labels = LabelTable::default();
        let mut collector =
            SampleCollector::new(&mut names, &mut labels, budget.stack_nodes()?, is_trace);
        let data = measures
            .iter()
            .map(|measure| Some(MeasureData::new(measure, &collector.add(&measure.view)?)));
        let data = data.collect::<Option<_>>()?;
        let samples = Some(collector.finish());
        Some(Self {
            samples,
            ..Self::of(measures, data, names, labels)
        })
    }

    fn digested(measures: &[Measure], budget: &Budget) -> Self {
        let mut names = FrameNames::new(&measures[0].view);
        let mut labels = LabelTable::default();
        let trees_of = |measure: &Measure| {
            measure
                .sides()
                .par_iter()
                .map(|side| SideDigest::trees(side, budget))
                .collect()
        };
        let trees: Vec<Vec<_>> = measures.par_iter().map(trees_of).collect();
        let digest = |(measure, trees): (&Measure, Vec<_>)| MeasureData {
            digests: measure
                .sides()
                .iter()
                .zip(trees)
                .map(|(side, trees)| SideDigest::new(side, trees, &mut names, budget))
                .collect(),
            labels: label_amounts(&measure.view, &mut labels, budget),
            ..MeasureData::new(measure, &[])
        };
        let data = measures.iter().zip(trees).map(digest).collect();
        Self::of(measures, data, names, labels)
    }

    fn of(
        measures: &[Measure],
        data: Vec<MeasureData>,
        names: FrameNames,
        labels: LabelTable,
    ) -> Self {
        let options = measures[0].view.options();
        Self {
            names,
            labels: labels.0.into_iter().collect(),
            measures: data,
            samples: None,
            starts_inverted: options.inverted,
            sorts_by_cum: options.sort_by_cum,
            drops_negative: options.drop_negative,
            has_relative_shares: options.relative_percentages,
        }
    }
}
