//! Reads what V8's profilers write for Node and Chrome: a `.cpuprofile` or a `.heapprofile`. Each is
//! a call tree, with weights on its nodes.

mod file;
mod names;

use std::io::BufRead;

use foldhash::HashMap;

use super::json;
use super::json::{FrameBudget, Whole};
use crate::messages::{Error, ErrorKind, Result, Warnings};
use crate::profile::builder::{NewSample, ProfileBuilder};
use crate::profile::location::Line;
use crate::profile::model::Profile;
use file::{CallNode, V8Profile};
use names::FunctionNames;

const FORMAT: &str = "V8 profile";

pub(crate) fn recognize(head: &[u8]) -> bool {
    json::has_key(head, "callFrame")
        || json::has_key(head, "timeDeltas")
        || json::has_key(head, "head") && json::has_key(head, "hitCount")
}

/// Profiles that follow one another are added up.
pub(crate) fn read(text: &mut dyn BufRead, _: &mut Warnings) -> Result<Profile> {
    let files = file::parse(&json::whole_text(text)?)?;
    let is_of_heap = files.iter().any(V8Profile::is_of_heap);
    if is_of_heap && !files.iter().all(V8Profile::is_of_heap) {
        let text = "it holds a heap profile and a CPU profile; give each as an input of its own";
        return Err(Error::new(ErrorKind::Ambiguous, text));
    }
    let mut builder = match is_of_heap {
        true => ProfileBuilder::new("space", "bytes"),
        false => ProfileBuilder::new("samples", "count").and_sample_type("wall", "nanoseconds"),
    };
    let durations_ns = files
        .iter()
        .map(|file| nanoseconds(file.end_time - file.start_time));
    builder.set_duration_ns(durations_ns.max().unwrap_or(0));
    let names = FunctionNames::new(
        files
            .iter()
            .flat_map(|file| &file.nodes)
            .map(|node| &node.call_frame),
    );
    let mut budget = FrameBudget::default();
    for file in &files {
        add_profile(file, &names, &mut builder, &mut budget)?;
    }
    Ok(builder.build())
}

fn add_profile(
    file: &V8Profile,
    names: &FunctionNames<'_>,
    builder: &mut ProfileBuilder,
    budget: &mut FrameBudget,
) -> Result<()> {
    let node_indexes: HashMap<_, _> = file
        .nodes
        .iter()
        .zip(0..)
        .map(|(node, node_index)| (node.id, node_index))
        .collect();
    let place_of = |id: &Whole<i64>| -> Result<usize> {
        node_indexes
            .get(id)
            .copied()
            .ok_or_else(|| json::damaged(FORMAT, &format!("it has no node {}", id.0)))
    };
    let mut parents = vec![None; file.nodes.len()];
    for (node_index, node) in file.nodes.iter().enumerate() {
        parents[node_index] = node
            .parent
            .as_ref()
            .map(place_of)
            .transpose()?
            .or(parents[node_index]);
        for child in &node.children {
            parents[place_of(child)?] = Some(node_index);
        }
    }
    let weights: Vec<Vec<i64>> = if file.is_of_heap() {
        file.nodes
            .iter()
            .map(|node| vec![node.self_size.unwrap_or_default().0])
            .collect()
    } else {
        let sampled: Vec<_> = file.samples.iter().map(place_of).collect::<Result<_>>()?;
        weigh(file, &sampled).into_iter().map(Vec::from).collect()
    };

    let depths = depths(&parents)?;
    for ((node, values), depth) in file.nodes.iter().zip(&weights).zip(depths) {
        let stacks = if values[0] > 0 {
            node.position_ticks.len().max(1)
        } else {
            0
        };
        (0..stacks).try_for_each(|_| budget.spend(depth))?;
    }

    let functions: Vec<_> = file
        .nodes
        .iter()
        .map(|node| names.of(&node.call_frame))
        .collect();
    let locate = |builder: &mut ProfileBuilder, node_index: usize, line: Option<i64>| {
        let (name, path) = functions[node_index].as_ref()?;
        let start_line = file.nodes[node_index].call_frame.line();
        Some(builder.location(&[Line {
            start_line,
            ..Line::new(name).at(path, line.unwrap_or(start_line))
        }]))
    };
    let locations: Vec<_> = (0..file.nodes.len())
        .map(|node_index| locate(builder, node_index, None))
        .collect();
    for (node_index, values) in weights
        .into_iter()
        .enumerate()
        .filter(|(_, values)| values[0] > 0)
    {
        for (line, values) in by_line(&file.nodes[node_index], values) {
            let callers = std::iter::successors(parents[node_index], |&caller| parents[caller]);
            let outer = callers.filter_map(|caller| locations[caller]);
            let stack: Vec<_> = locate(builder, node_index, line)
                .into_iter()
                .chain(outer)
                .collect();
            builder.add(NewSample::new(&stack, &values))?;
        }
    }
    Ok(())
}

/// How many frames each node's stack has.
fn depths(parents: &[Option<usize>]) -> Result<Vec<usize>> {
    let mut depths = vec![0; parents.len()];
    for node in 0..parents.len() {
        let path = std::iter::successors(Some(node), |&callee| parents[callee]);
        let unknown = path.take_while(|&at| depths[at] == 0);
        let unknown: Vec<_> = unknown.take(parents.len() + 1).collect();
        if unknown.len() > parents.len() {
            return Err(json::damaged(FORMAT, "a node is its own caller"));
        }
        for at in unknown.into_iter().rev() {
            depths[at] = parents[at].map_or(0, |caller| depths[caller]) + 1;
        }
    }
    Ok(depths)
}

/// Shares a node's weights among the lines that its samples were on, if V8 has told them.
fn by_line(node: &CallNode, mut left: Vec<i64>) -> Vec<(Option<i64>, Vec<i64>)> {
    let lines = node.position_ticks.iter().filter(|line| line.ticks.0 > 0);
    let mut ticks_left: i128 = lines.clone().map(|line| i128::from(line.ticks.0)).sum();
    if ticks_left == 0 {
        return vec![(None, left)];
    }
    let mut shares = Vec::new();
    for line in lines {
        let ticks = i128::from(line.ticks.0);
        let take = |value: &mut i64| {
            let share = (i128::from(*value) * ticks / ticks_left) as i64;
            *value -= share;
            share
        };
        shares.push((Some(line.line.0), left.iter_mut().map(take).collect()));
        ticks_left -= ticks;
    }
    shares
}

/// The samples and the time of each node. A sample lasts until the next one.
fn weigh(file: &V8Profile, sampled: &[usize]) -> Vec<[i64; 2]> {
    let mut values = vec![[0_i64; 2]; file.nodes.len()];
    if sampled.is_empty() || file.time_deltas.len() != sampled.len() {
        // Without times, the samples share the profile's duration.
        match sampled {
            [] => values
                .iter_mut()
                .zip(&file.nodes)
                .for_each(|(value, node)| value[0] = node.hit_count.0.into()),
            _ => sampled
                .iter()
                .for_each(|&node_index| values[node_index][0] += 1),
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
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ends = samples
        .iter()
        .skip(1)
        .map(|&(time, _)| time)
        .chain([file.end_time - file.start_time]);
    for (&(time, &node_index), end) in samples.iter().zip(ends) {
        let [count, time_ns] = &mut values[node_index];
        *count += 1;
        *time_ns = time_ns.saturating_add(nanoseconds(end - time));
    }
    values
}

fn nanoseconds(microseconds: f64) -> i64 {
    (microseconds * 1e3).round().max(0.0) as i64
}
