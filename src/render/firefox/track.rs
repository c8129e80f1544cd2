//! One thread's samples and markers, with the tables that they point into.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::frames::ExportedFrames;
use super::stacks::StackTree;
use super::weights::{WeightSplitter, WeightType};
use crate::profile::Sample;
use crate::wakeups::{Moment, Timeline};

pub(super) const WAKEUP_MARKER: &str = "Wakeup";
/// The format's number for a resource that is a library.
const LIBRARY: u8 = 1;

type IndexedRows<T> = IndexSet<T, RandomState>;

pub(super) struct TimedSample<'a> {
    pub sample: Sample<'a>,
    pub time_ns: u64,
    pub value: i64,
}

pub(super) struct Track<'a> {
    pid: u32,
    /// The process's and the thread's, as the file spells them.
    ids: [String; 2],
    process: &'a str,
    name: &'a str,
    is_main: bool,
    pub samples: Vec<TimedSample<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TrackTables<'a> {
    #[serde(flatten)]
    description: Value,
    #[serde(flatten)]
    frames: Value,
    markers: MarkerColumns,
    samples: SampleColumns,
    stack_table: StackTree,
    string_array: Vec<&'a str>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleColumns {
    length: usize,
    weight_type: WeightType,
    stack: Vec<u32>,
    /// In milliseconds, as all times are.
    time_deltas: Vec<f64>,
    weight: Vec<i32>,
    #[serde(rename = "threadCPUDelta")]
    cpu_deltas: Vec<u8>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct MarkerColumns {
    length: usize,
    category: Vec<u8>,
    data: Vec<WakeupMarker>,
    end_time: Vec<f64>,
    name: Vec<usize>,
    /// 0 for an instant, 1 for an interval.
    phase: Vec<u8>,
    start_time: Vec<f64>,
}

#[derive(Serialize)]
struct WakeupMarker {
    r#type: &'static str,
    waker: usize,
    function: usize,
}

impl MarkerColumns {
    fn add<'a>(&mut self, moment: &Moment<'a>, time_ns: u64, strings: &mut IndexedRows<&'a str>) {
        let start_ns = time_ns.saturating_sub(moment.ready_ns);
        let end_ns = time_ns.saturating_add(moment.run_ns);
        let [waker, function] = [moment.waker, moment.waker_function]
            .map(|text| strings.insert_full(text.unwrap_or("unknown")).0);
        self.length += 1;
        self.category.push(0);
        self.data.push(WakeupMarker {
            r#type: WAKEUP_MARKER,
            waker,
            function,
        });
        self.name.push(strings.insert_full(WAKEUP_MARKER).0);
        self.phase.push(u8::from(start_ns < end_ns));
        self.start_time.push(start_ns as f64 / 1e6);
        self.end_time.push(end_ns as f64 / 1e6);
    }
}

impl<'a> Track<'a> {
    /// `title` names the one track that untimed samples share.
    pub fn new(moment: &Moment<'a>, ids: [String; 2], title: &'a str) -> Self {
        let [process, name] =
            [moment.process, moment.thread].map(|name| if name.is_empty() { title } else { name });
        Self {
            pid: moment.pid,
            ids,
            process,
            name,
            is_main: moment.tid == moment.pid,
            samples: Vec::new(),
        }
    }

    pub fn order(&self) -> impl Ord {
        (
            self.pid,
            &self.ids[0],
            !self.is_main,
            self.name,
            &self.ids[1],
        )
    }

    pub fn weight(&self) -> u128 {
        self.samples
            .iter()
            .map(|sample| u128::from(sample.value.unsigned_abs()))
            .sum()
    }

    /// With `wakeups`, each sample also gets a marker.
    pub fn tables(
        &self,
        frames: &'a ExportedFrames,
        weights: &mut WeightSplitter,
        wakeups: Option<&'a Timeline>,
    ) -> TrackTables<'a> {
        let mut used = IndexedRows::default();
        let mut strings = IndexedRows::default();
        let mut stack_table = StackTree::default();
        let mut known_stacks = HashMap::default();
        let mut samples = SampleColumns {
            weight_type: weights.kind,
            ..SampleColumns::default()
        };
        let mut markers = MarkerColumns::default();
        let mut last_ns = 0;
        for &TimedSample {
            sample,
            time_ns,
            value,
        } in &self.samples
        {
            let add = || {
                stack_table.add(
                    frames
                        .of(sample.stack)
                        .map(|frame| used.insert_full(frame).0 as u32),
                )
            };
            let stack = *known_stacks.entry(sample.stack).or_insert_with(add);
            for weight in weights.split(value) {
                samples.length += 1;
                samples.stack.push(stack);
                samples
                    .time_deltas
                    .push((time_ns - std::mem::replace(&mut last_ns, time_ns)) as f64 / 1e6);
                samples.weight.push(weight);
                samples.cpu_deltas.push(0);
            }
            if let Some(moment) = wakeups
                .map(|timeline| timeline.moment(&sample))
                .filter(|moment| moment.time_ns.is_some())
            {
                markers.add(&moment, time_ns, &mut strings);
            }
        }
        TrackTables {
            description: self.description(),
            frames: frame_tables(frames, &used, &mut strings),
            markers,
            samples,
            stack_table,
            string_array: strings.into_iter().collect(),
        }
    }

    fn description(&self) -> Value {
        json!({
            "name": if self.is_main { self.process } else { self.name },
            "isMainThread": self.is_main,
            "pausedRanges": [],
            "pid": self.ids[0],
            "processName": self.process,
            "processShutdownTime": null,
            "processStartupTime": 0.0,
            "processType": "default",
            "registerTime": 0.0,
            "tid": self.ids[1],
            "unregisterTime": null,
            "showMarkersInTimeline": true,
        })
    }
}

/// A frame points to a function, and if it has an address to a symbol. A function points to the
/// resource that stands for its library.
fn frame_tables<'a>(
    frames: &'a ExportedFrames,
    used: &IndexedRows<u32>,
    strings: &mut IndexedRows<&'a str>,
) -> Value {
    let used: Vec<_> = used.iter().map(|&frame| frames.get(frame)).collect();
    let mut libraries = IndexedRows::default();
    let mut functions = IndexedRows::default();
    let mut symbols = IndexedRows::default();
    let mut function_of = Vec::new();
    let mut symbol_of = Vec::new();
    for frame in &used {
        let name = strings.insert_full(&frame.name).0;
        let resource = frame
            .address
            .map_or(-1, |(library, _)| libraries.insert_full(library).0 as i64);
        function_of.push(functions.insert_full((name, resource)).0);
        symbol_of.push(
            frame
                .address
                .map(|(library, address)| symbols.insert_full((library, address, name)).0),
        );
    }
    let library_name = |&library: &usize| {
        strings
            .insert_full(
                frames.libraries[library]["name"]
                    .as_str()
                    .unwrap_or_default(),
            )
            .0
    };
    let library_names: Value = libraries.iter().map(library_name).collect();
    let nulls = |count| vec![(); count];
    json!({
        "frameTable": {
            "length": used.len(),
            "address": Value::from_iter(used.iter().map(|frame| frame.address.map_or(-1, |(_, address)| i64::from(address)))),
            "inlineDepth": vec![0; used.len()],
            "category": Value::from_iter(used.iter().map(|frame| frame.category as u8)),
            "subcategory": vec![0; used.len()],
            "func": function_of,
            "nativeSymbol": symbol_of,
            "innerWindowID": vec![0; used.len()],
            "line": nulls(used.len()),
            "column": nulls(used.len()),
        },
        "funcTable": {
            "length": functions.len(),
            "name": Value::from_iter(functions.iter().map(|&(name, _)| name)),
            "isJS": vec![false; functions.len()],
            "relevantForJS": vec![false; functions.len()],
            "resource": Value::from_iter(functions.iter().map(|&(_, resource)| resource)),
            "fileName": nulls(functions.len()),
            "lineNumber": nulls(functions.len()),
            "columnNumber": nulls(functions.len()),
        },
        "nativeSymbols": {
            "length": symbols.len(),
            "address": Value::from_iter(symbols.iter().map(|&(_, address, _)| address)),
            "functionSize": vec![1; symbols.len()],
            "libIndex": Value::from_iter(symbols.iter().map(|&(library, _, _)| library)),
            "name": Value::from_iter(symbols.iter().map(|&(_, _, name)| name)),
        },
        "resourceTable": {
            "length": libraries.len(),
            "lib": Value::from_iter(libraries.iter().copied()),
            "name": library_names,
            "host": nulls(libraries.len()),
            "type": vec![LIBRARY; libraries.len()],
        },
    })
}
