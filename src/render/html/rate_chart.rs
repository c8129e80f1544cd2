//! The chart of wakeups per second over time, stacked by thread.

use std::cmp::Reverse;
use std::fmt::Write;

use askama::Template;
use indexmap::IndexMap;
use serde::Serialize;

use super::names::{full_name, process_name};
use crate::render::svg::{Px, XmlText};
use crate::util::text::grouped;
use crate::wakeups::{Summary, ThreadSummary};

const TOP_PX: f64 = 16.0;
const PLOT_PX: f64 = 170.0;
/// Bins are merged down to this many: narrower ones show a timer's beat against the bins, not its
/// rate.
const MAX_BINS: usize = 60;
/// A timer is drawn level over bins in which it has at least this share of its ticks.
const LEVEL_SHARE: f64 = 0.9;
const THREAD_COLOURS: [&str; 7] = [
    "#e8622c", "#3b82e0", "#eab422", "#9a67e6", "#22a884", "#e066a6", "#56bfe0",
];
const OTHERS_COLOUR: &str = "#9aa3b0";

#[derive(Template)]
#[template(path = "html/timeline.svg")]
pub(super) struct RateChart {
    seconds: f64,
    pub data: TimelineData,
    /// The window's length in bins, of which the last may be a part.
    bins_wide: f64,
    pub series: Vec<Series>,
    rate_ticks: Vec<(Px, String)>,
    /// (percentage of the width, label)
    time_ticks: Vec<(Px, String)>,
}

/// So many threads can be told apart in a span of the chart.
const MAX_LISTED_THREADS: usize = 200;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TimelineData {
    start_seconds: f64,
    bin_seconds: f64,
    /// For each series.
    rates: Vec<Vec<f32>>,
    /// A name, a thread's id unless it stands for several, and the wakeups in each bin.
    threads: Vec<(String, Option<u32>, Vec<u64>)>,
}

pub(super) struct Series {
    name: XmlText,
    colour: &'static str,
    pub rates: Vec<f64>,
    outline: String,
}

/// The window's bins. A remainder of under half a bin joins the one before it, because a few
/// wakeups in a sliver of time would make a spike that dwarfs the rest.
struct Bins {
    merged: usize,
    count: usize,
    bin_s: f64,
    start_s: f64,
    seconds: f64,
}

impl Bins {
    fn new(summary: &Summary) -> Option<Self> {
        let recorded = summary
            .threads
            .iter()
            .map(|thread| thread.timeline.len())
            .max()?;
        let merged = recorded
            .max((summary.duration_s / summary.bin_s) as usize)
            .div_ceil(MAX_BINS);
        let bin_s = summary.bin_s * merged as f64;
        let count = ((summary.duration_s / bin_s).round() as usize).clamp(1, MAX_BINS);
        (recorded > 0 && bin_s > 0.0 && summary.duration_s > 0.0).then_some(Self {
            merged,
            count,
            bin_s,
            start_s: summary.start_s,
            seconds: summary.duration_s,
        })
    }

    fn counts<'a>(&self, threads: impl IntoIterator<Item = &'a ThreadSummary>) -> Vec<u64> {
        let mut counts = vec![0; self.count];
        for (recorded, &wakeups) in threads
            .into_iter()
            .flat_map(|thread| thread.timeline.iter().enumerate())
        {
            counts[(recorded / self.merged).min(self.count - 1)] += wakeups;
        }
        counts
    }

    fn length_s(&self, bin: usize) -> f64 {
        if bin + 1 == self.count {
            self.seconds - bin as f64 * self.bin_s
        } else {
            self.bin_s
        }
    }

    /// A timer falls into one bin once more than into the next. Bins that differ by no more than that
    /// share their mean.
    fn rates_of(&self, thread: &ThreadSummary) -> Vec<f64> {
        let counts = self.counts([thread]).into_iter().enumerate();
        let bins: Vec<_> = counts
            .map(|(bin, count)| (count as f64, self.length_s(bin)))
            .collect();
        let keeps_time = |&(count, length_s): &(f64, f64)| {
            thread
                .period_ms
                .is_some_and(|ms| (count - length_s * 1e3 / ms).abs() <= 1.0)
        };
        let level = |run: &[(f64, f64)]| {
            let (count, length_s) = run
                .iter()
                .fold((0.0, 0.0), |sum, bin| (sum.0 + bin.0, sum.1 + bin.1));
            // Empty bins are like those of a slow timer, but a timer that has stopped is not level.
            let is_level = thread
                .period_ms
                .is_some_and(|ms| count + 1.0 >= LEVEL_SHARE * length_s * 1e3 / ms);
            Vec::from_iter(run.iter().map(|bin| {
                if is_level {
                    count / length_s
                } else {
                    bin.0 / bin.1
                }
            }))
        };
        bins.chunk_by(|a, b| keeps_time(a) && keeps_time(b))
            .flat_map(level)
            .collect()
    }

    fn rates(&self, threads: &[&ThreadSummary]) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for thread in threads {
            sums.iter_mut()
                .zip(self.rates_of(thread))
                .for_each(|(sum, rate)| *sum += rate);
        }
        sums
    }

    fn data(&self, series: &[Series], threads: &[ThreadSummary]) -> TimelineData {
        let (listed, others) = threads.split_at(threads.len().min(MAX_LISTED_THREADS));
        let listed = listed.chunks(1).map(|one| {
            (
                XmlText::capped(&full_name(&one[0]), 80).to_string(),
                Some(one[0].tid),
                self.counts(one),
            )
        });
        let others = (!others.is_empty()).then(|| {
            (
                format!("{} more threads", others.len()),
                None,
                self.counts(others),
            )
        });
        TimelineData {
            start_seconds: self.start_s,
            bin_seconds: self.bin_s,
            rates: series
                .iter()
                .map(|one| one.rates.iter().map(|&rate| rate as f32).collect())
                .collect(),
            threads: listed.chain(others).collect(),
        }
    }
}

/// The threads by name, or by process if the names that get a colour would have under half of the
/// wakeups. Those with the most come first.
fn groups(summary: &Summary) -> Vec<(String, Vec<&ThreadSummary>)> {
    let wakeups = |threads: &[&ThreadSummary]| {
        threads
            .iter()
            .map(|thread| thread.idle_wakeups)
            .sum::<u64>()
    };
    let by = |name: fn(&ThreadSummary) -> String| {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for thread in &summary.threads {
            groups.entry(name(thread)).or_default().push(thread);
        }
        groups.sort_by_cached_key(|_, threads| Reverse(wakeups(threads)));
        Vec::from_iter(groups)
    };
    let by_name = by(full_name);
    let coloured: u64 = by_name
        .iter()
        .take(THREAD_COLOURS.len())
        .map(|(_, threads)| wakeups(threads))
        .sum();
    if coloured * 2 >= summary.idle_wakeups {
        return by_name;
    }
    by(|thread| process_name(thread).unwrap_or_else(|| full_name(thread)))
}

/// 1, 2 or 5 times a power of ten, such that `range` has at most `steps` of them.
fn tick_step(range: f64, steps: f64) -> f64 {
    let power = 10f64.powf((range / steps).log10().floor());
    [1.0, 2.0, 5.0]
        .map(|digit| digit * power)
        .into_iter()
        .find(|step| step * steps >= range)
        .unwrap_or(10.0 * power)
}

fn tick_label(value: f64, step: f64, unit: &str) -> String {
    match -step.log10().floor() {
        ..=0.0 => format!("{}{unit}", grouped(value.round() as u64)),
        decimals => format!("{value:.*}{unit}", decimals as usize),
    }
}

/// Gives each series its shape, on top of those before it.
fn stack(series: &mut [Series], bins: &Bins, top_rate: f64) {
    let y = |rate: f64| Px(PLOT_PX * (1.0 - rate / top_rate));
    let mut floor = vec![0.0; bins.count];
    for series in series {
        for (bin, (floor, &rate)) in floor
            .iter_mut()
            .zip(&series.rates)
            .enumerate()
            .filter(|bin| *bin.1.1 > 0.0)
        {
            // The chart clips the last bin to the window.
            let width = if bin + 1 == bins.count { 2 } else { 1 };
            let _ = write!(
                series.outline,
                "M{bin} {}h{width}V{}H{bin}z",
                y(*floor),
                y(*floor + rate)
            );
            *floor += rate;
        }
    }
}

impl RateChart {
    /// `None` if the window has no length or no wakeups.
    pub fn new(summary: &Summary) -> Option<Self> {
        let bins = Bins::new(summary)?;
        let new_series = |name: &str, colour, threads: &[_]| Series {
            name: XmlText::capped(name, 80),
            colour,
            rates: bins.rates(threads),
            outline: String::new(),
        };
        let groups = groups(summary);
        let named = groups.iter().zip(THREAD_COLOURS);
        let mut series: Vec<_> = named
            .map(|((name, threads), colour)| new_series(name, colour, threads))
            .collect();
        let others: Vec<_> = groups
            .iter()
            .skip(series.len())
            .flat_map(|(_, threads)| threads.clone())
            .collect();
        if !others.is_empty() {
            series.push(new_series(
                &format!("{} more threads", grouped(others.len() as u64)),
                OTHERS_COLOUR,
                &others,
            ));
        }

        let peak = (0..bins.count)
            .map(|bin| series.iter().map(|one| one.rates[bin]).sum())
            .reduce(f64::max)
            .filter(|&peak| peak > 0.0)?;
        let rate_step = tick_step(peak, 5.0);
        let time_step = tick_step(bins.seconds, 8.0);
        let top_rate = (peak / rate_step).ceil() * rate_step;
        stack(&mut series, &bins, top_rate);
        let rates = (1..=5)
            .map(|tick| f64::from(tick) * rate_step)
            .filter(|&rate| rate <= top_rate);
        // A window that starts a sliver after a tick still gets that tick.
        let first_tick = (bins.start_s / time_step - 0.01).ceil().max(0.0);
        let times = (0..8)
            .map(|tick| (first_tick + f64::from(tick)) * time_step)
            .filter(|&time| time - bins.start_s < bins.seconds * 0.96);
        Some(Self {
            seconds: bins.seconds,
            data: bins.data(&series, &summary.threads),
            bins_wide: bins.seconds / bins.bin_s,
            series,
            rate_ticks: rates
                .map(|rate| {
                    (
                        Px(TOP_PX + PLOT_PX * (1.0 - rate / top_rate)),
                        tick_label(rate, rate_step, "/s"),
                    )
                })
                .collect(),
            time_ticks: times
                .map(|at| {
                    (
                        Px((at - bins.start_s).max(0.0) / bins.seconds * 100.0),
                        tick_label(at, time_step, " s"),
                    )
                })
                .collect(),
        })
    }
}
