//! What each process costs: in wakeups of its own, in those of others, and in CPU time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summary::ProcessCost;
use crate::order::SharedSort;
use crate::text::{decimal, duration_in_prose};
use crate::trace::{ProcessId, ThreadId};
use crate::wakeups::analyses::{TimingKind, WakeupTiming};
use crate::wakeups::facts::Waker;
use crate::wakeups::scope::Scope;

struct ProcessSums {
    /// Any one of its threads.
    thread: ThreadId,
    wakeups: u64,
    caused: u64,
    cpu_ns: u64,
}

impl ProcessSums {
    fn of(thread: ThreadId) -> Self {
        Self {
            thread,
            wakeups: 0,
            caused: 0,
            cpu_ns: 0,
        }
    }
}

pub(super) fn process_costs(scope: &Scope) -> Vec<ProcessCost> {
    // A thread whose process the trace does not tell stands for that process.
    let owner = |thread| -> Result<ProcessId, ThreadId> {
        scope.trace.thread(thread).process.ok_or(thread)
    };
    let mut by_owner = BTreeMap::new();
    for (thread, times) in scope.times() {
        let sums = by_owner
            .entry(owner(thread))
            .or_insert(ProcessSums::of(thread));
        sums.cpu_ns = sums.cpu_ns.saturating_add(times.cpu_ns());
    }
    for (pair, weights) in &scope.sums.pairs.wakeups {
        let mut add = |thread, wakeups, caused| {
            if scope.selection.has(thread) {
                let sums = by_owner
                    .entry(owner(thread))
                    .or_insert(ProcessSums::of(thread));
                sums.wakeups += wakeups;
                sums.caused += caused;
            }
        };
        add(pair.thread, weights.count, 0);
        if let Waker::Thread(waker) = pair.waker
            && owner(waker) != owner(pair.thread)
        {
            add(waker, 0, weights.count);
        }
    }
    let mut rows: Vec<_> = by_owner
        .into_values()
        .filter(|sums| sums.wakeups + sums.caused > 0 || sums.cpu_ns > 0)
        .collect();
    rows.order_by_key(|sums| Reverse((sums.wakeups, sums.cpu_ns)));
    let names = &scope.names;
    let cost = |sums: ProcessSums| {
        let pid = names.pid(sums.thread);
        let own_name = names.thread(sums.thread).filter(|_| pid.is_none());
        ProcessCost {
            pid,
            process: names.process(sums.thread).or(own_name).map(str::to_owned),
            process_type: names
                .chrome_type(sums.thread)
                .map(|chrome| chrome.label().to_owned()),
            idle_wakeups: sums.wakeups,
            rate: scope.rate(sums.wakeups),
            caused_wakeups: sums.caused,
            caused_rate: scope.rate(sums.caused),
            cpu_ms_per_s: scope.ms_per_s(sums.cpu_ns),
        }
    };
    rows.into_iter().map(cost).collect()
}

/// ` Steady; 2.9 ms of CPU a second.`
pub(super) fn sentence(timing: Option<WakeupTiming>, cpu_ms_per_s: Option<f64>) -> String {
    let cpu = cpu_ms_per_s.map(|ms| match ms {
        ..0.05 => "under 0.1 ms of CPU a second".to_owned(),
        _ => format!("{} ms of CPU a second", decimal(ms, usize::from(ms < 10.0))),
    });
    let when = timing.map(|timing| {
        let [start, end] =
            [timing.start_s, timing.end_s].map(|seconds| duration_in_prose(seconds * 1e9));
        match timing.kind {
            TimingKind::Steady => "Steady".to_owned(),
            _ if start == end => format!("At {start}"),
            TimingKind::Burst => format!("A burst from {start} to {end}"),
            TimingKind::Uneven => format!("From {start} to {end}"),
        }
    });
    match (when, cpu) {
        (Some(when), Some(cpu)) => format!(" {when}; {cpu}."),
        (Some(when), None) => format!(" {when}."),
        (None, Some(cpu)) => format!(" It costs {cpu}."),
        (None, None) => String::new(),
    }
}
