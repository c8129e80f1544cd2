//! The JSON of V8's profiles. Today's CPU profile lists its nodes. The older one and a heap profile
//! nest them, and are made into such a list.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::FORMAT;
use crate::messages::{Error, ErrorKind, Result};
use crate::profile::formats::json::{self, Whole};

/// V8 keeps no more than 255 frames of a stack. Each level of a tree costs a pass over its text.
const MAX_NESTING: usize = 1000;

/// Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct V8Profile {
    pub nodes: Vec<CallNode>,
    #[serde(default)]
    pub start_time: f64,
    #[serde(default)]
    pub end_time: f64,
    #[serde(default)]
    pub samples: Vec<Whole<i64>>,
    /// Each sample's time since the one before. It can be negative.
    #[serde(default)]
    pub time_deltas: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallNode {
    pub id: Whole<i64>,
    pub call_frame: CallFrame,
    #[serde(default)]
    pub hit_count: Whole<u32>,
    #[serde(default)]
    pub position_ticks: Vec<LineTicks>,
    #[serde(default)]
    pub children: Vec<Whole<i64>>,
    pub parent: Option<Whole<i64>>,
    /// The bytes that it has allocated. Only a heap profile has them.
    #[serde(skip)]
    pub self_size: Option<Whole<i64>>,
}

#[derive(Deserialize)]
pub(super) struct LineTicks {
    /// From 1.
    pub line: Whole<i64>,
    pub ticks: Whole<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CallFrame {
    pub function_name: String,
    pub url: String,
    /// Where the function starts, from 0; -1 if unknown.
    line_number: Option<Whole<i64>>,
    column_number: Option<Whole<i64>>,
}

impl CallFrame {
    /// From 1; 0 if unknown.
    pub fn line(&self) -> i64 {
        self.line_number.map_or(0, |line| line.0.saturating_add(1))
    }

    pub fn column(&self) -> i64 {
        self.column_number
            .map_or(0, |column| column.0.saturating_add(1))
    }
}

impl V8Profile {
    pub fn is_of_heap(&self) -> bool {
        self.nodes
            .first()
            .is_some_and(|root| root.self_size.is_some())
    }
}

/// Its start and end are in seconds, and its samples' times in microseconds.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NestedProfile<'a> {
    #[serde(borrow)]
    head: Option<&'a RawValue>,
    start_time: f64,
    end_time: f64,
    /// Those of a heap profile are objects, and say no more than its nodes.
    #[serde(borrow)]
    samples: Option<&'a RawValue>,
    timestamps: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NestedNode<'a> {
    id: Option<Whole<i64>>,
    call_frame: Option<CallFrame>,
    /// An older node has its frame's fields itself, and counts them from 1.
    function_name: String,
    url: String,
    line_number: Whole<i64>,
    column_number: Whole<i64>,
    hit_count: Whole<u32>,
    self_size: Option<Whole<i64>>,
    #[serde(borrow)]
    children: Vec<&'a RawValue>,
}

fn damaged(fault: serde_json::Error) -> Error {
    json::damaged(FORMAT, &fault.to_string())
}

/// The profiles that follow one another in the text.
pub(super) fn parse(text: &str) -> Result<Vec<V8Profile>> {
    let parse_one = |value: serde_json::Result<&RawValue>| {
        let text = value.map_err(damaged)?.get();
        let nested: NestedProfile<'_> = serde_json::from_str(text).map_err(damaged)?;
        match nested.head {
            Some(head) => flatten(head, &nested),
            None => serde_json::from_str(text).map_err(damaged),
        }
    };
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .map(parse_one)
        .collect()
}

fn flatten(head: &RawValue, nested: &NestedProfile<'_>) -> Result<V8Profile> {
    let [start_time, end_time] =
        [nested.start_time, nested.end_time].map(|seconds| (seconds * 1e6).round());
    let times_before = std::iter::once(&start_time).chain(&nested.timestamps);
    let mut profile = V8Profile {
        start_time,
        end_time,
        time_deltas: nested
            .timestamps
            .iter()
            .zip(times_before)
            .map(|(time, before)| time - before)
            .collect(),
        ..V8Profile::default()
    };
    let mut pending = vec![(head, None, 0)];
    while let Some((text, parent, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            let text = format!("its calls are nested deeper than the limit of {MAX_NESTING}");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        let node: NestedNode<'_> = serde_json::from_str(text.get()).map_err(damaged)?;
        let id = node.id.unwrap_or(Whole(-(profile.nodes.len() as i64)));
        pending.extend(
            node.children
                .iter()
                .map(|&child| (child, Some(id), depth + 1)),
        );
        profile.nodes.push(CallNode {
            id,
            parent,
            call_frame: node.call_frame.unwrap_or(CallFrame {
                function_name: node.function_name,
                url: node.url,
                line_number: Some(Whole(node.line_number.0.saturating_sub(1))),
                column_number: Some(Whole(node.column_number.0.saturating_sub(1))),
            }),
            hit_count: node.hit_count,
            self_size: node.self_size,
            ..CallNode::default()
        });
    }
    if let Some(samples) = nested.samples.filter(|_| !profile.is_of_heap()) {
        profile.samples = serde_json::from_str(samples.get()).map_err(damaged)?;
    }
    Ok(profile)
}
