//! Reads speedscope's JSON, which py-spy, rbspy and others write.

use std::io::BufRead;

use indexmap::IndexMap;
use serde::Deserialize;

use super::json;
use super::json::{FrameBudget, Whole};
use crate::messages::{Result, Warnings};
use crate::profile::builder::{NewSample, ProfileBuilder};
use crate::profile::labels::Label;
use crate::profile::location::Line;
use crate::profile::model::Profile;

const FORMAT: &str = "speedscope file";

/// .NET ends each stack in one of these, which are no functions.
const PSEUDO_FRAMES: [&str; 2] = ["CPU_TIME", "UNMANAGED_CODE_TIME"];

/// A place among the shared frames.
type FrameNumber = Whole<usize>;

#[derive(Deserialize)]
struct SpeedscopeFile {
    shared: SharedFrames,
    /// Often one for each thread.
    profiles: Vec<SpeedscopeProfile>,
}

#[derive(Deserialize)]
struct SharedFrames {
    frames: Vec<SharedFrame>,
}

#[derive(Deserialize)]
struct SharedFrame {
    name: String,
    file: Option<String>,
    line: Option<Whole<i64>>,
}

/// A profile, which has either samples and weights, or events.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SpeedscopeProfile {
    #[serde(default)]
    name: String,
    #[serde(default)]
    unit: String,
    /// The outermost frame comes first.
    #[serde(default)]
    samples: Vec<Vec<FrameNumber>>,
    #[serde(default)]
    weights: Vec<f64>,
    #[serde(default)]
    events: Vec<FrameEvent>,
    #[serde(default)]
    end_value: f64,
}

#[derive(Deserialize)]
struct FrameEvent {
    #[serde(rename = "type")]
    edge: FrameEdge,
    frame: FrameNumber,
    at: f64,
}

#[derive(Deserialize)]
enum FrameEdge {
    #[serde(rename = "O")]
    Opens,
    #[serde(rename = "C")]
    Closes,
}

pub(crate) fn recognize(head: &[u8]) -> bool {
    json::has_key(head, "https://www.speedscope.app/file-format-schema.json")
        || json::has_key(head, "shared") && json::has_key(head, "frames")
        || json::has_key(head, "profiles") && json::has_key(head, "startValue")
}

pub(crate) fn read(text: &mut dyn BufRead, _: &mut Warnings) -> Result<Profile> {
    let file: SpeedscopeFile = json::parse(text, FORMAT)?;
    let has_fractions = file
        .profiles
        .iter()
        .filter(|profile| measure(&profile.unit, false).0.1 == "count")
        .any(|profile| {
            let times = profile.events.iter().map(|event| &event.at);
            profile
                .weights
                .iter()
                .chain(times)
                .any(|value| value.fract() != 0.0)
        });
    let mut types: Vec<_> = file
        .profiles
        .iter()
        .map(|profile| measure(&profile.unit, has_fractions).0)
        .collect();
    types.sort();
    types.dedup();
    let (&(name, unit), others) = types
        .split_first()
        .ok_or_else(|| json::damaged(FORMAT, "it has no profiles"))?;
    let mut builder = others
        .iter()
        .fold(ProfileBuilder::new(name, unit), |builder, (name, unit)| {
            builder.and_sample_type(name, unit)
        });
    let locations: Vec<_> = file
        .shared
        .frames
        .iter()
        .map(|frame| {
            let file = frame.file.as_deref().unwrap_or_default();
            builder.location(&[Line::new(&frame.name).at(file, frame.line.unwrap_or_default().0)])
        })
        .collect();
    let trees: Vec<_> = file.profiles.iter().map(weigh).collect::<Result<_>>()?;
    let mut budget = FrameBudget::default();
    let stacks: Vec<_> = trees
        .iter()
        .map(|tree| tree.stacks(&mut budget))
        .collect::<Result<_>>()?;
    for (profile, stacks) in file.profiles.iter().zip(stacks) {
        let (own_type, scale) = measure(&profile.unit, has_fractions);
        let label =
            Some(Label::text("profile", &profile.name)).filter(|_| !profile.name.is_empty());
        for (frames, weight) in stacks {
            let is_pseudo = |frame: &&FrameNumber| {
                file.shared
                    .frames
                    .get(frame.0)
                    .is_some_and(|frame| PSEUDO_FRAMES.contains(&&*frame.name))
            };
            let stack: Option<Vec<_>> = frames
                .iter()
                .skip_while(|frame| frames.len() > 1 && is_pseudo(frame))
                .map(|frame| locations.get(frame.0).copied())
                .collect();
            let stack = stack
                .ok_or_else(|| json::damaged(FORMAT, "a stack has a frame that is not listed"))?;
            let value = |&kind| {
                if kind == own_type {
                    (weight * scale).round() as i64
                } else {
                    0
                }
            };
            let values: Vec<_> = types.iter().map(value).collect();
            builder.add(NewSample::new(&stack, &values).labels(label.as_slice()))?;
        }
    }
    Ok(builder.build())
}

/// The name and unit of the sample type for one of speedscope's units, and the factor to it.
/// Values are integers, so counts that have fractions are held in a finer unit.
fn measure(unit: &str, has_fractions: bool) -> ((&'static str, &'static str), f64) {
    const TIME: (&str, &str) = ("time", "nanoseconds");
    match unit {
        "seconds" => (TIME, 1e9),
        "milliseconds" => (TIME, 1e6),
        "microseconds" => (TIME, 1e3),
        "nanoseconds" => (TIME, 1.0),
        "bytes" => (("space", "bytes"), 1.0),
        _ if has_fractions => (("samples", "millionths"), 1e6),
        _ => (("samples", "count"), 1.0),
    }
}

/// A profile's distinct stacks, as a tree. Events can describe deep stacks in few bytes, so none is
/// spelled out before all are known to fit.
#[derive(Default)]
struct StackTree {
    /// By caller and frame.
    nodes: IndexMap<(Option<usize>, FrameNumber), StackNode>,
    /// That of the samples without frames.
    of_empty: Option<f64>,
}

struct StackNode {
    depth: usize,
    /// `None` unless a stack ends here.
    weight: Option<f64>,
}

impl StackTree {
    fn callee(&mut self, caller: Option<usize>, frame: FrameNumber) -> Option<usize> {
        let depth = caller.map_or(0, |caller| self.nodes[caller].depth) + 1;
        let entry = self.nodes.entry((caller, frame));
        let index = entry.index();
        entry.or_insert(StackNode {
            depth,
            weight: None,
        });
        Some(index)
    }

    fn add(&mut self, end: Option<usize>, weight: f64) {
        let sum = end.map_or(&mut self.of_empty, |end| &mut self.nodes[end].weight);
        *sum.get_or_insert(0.0) += weight;
    }

    /// Each stack, innermost frame first, with its weight.
    fn stacks(
        &self,
        budget: &mut FrameBudget,
    ) -> Result<impl Iterator<Item = (Vec<FrameNumber>, f64)> + use<'_>> {
        let mut ends = self.nodes.values().filter(|node| node.weight.is_some());
        ends.try_for_each(|node| budget.spend(node.depth))?;
        let keys = |end| self.nodes.keys()[end];
        let stacks = self.nodes.iter().filter_map(move |(&end, node)| {
            let weight = node.weight?;
            let path = std::iter::successors(Some(end), |&(caller, _)| caller.map(keys));
            Some((path.map(|(_, frame)| frame).collect(), weight))
        });
        Ok(stacks.chain(self.of_empty.map(|weight| (Vec::new(), weight))))
    }
}

fn weigh(profile: &SpeedscopeProfile) -> Result<StackTree> {
    if profile.samples.len() != profile.weights.len() {
        return Err(json::damaged(
            FORMAT,
            "its samples and weights differ in number",
        ));
    }
    let mut tree = StackTree::default();
    for (stack, &weight) in profile.samples.iter().zip(&profile.weights) {
        let end = stack
            .iter()
            .fold(None, |caller, &frame| tree.callee(caller, frame));
        tree.add(end, weight);
    }
    let mut open = None;
    let mut since = 0.0;
    for event in &profile.events {
        if open.is_some() && event.at > since {
            tree.add(open, event.at - since);
        }
        since = event.at;
        open = match (&event.edge, open.map(|node| tree.nodes.keys()[node])) {
            (FrameEdge::Opens, _) => tree.callee(open, event.frame),
            (FrameEdge::Closes, Some((caller, frame))) if frame == event.frame => caller,
            (FrameEdge::Closes, _) => {
                return Err(json::damaged(
                    FORMAT,
                    "a frame closes that is not the innermost",
                ));
            }
        };
    }
    // Frames that never close last to the end.
    if open.is_some() && profile.end_value > since {
        tree.add(open, profile.end_value - since);
    }
    Ok(tree)
}
