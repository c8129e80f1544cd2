//! Judges a trace against each limit.

use crate::order::{SharedSort, sum_sides};
use crate::text::{duration_in_prose, grouped};
use crate::wakeups::{Footprint, LongWait, ThreadFootprint};
use crate::{Error, Result};

const NAMED_CULPRITS: usize = 5;

/// The outcome of one limit.
pub(super) struct Verdict {
    pub passes: bool,
    pub text: String,
    /// If it fails, those most responsible: a figure, and what it is of.
    pub culprits: Vec<(String, String)>,
    /// How many lost events could make it the opposite; 0 if none could.
    doubting_events: u64,
}

impl Verdict {
    /// `culprits` have their weights first.
    fn new(
        passes: bool,
        text: String,
        mut culprits: Vec<(f64, String, String)>,
        doubting_events: u64,
    ) -> Self {
        culprits.retain(|&(weight, ..)| weight > 0.0 && !passes);
        culprits.order_by(|a, b| b.0.total_cmp(&a.0));
        let named = culprits.into_iter().take(NAMED_CULPRITS);
        Self {
            passes,
            text,
            culprits: named.map(|(_, figure, name)| (figure, name)).collect(),
            doubting_events,
        }
    }
}

/// A limit that certainly fails settles it.
pub(super) fn require_certainty(verdicts: &[Verdict]) -> Result<()> {
    let fails = verdicts
        .iter()
        .any(|verdict| !verdict.passes && verdict.doubting_events == 0);
    match verdicts
        .iter()
        .find(|verdict| verdict.doubting_events > 0 && !fails)
    {
        Some(verdict) => Err(Error::Invalid(format!(
            "{} events were lost, which could change the verdict ({}); record again",
            grouped(verdict.doubting_events),
            verdict.text
        ))),
        None => Ok(()),
    }
}

pub(super) struct Judge<'a> {
    now: &'a Footprint,
    idle_only: bool,
}

fn label(thread: &ThreadFootprint) -> String {
    format!(
        "{} ({})",
        thread.name.as_deref().unwrap_or("unnamed thread"),
        thread.process
    )
}

impl<'a> Judge<'a> {
    pub fn new(now: &'a Footprint, idle_only: bool) -> Result<Self> {
        if let Some(name) = now.unmatched_processes.first() {
            return Err(Error::Invalid(format!(
                "only the base has a process {name}, so it may not have run at all"
            )));
        } else if now.duration_s == 0.0 {
            return Err(Error::Invalid(
                "the window has no length, so there is nothing to judge".to_owned(),
            ));
        }
        Ok(Self { now, idle_only })
    }

    fn rate_of(&self, thread: &ThreadFootprint, trace: &Footprint) -> f64 {
        per_second(self.wakeups(thread) as f64, trace)
    }

    fn wakeups(&self, thread: &ThreadFootprint) -> u64 {
        thread.idle_wakeups
            + if self.idle_only {
                0
            } else {
                thread.displacing_wakeups
            }
    }

    /// The rate that was seen, and what it would be if each lost event were one more wakeup.
    fn rates(&self, trace: &Footprint) -> (f64, f64) {
        let seen = trace
            .threads
            .iter()
            .map(|thread| self.wakeups(thread))
            .sum::<u64>() as f64;
        (
            per_second(seen, trace),
            per_second(seen + unseen(trace) as f64, trace),
        )
    }

    pub fn rate(&self, most: f64) -> Verdict {
        let (rate, at_most) = self.rates(self.now);
        let culprit = |thread| {
            let rate = self.rate_of(thread, self.now);
            (
                rate,
                format!("{rate:.1}/s"),
                format!("{}, tid {}", label(thread), thread.tid),
            )
        };
        Verdict::new(
            rate <= most,
            format!("{rate:.1} wakeups per second; the limit is {most}"),
            self.now.threads.iter().map(culprit).collect(),
            if rate <= most && at_most > most {
                unseen(self.now)
            } else {
                0
            },
        )
    }

    /// Threads are matched by process and name, as ids differ from run to run.
    pub fn increase(&self, base: &Footprint, most_percent: f64) -> Verdict {
        let by_name = sum_sides([base, self.now].map(|trace| {
            let threads = trace.threads.iter();
            threads.map(move |thread| (label(thread), self.rate_of(thread, trace)))
        }));
        let culprit = |(name, [before, now]): (String, [f64; 2])| {
            (
                now - before,
                format!("{:+.1}/s", now - before),
                format!("{name}: {before:.1} → {now:.1}"),
            )
        };

        let (rate, at_most) = self.rates(self.now);
        let (base_rate, base_at_most) = self.rates(base);
        let is_within =
            |rate: f64, base_rate: f64| rate <= base_rate * (1.0 + most_percent / 100.0);
        let passes = is_within(rate, base_rate);
        let change = if base_rate > 0.0 {
            format!(" ({:+.1}%)", 100.0 * (rate / base_rate - 1.0))
        } else {
            String::new()
        };
        Verdict::new(
            passes,
            format!(
                "{base_rate:.1} → {rate:.1} wakeups per second{change}; the limit is \
                 +{most_percent}%"
            ),
            by_name.into_iter().map(culprit).collect(),
            match passes {
                true if !is_within(at_most, base_rate) => unseen(self.now),
                false if is_within(rate, base_at_most) => unseen(base),
                _ => 0,
            },
        )
    }

    pub fn cpu(&self, most: f64) -> Verdict {
        let threads = self.now.threads.iter();
        let all = per_second(
            threads.clone().fold(0.0, |sum, thread| sum + thread.cpu_ms),
            self.now,
        );
        let culprit = |thread: &ThreadFootprint| {
            let cost = per_second(thread.cpu_ms, self.now);
            (
                cost,
                format!("{cost:.1} ms/s"),
                format!("{}, tid {}", label(thread), thread.tid),
            )
        };
        self.on_time(
            all <= most,
            format!("{all:.1} ms of CPU a second; the limit is {most}"),
            threads.map(culprit).collect(),
        )
    }

    pub fn wait(&self, longest: &[LongWait], most_ms: f64) -> Verdict {
        let longest_ms = longest.first().map_or(0.0, |wait| wait.duration_ms);
        let culprit = |wait: &LongWait| {
            (
                wait.duration_ms - most_ms,
                duration_in_prose(wait.duration_ms * 1e6),
                wait.description(),
            )
        };
        let text = format!("the longest wait is {longest_ms:.1} ms; the limit is {most_ms}");
        self.on_time(
            longest_ms <= most_ms,
            text,
            longest.iter().map(culprit).collect(),
        )
    }

    /// One lost event can hide a run or a wait of any length.
    fn on_time(&self, passes: bool, text: String, culprits: Vec<(f64, String, String)>) -> Verdict {
        Verdict::new(
            passes,
            text,
            culprits,
            if passes { self.now.lost_events } else { 0 },
        )
    }
}

/// The most wakeups that may be missing.
fn unseen(trace: &Footprint) -> u64 {
    trace.lost_events.saturating_add(trace.missing_switches)
}

fn per_second(amount: f64, trace: &Footprint) -> f64 {
    if trace.duration_s > 0.0 {
        amount / trace.duration_s
    } else {
        0.0
    }
}
