//! Lays samples out on the Firefox Profiler's tracks.

use std::io::{self, Write};

use foldhash::HashMap;
use fxprof_processed_profile::{
    CategoryHandle, CpuDelta, Frame, MarkerTiming, ProcessHandle, Profile as Export,
    ReferenceTimestamp, SamplingInterval, ThreadHandle, Timestamp, WeightType,
};

use super::frames::{ExportedFrames, frame_info};
use super::marker::WakeupMarker;
use super::weights::WeightSplitter;
use crate::Result;
use crate::profile::{FOLDED_JOINT, Sample, View};
use crate::render::renderer::Renderer;
use crate::wakeups::{Moment, Timeline};

/// The viewer hides tracks that it takes for idle, which is all of them here, unless it is told
/// which to show.
const VISIBLE_TRACKS: usize = 15;
/// Samples without a time are laid end to end, this far apart.
const INTERVAL_NS: u64 = 1_000_000;

/// A profile for the Firefox Profiler. A [`Timeline`] gives each thread a timed track, and a
/// [`View`] one track without times.
#[derive(Clone, Copy, Debug, Default)]
pub struct Firefox;

impl Renderer for Firefox {
    fn render(&self, view: &View, out: &mut dyn Write) -> Result<()> {
        write(&view.flattened(FOLDED_JOINT), None, out)
    }
}

impl Renderer<Timeline> for Firefox {
    fn render(&self, timeline: &Timeline, out: &mut dyn Write) -> Result<()> {
        write(timeline.view(), Some(timeline), out)
    }
}

struct Tracks {
    /// The name of the one track that untimed samples share.
    title: String,
    weight_type: WeightType,
    processes: HashMap<usize, ProcessHandle>,
    /// Each with the weight it has been given.
    threads: HashMap<usize, (ThreadHandle, u64)>,
}

impl Tracks {
    fn charge(&mut self, moment: &Moment<'_>, weight: u64, firefox: &mut Export) -> ThreadHandle {
        let start = Timestamp::from_nanos_since_reference(0);
        let [process_name, thread_name] = [moment.process, moment.thread].map(|name| {
            if name.is_empty() {
                self.title.as_str()
            } else {
                name
            }
        });
        let (thread, total) = self.threads.entry(moment.thread_index).or_insert_with(|| {
            let process = self.processes.entry(moment.process_index);
            let process =
                *process.or_insert_with(|| firefox.add_process(process_name, moment.pid, start));
            let thread = firefox.add_thread(process, moment.tid, start, moment.tid == moment.pid);
            firefox.set_thread_name(thread, thread_name);
            firefox.set_thread_samples_weight_type(thread, self.weight_type.clone());
            firefox.set_thread_show_markers_in_timeline(thread, true);
            (thread, 0)
        });
        *total = total.saturating_add(weight);
        *thread
    }

    fn show_heaviest(self, firefox: &mut Export) {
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

fn add_marker(firefox: &mut Export, thread: ThreadHandle, moment: &Moment<'_>, time_ns: u64) {
    let at = Timestamp::from_nanos_since_reference;
    let start_ns = time_ns.saturating_sub(moment.ready_ns);
    let end_ns = time_ns.saturating_add(moment.run_ns);
    let timing = match start_ns == end_ns {
        true => MarkerTiming::Instant(at(start_ns)),
        false => MarkerTiming::Interval(at(start_ns), at(end_ns)),
    };
    let waker = firefox.intern_string(moment.waker.unwrap_or("unknown"));
    let function = firefox.intern_string(moment.waker_function.unwrap_or("unknown"));
    firefox.add_marker(thread, timing, WakeupMarker { waker, function });
}

fn write(view: &View, timeline: Option<&Timeline>, out: &mut dyn Write) -> Result<()> {
    let profile = view.profile();
    let unit = view.sample_type().unit;
    let value = |sample: &Sample<'_>| view.format().divided(view.amount(sample).value());
    let mut weights = WeightSplitter::new(profile.samples().map(|sample| value(&sample)), unit);
    let title = match weights.kind {
        WeightType::Samples if weights.divisor > 1 || unit != "count" => {
            format!("{} (1 sample = {} {unit})", view.measure(), weights.divisor)
        }
        _ => view.measure(),
    };

    let start =
        ReferenceTimestamp::from_millis_since_unix_epoch((profile.time_ns() / 1_000_000) as f64);
    let mut firefox = Export::new("", start, SamplingInterval::from_nanos(INTERVAL_NS));
    firefox.set_symbolicated(true);
    let frames = ExportedFrames::new(profile, &mut firefox);
    let no_stack = frame_info(
        Frame::Label(firefox.intern_string("(no stack)")),
        CategoryHandle::OTHER,
    );
    let mut tracks = Tracks {
        title: title.clone(),
        weight_type: weights.kind.clone(),
        processes: HashMap::default(),
        threads: HashMap::default(),
    };

    let has_wakeups = timeline.is_some_and(Timeline::has_wakeups);
    for (row, sample) in (0..).zip(profile.samples()) {
        let moment = timeline
            .map(|timeline| timeline.moment(&sample))
            .unwrap_or_default();
        let value = value(&sample);
        let thread = tracks.charge(&moment, value.unsigned_abs(), &mut firefox);
        // The viewer drops a sample without a stack from its totals.
        let stack = frames
            .of(sample.stack)
            .chain(sample.stack.is_empty().then(|| no_stack.clone()));
        let stack = firefox.intern_stack_frames(thread, stack);
        let time =
            Timestamp::from_nanos_since_reference(moment.time_ns.unwrap_or(row * INTERVAL_NS));
        weights
            .split(value)
            .for_each(|weight| firefox.add_sample(thread, time, stack, CpuDelta::ZERO, weight));
        if let Some(time_ns) = moment.time_ns.filter(|_| has_wakeups) {
            add_marker(&mut firefox, thread, &moment, time_ns);
        }
    }
    if tracks.threads.is_empty() {
        // The viewer refuses a profile without threads.
        tracks.charge(&Moment::default(), 0, &mut firefox);
    }
    tracks.show_heaviest(&mut firefox);
    // The viewer has no place for warnings but the profile's name, which it shows at the top.
    let caveats: String = profile
        .caveats()
        .map(|caveat| format!(". {}", caveat.trim_end_matches('.')))
        .collect();
    firefox.set_product(&format!("wakegraph: {title}{caveats}"));
    Ok(serde_json::to_writer(out, &firefox).map_err(io::Error::from)?)
}
