//! Why the CPUs left idle, and how they spent their time there.

pub(crate) mod sums;

use std::cmp::Reverse;

use serde::Serialize;

use super::changes::by_largest_change;
use super::findings::story::{Plot, Story};
use super::scope::Scope;
use super::summary::FindingTrigger;
use super::summary::{Finding, FindingKind};
use crate::trace::{ExitKind, ProcessRole};
use crate::util::grouping::fold_by_key;
use crate::util::text::{duration_in_prose, file_name};
use sums::{ExitCounts, ExitKey, SPAN_STARTS_NS};

/// The classes of idle spans from this one on are long enough for any idle state.
const FIRST_LONG_CLASS: usize = 3;
/// A cause that reaches no thread is a finding from this rate, and this share of the wakeups.
const MIN_RATE_OF_FINDING: f64 = 5.0;
const MIN_PART_OF_FINDING: u64 = 5;
const MAX_FINDINGS: usize = 2;
/// These only wake a thread on another CPU, which then has a finding of its own.
const WAKING_TIMERS: [&str; 3] = ["hrtimer_wakeup", "process_timeout", "timerfd_tmrproc"];

/// Why the CPUs left idle. It serializes to the JSON of the `exits` report.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct IdleExits {
    /// The length of the analysed window.
    pub duration_s: f64,
    /// How often a CPU left idle. With a filter, only the exits for the chosen threads count.
    pub idle_exits: u64,
    /// Each exit has exactly one. The commonest first.
    pub causes: Vec<ExitCause>,
    /// By CPU and then by state. No filter but the window applies.
    pub states: Vec<StateResidency>,
    /// The idle spans that the exits ended, the shortest first.
    pub spans: Vec<SpanClass>,
    /// The change from a base, if one was given, the largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<ExitChange>>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
}

/// One cause of idle exits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExitCause {
    /// What it is.
    pub kind: ExitKind,
    /// That of the thread, function, softirq, device or driver.
    pub name: String,
    /// How many exits it caused.
    pub exits: u64,
    /// Those per second.
    pub rate: Option<f64>,
    /// Those that ended an idle span of 10 ms or more.
    pub long_exits: u64,
}

/// One CPU's time in one idle state.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StateResidency {
    /// The CPU.
    pub cpu: u16,
    /// The state's index, 0 being the shallowest.
    pub index: u32,
    /// How often the CPU entered it.
    pub entries: u64,
    /// How long it stayed there in all.
    pub residency_s: f64,
}

/// The idle spans of about one length.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SpanClass {
    /// They are at least this long.
    pub from_ms: f64,
    /// They are shorter than this.
    pub to_ms: Option<f64>,
    /// How many there are.
    pub spans: u64,
    /// How long they are together.
    pub idle_s: f64,
}

impl SpanClass {
    /// Such as `1 ms to 10 ms`.
    pub fn label(&self) -> String {
        let text = |ms: f64| duration_in_prose(ms * 1e6);
        match self.to_ms {
            Some(to_ms) if self.from_ms == 0.0 => format!("under {}", text(to_ms)),
            Some(to_ms) => format!("{} to {}", text(self.from_ms), text(to_ms)),
            None => format!("{} or more", text(self.from_ms)),
        }
    }
}

/// The exits per second of one cause, before and after.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExitChange {
    /// What it is.
    pub kind: ExitKind,
    /// The cause's name.
    pub name: String,
    /// In the base.
    pub base_rate: f64,
    /// Now.
    pub rate: f64,
    /// `rate - base_rate`.
    pub change: f64,
}

/// All but the warnings.
pub(crate) fn idle_exits(scope: &Scope, base: Option<&Scope>) -> IdleExits {
    let causes = causes(scope);
    IdleExits {
        duration_s: scope.duration_s(),
        idle_exits: causes.iter().map(|cause| cause.exits).sum(),
        changes: base.map(|base| changes(&self::causes(base), &causes)),
        causes,
        states: states(scope),
        spans: (0..SPAN_STARTS_NS.len())
            .map(|class| span_class(scope, class))
            .collect(),
        warnings: Vec::new(),
    }
}

/// The count and the causes of all exits, whatever is selected.
#[cfg(all(feature = "cli", target_os = "linux"))]
pub(crate) fn idle_exits_of_machine(scope: &Scope) -> IdleExits {
    let causes = causes_of(scope, all(scope));
    IdleExits {
        duration_s: scope.duration_s(),
        idle_exits: causes.iter().map(|cause| cause.exits).sum(),
        causes,
        ..IdleExits::default()
    }
}

fn all(scope: &Scope) -> impl Iterator<Item = (&ExitKey, &ExitCounts)> {
    scope
        .sums
        .exits
        .traces
        .iter()
        .flat_map(|trace| &trace.causes)
}

fn selected(scope: &Scope) -> impl Iterator<Item = (&ExitKey, &ExitCounts)> {
    all(scope).filter(|(key, _)| {
        !scope.selection.is_filtered || key.thread.is_some_and(|thread| scope.selection.has(thread))
    })
}

fn describe(scope: &Scope, key: &ExitKey) -> (ExitKind, String) {
    let handler = scope
        .stacks
        .all(key.code)
        .first()
        .map(|&frame| scope.stacks.code.location(frame));
    let name = match (handler, key.thread) {
        (Some(handler), _) => match (handler.mapping(), handler.lines().next()) {
            (Some(driver), _) => file_name(driver.path).to_owned(),
            (None, Some(line)) => line.function.to_owned(),
            (None, None) => handler.address_name(),
        },
        (None, Some(thread)) if scope.trace.role(thread) == ProcessRole::Recorder => {
            "the recorder".to_owned()
        }
        (None, Some(thread)) => scope.names.lasting_label(thread),
        (None, None) => "unknown".to_owned(),
    };
    let is_clock_of_windows = key.kind == ExitKind::Irq && name.eq_ignore_ascii_case("hal.dll");
    (
        if is_clock_of_windows {
            ExitKind::Tick
        } else {
            key.kind
        },
        name,
    )
}

fn causes(scope: &Scope) -> Vec<ExitCause> {
    causes_of(scope, selected(scope))
}

fn causes_of<'a>(
    scope: &Scope,
    exits: impl Iterator<Item = (&'a ExitKey, &'a ExitCounts)>,
) -> Vec<ExitCause> {
    let named = exits.map(|(key, counts)| (describe(scope, key), counts));
    let add = |(exits, long_exits): &mut (u64, u64), counts: &ExitCounts| {
        *exits += counts.exits;
        *long_exits += counts.spans[FIRST_LONG_CLASS..]
            .iter()
            .map(|(spans, _)| spans)
            .sum::<u64>();
    };
    let by_name = fold_by_key(named, add);
    let cause = |((kind, name), (exits, long_exits))| ExitCause {
        kind,
        name,
        exits,
        rate: scope.rate(exits),
        long_exits,
    };
    let mut causes: Vec<_> = by_name.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| Reverse(cause.exits));
    causes
}

fn states(scope: &Scope) -> Vec<StateResidency> {
    let traces = &scope.sums.exits.traces;
    let stays = traces.iter().flat_map(|trace| trace.states());
    let add = |(all_entries, residency_s): &mut (u64, f64), (entries, time_ns): (u64, u64)| {
        *all_entries += entries;
        *residency_s += time_ns as f64 / 1e9;
    };
    let by_state = fold_by_key(stays, add);
    let residency = |((cpu, index), (entries, residency_s))| StateResidency {
        cpu,
        index,
        entries,
        residency_s,
    };
    by_state.into_iter().map(residency).collect()
}

fn span_class(scope: &Scope, class: usize) -> SpanClass {
    let ms = |&ns: &u64| ns as f64 / 1e6;
    let all = || selected(scope).map(|(_, counts)| counts.spans[class]);
    SpanClass {
        from_ms: ms(&SPAN_STARTS_NS[class]),
        to_ms: SPAN_STARTS_NS.get(class + 1).map(ms),
        spans: all().map(|(spans, _)| spans).sum(),
        idle_s: all().map(|(_, time_ns)| u128::from(time_ns)).sum::<u128>() as f64 / 1e9,
    }
}

fn changes(before: &[ExitCause], now: &[ExitCause]) -> Vec<ExitChange> {
    let rates = [before, now].map(|causes| {
        causes
            .iter()
            .map(|cause| ((cause.kind, &cause.name), cause.rate.unwrap_or(0.0)))
    });
    let change = |((kind, name), [base_rate, rate]): ((_, &String), [f64; 2])| ExitChange {
        kind,
        name: name.clone(),
        base_rate,
        rate,
        change: rate - base_rate,
    };
    by_largest_change(rates).into_iter().map(change).collect()
}

/// The devices and kernel timers that matter beside the wakeups, each with its exits.
pub(super) fn findings(scope: &Scope) -> Vec<(Finding, u64)> {
    if scope.selection.is_filtered || scope.sums.coverage.iter().all(|trace| trace.handlers == 0) {
        return Vec::new();
    }
    let wakeups: u64 = scope.threads().map(|(_, totals)| totals.wakeups).sum();
    let finding = |cause: ExitCause| {
        let rate = cause.rate.filter(|&rate| {
            rate >= MIN_RATE_OF_FINDING && cause.exits * MIN_PART_OF_FINDING >= wakeups
        })?;
        let trigger = match cause.kind {
            ExitKind::Irq => FindingTrigger::Interrupt,
            ExitKind::Timer if !WAKING_TIMERS.contains(&cause.name.as_str()) => {
                FindingTrigger::Timer
            }
            _ => return None,
        };
        let story = Story {
            plot: Plot::Interrupts {
                exits: cause.exits,
                rate,
            },
            ..Story::default()
        };
        Some((
            Finding {
                function: Some(cause.name),
                trigger,
                ..Finding::new(FindingKind::Interrupts, story)
            },
            cause.exits,
        ))
    };
    causes(scope)
        .into_iter()
        .filter_map(finding)
        .take(MAX_FINDINGS)
        .collect()
}
