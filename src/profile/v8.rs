//! Reads V8's `.cpuprofile`, which Node and Chrome write: a call tree, and the node of each sample.

use std::io::BufRead;

use foldhash::HashMap;
use serde::Deserialize;

use super::builder::{NewSample, ProfileBuilder};
use super::code::LocationId;
use super::json::{self, FrameBudget, Whole};
use super::location::Line;
use super::model::Profile;
use crate::messages::{Result, Warnings};
use crate::order::SharedSort;
use crate::text::file_name;

const FORMAT: &str = "V8 profile";

/// Times are in microseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CpuProfile {
    nodes: Vec<CallNode>,
    #[serde(default)]
    start_time: f64,
    #[serde(default)]
    end_time: f64,
    #[serde(default)]
    samples: Vec<Whole<i64>>,
    /// Each sample's time since the one before. It can be negative.
    #[serde(default)]
    time_deltas: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallNode {
    id: Whole<i64>,
    call_frame: CallFrame,
    #[serde(default)]
    hit_count: Whole<u32>,
    #[serde(default)]
    children: Vec<Whole<i64>>,
    parent: Option<Whole<i64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    #[serde(default)]
    function_name: String,
    #[serde(default)]
    url: String,
    /// Where the function starts, from 0; -1 if unknown.
    line_number: Option<Whole<i32>>,
}

pub(crate) fn recognize(head: &[u8]) -> bool {
    json::has_key(head, "callFrame") || json::has_key(head, "timeDeltas")
}

pub(crate) fn read(text: &mut dyn BufRead, _: &mut Warnings) -> Result<Profile> {
    let file: CpuProfile = json::parse(text, FORMAT)?;
    let places: HashMap<_, _> = file
        .nodes
        .iter()
        .zip(0..)
        .map(|(node, place)| (node.id, place))
        .collect();
    let place_of = |id: &Whole<i64>| -> Result<usize> {
        places
            .get(id)
            .copied()
            .ok_or_else(|| json::damaged(FORMAT, &format!("it has no node {}", id.0)))
    };
    let mut parents = vec![None; file.nodes.len()];
    for (place, node) in file.nodes.iter().enumerate() {
        parents[place] = node
            .parent
            .as_ref()
            .map(place_of)
            .transpose()?
            .or(parents[place]);
        for child in &node.children {
            parents[place_of(child)?] = Some(place);
        }
    }
    let sampled: Vec<_> = file.samples.iter().map(place_of).collect::<Result<_>>()?;

    let mut builder =
        ProfileBuilder::new("samples", "count").and_sample_type("wall", "nanoseconds");
    builder.set_duration_ns(nanoseconds(file.end_time - file.start_time));
    let locations: Vec<_> = file
        .nodes
        .iter()
        .map(|node| location(&node.call_frame, &mut builder))
        .collect();
    let mut budget = FrameBudget::default();
    for (place, values) in weigh(&file, &sampled)
        .iter()
        .enumerate()
        .filter(|(_, values)| values[0] > 0)
    {
        let path: Vec<_> = std::iter::successors(Some(place), |&place| parents[place])
            .take(parents.len() + 1)
            .collect();
        if path.len() > parents.len() {
            return Err(json::damaged(FORMAT, "a node is its own caller"));
        }
        budget.spend(path.len())?;
        let stack: Vec<_> = path
            .into_iter()
            .filter_map(|place| locations[place])
            .collect();
        builder.add(NewSample::new(&stack, values))?;
    }
    Ok(builder.build())
}

/// The samples and the time of each node. A sample lasts until the next one.
fn weigh(file: &CpuProfile, sampled: &[usize]) -> Vec<[i64; 2]> {
    let mut values = vec![[0_i64; 2]; file.nodes.len()];
    if sampled.is_empty() || file.time_deltas.len() != sampled.len() {
        // Without times, the samples share the profile's duration.
        match sampled {
            [] => values
                .iter_mut()
                .zip(&file.nodes)
                .for_each(|(value, node)| value[0] = node.hit_count.0.into()),
            _ => sampled.iter().for_each(|&place| values[place][0] += 1),
        }
        let each_us = (file.end_time - file.start_time)
            / values.iter().map(|value| value[0] as f64).sum::<f64>();
        values
            .iter_mut()
            .for_each(|value| value[1] = nanoseconds(each_us * value[0] as f64));
        return values;
    }
    let times = file.time_deltas.iter().scan(0.0, |time, delta| {
        *time += delta;
        Some(*time)
    });
    let mut samples: Vec<_> = times.zip(sampled).collect();
    samples.order_by(|a, b| a.0.total_cmp(&b.0));
    let ends = samples
        .iter()
        .skip(1)
        .map(|&(time, _)| time)
        .chain([file.end_time - file.start_time]);
    for (&(time, &place), end) in samples.iter().zip(ends) {
        let [count, time_ns] = &mut values[place];
        *count += 1;
        *time_ns = time_ns.saturating_add(nanoseconds(end - time));
    }
    values
}

fn nanoseconds(microseconds: f64) -> i64 {
    (microseconds * 1e3).round().max(0.0) as i64
}

/// `None` for the root, which is no code.
fn location(frame: &CallFrame, builder: &mut ProfileBuilder) -> Option<LocationId> {
    let file = frame.url.strip_prefix("file://").unwrap_or(&frame.url);
    let line = frame.line_number.map_or(0, |line| i64::from(line.0) + 1);
    // Reports go by names, so functions without one must not all get the same.
    let name = match &*frame.function_name {
        "(root)" => return None,
        "" if file.is_empty() => "(anonymous)".to_owned(),
        "" => format!("(anonymous {}:{line})", file_name(file)),
        name => name.to_owned(),
    };
    Some(builder.location(&[Line {
        start_line: line,
        ..Line::new(&name).at(file, line)
    }]))
}
