//! Writes the Firefox Profiler's processed format: for a trace, a timed track for each thread.

mod frames;
mod marker;
mod weights;

use std::io::{self, Write};

use foldhash::HashMap;
use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, Frame, MarkerTiming, ProcessHandle, Profile as Firefox,
    ReferenceTimestamp, SamplingInterval, ThreadHandle, Timestamp, WeightType,
};

use self::frames::{Frames, frame_info};
use self::weights::Weights;
use crate::Result;
use crate::profile::{LabelsId, Profile, Sample, View};

/// The viewer hides tracks that it takes for idle, which is all of them here, unless it is told which to show.
const VISIBLE_TRACKS: usize = 15;
/// Samples without a time are laid end to end, this far apart.
const INTERVAL_NS: u64 = 1_000_000;

/// The labels of a trace's sample. A plain profile's are not read, whatever they are called.
#[derive(Default)]
struct Labels<'a> {
    process: &'a str,
    thread: &'a str,
    waker: Option<&'a str>,
    waker_function: Option<&'a str>,
    pid: u32,
    tid: u32,
    process_index: i64,
    thread_index: i64,
    time_ns: Option<u64>,
    ready_ns: u64,
    run_ns: u64,
}

impl<'a> Labels<'a> {
    fn read(profile: &'a Profile, id: LabelsId) -> Self {
        let mut labels = Self::default();
        for label in profile.labels.get(id.0).iter().filter(|_| profile.is_trace) {
            let text = &profile.code.strings[label.text];
            let nanoseconds = label.number.max(0) as u64;
            match &profile.code.strings[label.key] {
                "process" => labels.process = text,
                "thread" => labels.thread = text,
                "waker" => labels.waker = Some(text),
                "waker_function" => labels.waker_function = Some(text),
                "pid" => labels.pid = label.number as u32,
                "tid" => labels.tid = label.number as u32,
                "process_index" => labels.process_index = label.number,
                "thread_index" => labels.thread_index = label.number,
                "time" => labels.time_ns = Some(nanoseconds),
                "ready" => labels.ready_ns = nanoseconds,
                "run" => labels.run_ns = nanoseconds,
                _ => {}
            }
        }
        labels
    }
}

struct Tracks {
    /// The name of the one track that untimed samples share.
    title: String,
    weight_type: WeightType,
    processes: HashMap<i64, ProcessHandle>,
    /// Each with the weight it has been given.
    threads: HashMap<i64, (ThreadHandle, u64)>,
}

impl Tracks {
    fn charge(&mut self, labels: &Labels<'_>, weight: u64, firefox: &mut Firefox) -> ThreadHandle {
        let start = Timestamp::from_nanos_since_reference(0);
        let [process_name, thread_name] = [labels.process, labels.thread].map(|name| {
            if name.is_empty() {
                self.title.as_str()
            } else {
                name
            }
        });
        let (thread, total) = self.threads.entry(labels.thread_index).or_insert_with(|| {
            let process = self.processes.entry(labels.process_index);
            let process =
                *process.or_insert_with(|| firefox.add_process(process_name, labels.pid, start));
            let thread = firefox.add_thread(process, labels.tid, start, labels.tid == labels.pid);
            firefox.set_thread_name(thread, thread_name);
            firefox.set_thread_samples_weight_type(thread, self.weight_type.clone());
            firefox.set_thread_show_markers_in_timeline(thread, true);
            (thread, 0)
        });
        *total = total.saturating_add(weight);
        *thread
    }

    fn show_heaviest(self, firefox: &mut Firefox) {
        let mut threads: Vec<_> = self.threads.into_values().collect();
        threads.sort_by_key(|&(thread, weight)| (std::cmp::Reverse(weight), thread));
        threads
            .iter()
            .take(VISIBLE_TRACKS)
            .for_each(|&(thread, _)| firefox.add_initial_visible_thread(thread));
        threads
            .iter()
            .take(1)
            .for_each(|&(thread, _)| firefox.add_initial_selected_thread(thread));
    }
}

fn add_marker(firefox: &mut Firefox, thread: ThreadHandle, labels: &Labels<'_>, time_ns: u64) {
    let at = Timestamp::from_nanos_since_reference;
    let timing = match (
        time_ns.saturating_sub(labels.ready_ns),
        time_ns.saturating_add(labels.run_ns),
    ) {
        (start, end) if start == end => MarkerTiming::Instant(at(start)),
        (start, end) => MarkerTiming::Interval(at(start), at(end)),
    };
    let waker = firefox.intern_string(labels.waker.unwrap_or("unknown"));
    let function = firefox.intern_string(labels.waker_function.unwrap_or("unknown"));
    firefox.add_marker(thread, timing, marker::Wakeup { waker, function });
}

pub(crate) fn write(view: &View, out: &mut dyn Write) -> Result<()> {
    let profile = &view.profile;
    let name = view.sample_type();
    let unit = view.sample_unit();
    let value = |sample: &Sample<'_>| view.format.divided(view.weight(sample).value());
    let mut weights = Weights::new(profile.samples.iter().map(|sample| value(&sample)), unit);
    let title = match weights.kind {
        WeightType::Samples if weights.divisor > 1 || unit != "count" => {
            format!("{name} (1 sample = {} {unit})", weights.divisor)
        }
        _ => name.clone(),
    };
    let start =
        ReferenceTimestamp::from_millis_since_unix_epoch((profile.time_ns / 1_000_000) as f64);
    let mut firefox = Firefox::new(
        &format!("wakegraph: {title}"),
        start,
        SamplingInterval::from_nanos(INTERVAL_NS),
    );
    firefox.set_symbolicated(true);
    let frames = Frames::new(profile, &mut firefox);
    let no_stack = frame_info(
        Frame::Label(firefox.intern_string("(no stack)")),
        CategoryHandle::OTHER,
    );
    let weight_type = weights.kind.clone();
    let mut tracks = Tracks {
        title,
        weight_type,
        processes: HashMap::default(),
        threads: HashMap::default(),
    };

    let has_wakeups = profile.is_trace && name != "samples";
    for (row, sample) in profile.samples.iter().enumerate() {
        let labels = Labels::read(profile, sample.labels);
        let value = value(&sample);
        let thread = tracks.charge(&labels, value.unsigned_abs(), &mut firefox);
        // The viewer drops a sample without a stack from its totals.
        let stack = frames
            .of(sample.stack)
            .chain(sample.stack.is_empty().then(|| no_stack.clone()));
        let stack = firefox.intern_stack_frames(thread, stack);
        let time = Timestamp::from_nanos_since_reference(
            labels.time_ns.unwrap_or(row as u64 * INTERVAL_NS),
        );
        weights
            .split(value)
            .for_each(|weight| firefox.add_sample(thread, time, stack, CpuDelta::ZERO, weight));
        if let Some(time_ns) = labels.time_ns.filter(|_| has_wakeups) {
            add_marker(&mut firefox, thread, &labels, time_ns);
        }
    }
    if tracks.threads.is_empty() {
        // The viewer refuses a profile without threads.
        tracks.charge(&Labels::default(), 0, &mut firefox);
    }
    tracks.show_heaviest(&mut firefox);
    Ok(serde_json::to_writer(out, &firefox).map_err(io::Error::from)?)
}
