//! What the chosen threads take from a machine, in figures that do not depend on how busy it is.

use super::diagnosis::BUSY_IDLE_SHARE;
use super::scheduler::facts::Waker;
use super::scope::Scope;
use super::subject::Unmatched;
use super::summary::totals::ThreadTotals;
use super::window::start_up::{SkippedStartUp, is_command};
use crate::trace::{ProcessRole, ThreadId};
use crate::util::text::grouped;

/// The most CPU time that tracing adds to a thread for each time that it runs.
const TRACING_MS_OF_A_RUN: f64 = 0.06;
/// The most CPU time that sampling adds to each run. It also takes up to this share of the rest of
/// a run.
const SAMPLING_MS_OF_A_RUN: f64 = 0.1;
const SAMPLING_SHARE: f64 = 0.3;

/// A figure, and how far from it the truth may be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    pub value: f64,
    pub below: Doubt,
    pub above: Doubt,
}

/// How far the truth may be in one direction.
#[derive(Clone, Debug, Default)]
pub(crate) struct Doubt {
    pub amount: f64,
    /// The cause of the largest part, and what to do about it.
    pub cause: String,
}

impl Doubt {
    pub fn add(&mut self, amount: f64, cause: impl Into<String>) {
        if amount > self.amount {
            self.cause = cause.into();
        }
        self.amount += amount;
    }
}

impl Estimate {
    pub fn exact(value: f64) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }

    pub fn least(&self) -> f64 {
        (self.value - self.below.amount).max(0.0)
    }

    pub fn most(&self) -> f64 {
        self.value + self.above.amount
    }
}

/// What some threads take from a machine in a window.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    pub duration_s: f64,
    pub start_up: Option<SkippedStartUp>,
    /// The footprint is of a command that was started for it.
    pub is_of_command: bool,
    pub wakeups: Estimate,
    pub cpu_ms: Estimate,
    /// Why a wait of any length may be missing, if one may.
    pub waits_doubt: Option<String>,
    /// The chosen threads that ran.
    pub threads: Vec<ThreadFootprint>,
    /// The process filters that match nothing.
    pub unmatched_processes: Vec<String>,
}

impl Footprint {
    /// Allows for the rates of another window, which may as well be the one after the start-up.
    pub fn allow_for_window(&mut self, other: &Self) {
        let cause =
            "it is unclear where the command's start-up ends; run it for longer, or give --from";
        for (own, other_value) in [
            (&mut self.wakeups, other.wakeups.value),
            (&mut self.cpu_ms, other.cpu_ms.value),
        ] {
            let change = other_value / other.duration_s * self.duration_s - own.value;
            let doubt = if change > 0.0 {
                &mut own.above
            } else {
                &mut own.below
            };
            if change.is_finite() {
                doubt.add(change.abs(), cause);
            }
        }
    }

    /// Allows for the CPU time that tracing has added to so many runs.
    pub fn allow_for_tracing(&mut self, runs: f64) {
        let cause = "the CPU time includes what tracing cost; judge it in a run with no limit on waits, \
                     and with neither --idle-only nor -p";
        self.cpu_ms.below.add(runs * TRACING_MS_OF_A_RUN, cause);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ThreadFootprint {
    /// `None` for the threads that came and went unseen.
    pub tid: Option<u32>,
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "watch is for Linux")
    )]
    pub pid: Option<u32>,
    pub name: Option<String>,
    /// With its Chrome type if it has one.
    pub process: String,
    pub wakeups: f64,
    pub cpu_ms: f64,
}

/// As the kernel counts voluntary switches, to which the start of a thread adds none.
fn all_wakeups(scope: &Scope, thread: ThreadId, totals: &ThreadTotals) -> u64 {
    let trace = &scope.trace;
    let is_by_recorder = |waker: Waker| {
        waker
            .thread()
            .is_some_and(|waker| trace.role(waker) == ProcessRole::Recorder)
    };
    let woken = totals
        .woken_by
        .iter()
        .filter(|&(&waker, _)| !is_by_recorder(waker));
    let row = trace.thread(thread);
    let is_sibling =
        |(starter, _)| row.process.is_some() && trace.thread(starter).process == row.process;
    let start = totals.is_new && row.starter.is_some_and(is_sibling);
    woken
        .map(|(_, count)| count)
        .sum::<u64>()
        .saturating_sub(start.into())
}

/// Counts idle wakeups, or all if the scope does.
pub(crate) fn footprint(scope: &Scope) -> Footprint {
    let never_switched = ThreadTotals::default();
    let of_thread = |thread: ThreadId| {
        let totals = scope
            .sums
            .totals
            .threads
            .get(thread)
            .unwrap_or(&never_switched);
        let cpu_ns = scope.cpu_ns(thread);
        (cpu_ns > 0 || totals.switches > 0).then(|| ThreadFootprint {
            tid: Some(scope.names.tid(thread)),
            pid: scope.names.pid(thread),
            name: scope.names.thread(thread).map(str::to_owned),
            process: scope.names.process_label(thread),
            wakeups: match scope.sums.counting.all_wakeups {
                true => all_wakeups(scope, thread, totals),
                false => totals.wakeups,
            } as f64,
            cpu_ms: cpu_ns as f64 / 1e6,
        })
    };
    let chosen = || {
        scope
            .trace
            .thread_ids()
            .filter(|&thread| scope.selection.has(thread))
    };
    let threads: Vec<_> = chosen().filter_map(of_thread).collect();
    let process = |filter: &Unmatched| match filter {
        Unmatched::Process(name) => Some(name.clone()),
        Unmatched::Thread(_) | Unmatched::ThreadsInProcesses(..) => None,
    };
    let mut footprint = Footprint {
        duration_s: scope.duration_s(),
        start_up: scope.start_up(),
        is_of_command: scope
            .trace
            .thread_ids()
            .any(|thread| is_command(&scope.trace, thread)),
        wakeups: Estimate::exact(threads.iter().fold(0.0, |sum, thread| sum + thread.wakeups)),
        cpu_ms: Estimate::exact(threads.iter().fold(0.0, |sum, thread| sum + thread.cpu_ms)),
        waits_doubt: None,
        threads,
        unmatched_processes: scope
            .selection
            .unmatched
            .iter()
            .filter_map(process)
            .collect(),
    };
    allow_for_losses(scope, &mut footprint);
    allow_for_recorder(scope, &mut footprint);
    if !scope.sums.counting.all_wakeups {
        allow_for_other_programs(scope, &mut footprint);
    }
    footprint
}

fn sum(scope: &Scope, of: impl Fn(&ThreadTotals) -> u64) -> f64 {
    scope
        .threads()
        .fold(0.0, |sum, (_, totals)| sum + of(totals) as f64)
}

fn allow_for_losses(scope: &Scope, footprint: &mut Footprint) {
    let lost = scope.trace.lost_events - scope.trace.overwritten_events;
    if lost > 0 || scope.sums.coverage.iter().any(|trace| trace.gaps > 0) {
        let (count, most) = match lost {
            0 => ("an unknown number of".to_owned(), f64::INFINITY),
            _ => (grouped(lost), lost as f64),
        };
        let cause = format!("{count} events were lost; record again");
        footprint.wakeups.above.add(most, &cause);
        footprint.cpu_ms.above.add(f64::INFINITY, &cause);
        footprint.waits_doubt = Some(cause);
    }
    if scope
        .sums
        .coverage
        .iter()
        .any(|trace| trace.is_of_some_tasks())
    {
        let cause =
            "the trace is of some tasks only, and lacks their switches from idle; record with -a";
        footprint.wakeups.above.add(f64::INFINITY, cause);
        footprint.cpu_ms.above.add(f64::INFINITY, cause);
        footprint.waits_doubt = Some(cause.to_owned());
    }
    let cause =
        "switches of the chosen threads are missing; use the original trace, or record again";
    footprint
        .wakeups
        .above
        .add(sum(scope, |totals| totals.missed), cause);
    footprint
        .cpu_ms
        .above
        .add(sum(scope, |totals| totals.missed_ns) / 1e6, cause);
    footprint
        .cpu_ms
        .below
        .add(sum(scope, |totals| totals.restored_ns) / 1e6, cause);
    if scope.selection.is_filtered
        && scope
            .threads()
            .any(|(thread, _)| scope.misses_switches_of(thread))
    {
        footprint.waits_doubt.get_or_insert(cause.to_owned());
    }
}

fn allow_for_recorder(scope: &Scope, footprint: &mut Footprint) {
    let runs = sum(scope, |totals| totals.switches);
    if scope.is_slowed_by_sampling() {
        let cause =
            "the CPU time includes what the recorder's sampling cost; let check run the command";
        let cost_ms = runs * SAMPLING_MS_OF_A_RUN + footprint.cpu_ms.value * SAMPLING_SHARE;
        footprint.cpu_ms.below.add(cost_ms, cause);
    }
    if scope.sums.coverage.iter().any(|trace| trace.has_all_tasks) {
        footprint.allow_for_tracing(runs);
    }
}

/// Few idle wakeups show nothing if other programs left the chosen threads no idle CPU to wake.
fn allow_for_other_programs(scope: &Scope, footprint: &mut Footprint) {
    let displaced = sum(scope, |totals| {
        let by_others = totals
            .displaced
            .iter()
            .filter(|&(&other, _)| !scope.selection.has(other));
        by_others.map(|(_, count)| count).sum()
    });
    let cause = "the CPUs were too busy for idle wakeups to tell anything; leave out --idle-only";
    if scope
        .sums
        .load
        .idle_share()
        .is_some_and(|share| share < BUSY_IDLE_SHARE)
    {
        footprint
            .wakeups
            .above
            .add(sum(scope, |totals| totals.displaced.values().sum()), cause);
    } else if displaced > footprint.wakeups.value {
        footprint.wakeups.above.add(displaced, cause);
    }
}
