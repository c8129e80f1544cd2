//! The file as a whole: what it says of itself, and which samples go on which track.

use std::cmp::Reverse;
use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::frames::{CATEGORIES, ExportedFrames};
use super::stacks::LazyList;
use super::track::{TimedSample, Track, WAKEUP_MARKER};
use super::weights::{WeightSplitter, WeightType};
use crate::Result;
use crate::profile::{FOLDED_JOINT, View};
use crate::render::renderer::Renderer;
use crate::wakeups::Timeline;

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

#[derive(Serialize)]
struct FirefoxFile<Threads> {
    #[serde(flatten)]
    description: Value,
    threads: Threads,
}

/// The viewer tells threads and processes apart by their ids, so a reused one gets a suffix.
#[derive(Default)]
struct UniqueIds {
    by_lifetime: HashMap<usize, String>,
    uses: HashMap<u32, usize>,
}

impl UniqueIds {
    fn of(&mut self, id: u32, lifetime: usize) -> String {
        let new = || {
            let earlier = *self
                .uses
                .entry(id)
                .and_modify(|uses| *uses += 1)
                .or_default();
            if earlier == 0 {
                id.to_string()
            } else {
                format!("{id}.{earlier}")
            }
        };
        self.by_lifetime.entry(lifetime).or_insert_with(new).clone()
    }
}

/// In the order of their processes. There is at least one, as the viewer refuses a file with none.
fn tracks<'a>(view: &'a View, timeline: Option<&'a Timeline>, title: &'a str) -> Vec<Track<'a>> {
    let mut pids = UniqueIds::default();
    let mut tids = UniqueIds::default();
    let mut tracks = HashMap::default();
    for (row, sample) in (0..).zip(view.profile().samples()) {
        let moment = timeline
            .map(|timeline| timeline.moment(&sample))
            .unwrap_or_default();
        let new = || {
            Track::new(
                &moment,
                [
                    pids.of(moment.pid, moment.process_index),
                    tids.of(moment.tid, moment.thread_index),
                ],
                title,
            )
        };
        let value = view.format().divided(view.amount(&sample).value());
        let time_ns = moment.time_ns.unwrap_or(row * INTERVAL_NS);
        let track = tracks.entry(moment.thread_index).or_insert_with(new);
        track.samples.push(TimedSample {
            sample,
            time_ns,
            value,
        });
    }
    let mut tracks: Vec<_> = tracks.into_values().collect();
    if tracks.is_empty() {
        tracks.push(Track::new(
            &Default::default(),
            ["0", "0"].map(str::to_owned),
            title,
        ));
    }
    tracks.sort_by(|a, b| a.order().cmp(&b.order()));
    tracks
        .iter_mut()
        .for_each(|track| track.samples.sort_by_key(|sample| sample.time_ns));
    tracks
}

fn marker_schema() -> Value {
    let field = |key, label| json!({ "key": key, "label": label, "format": "unique-string", "searchable": true });
    json!({
        "name": WAKEUP_MARKER,
        "display": ["marker-chart", "marker-table", "timeline-overview"],
        "chartLabel": "{marker.data.waker}",
        "tooltipLabel": "Woken by {marker.data.waker}",
        "tableLabel": "Woken by {marker.data.waker}",
        "description": "From the moment the thread was woken until it left the CPU.",
        "fields": [field("waker", "Waker"), field("function", "Waking function")],
    })
}

fn meta(view: &View, title: &str, tracks: &[Track<'_>], has_markers: bool) -> Value {
    let mut heaviest: Vec<_> = (0..tracks.len()).collect();
    heaviest.sort_by_cached_key(|&track| Reverse(tracks[track].weight()));
    heaviest.truncate(VISIBLE_TRACKS);
    // The viewer has no place for warnings but the profile's name, which it shows at the top.
    let caveats: String = view
        .profile()
        .caveats()
        .map(|caveat| format!(". {}", caveat.trim_end_matches('.')))
        .collect();
    json!({
        "categories": CATEGORIES.map(|(name, color)| json!({ "name": name, "color": color, "subcategories": ["Other"] })),
        "debug": false,
        "extensions": { "length": 0, "baseURL": [], "id": [], "name": [] },
        "interval": INTERVAL_NS as f64 / 1e6,
        "preprocessedProfileVersion": 55,
        "processType": 0,
        "product": format!("wakegraph: {title}{caveats}"),
        "sampleUnits": { "time": "ms", "eventDelay": "ms", "threadCPUDelta": "µs" },
        "startTime": (view.profile().time_ns() / 1_000_000) as f64,
        "symbolicated": true,
        "pausedRanges": [],
        "version": 24,
        "usesOnlyOneStackType": true,
        "sourceCodeIsNotOnSearchfox": true,
        "markerSchema": Vec::from_iter(has_markers.then(marker_schema)),
        "initialVisibleThreads": heaviest,
        "initialSelectedThreads": heaviest[..1],
    })
}

fn write(view: &View, timeline: Option<&Timeline>, out: &mut dyn Write) -> Result<()> {
    let unit = view.sample_type().unit;
    let values = view
        .profile()
        .samples()
        .map(|sample| view.format().divided(view.amount(&sample).value()));
    let mut weights = WeightSplitter::new(values, unit);
    let title = match weights.kind {
        WeightType::Samples if weights.divisor > 1 || unit != "count" => {
            format!("{} (1 sample = {} {unit})", view.measure(), weights.divisor)
        }
        _ => view.measure(),
    };
    let frames = ExportedFrames::new(view.profile());
    let tracks = tracks(view, timeline, &title);
    let wakeups = timeline.filter(|timeline| timeline.has_wakeups());
    let file = FirefoxFile {
        description: json!({
            "meta": meta(view, &title, &tracks, wakeups.is_some()),
            "libs": frames.libraries,
            "pages": [],
            "profilerOverhead": [],
            "counters": [],
        }),
        threads: LazyList::new(
            tracks
                .iter()
                .map(|track| track.tables(&frames, &mut weights, wakeups)),
        ),
    };
    Ok(serde_json::to_writer(out, &file).map_err(io::Error::from)?)
}
