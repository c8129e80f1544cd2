//! What each process costs: in wakeups of its own, in those of others, and in CPU time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::ProcessCost;
use crate::trace::{ProcessId, ThreadId};

use crate::wakeups::scheduler::facts::Waker;
use crate::wakeups::scope::Scope;

struct ProcessSums {
    /// Any one of its threads.
    thread: ThreadId,
    wakeups: u64,
    all_idle: u64,
    caused: u64,
    cpu_ns: u64,
}

impl ProcessSums {
    fn of(thread: ThreadId) -> Self {
        Self {
            thread,
            wakeups: 0,
            all_idle: 0,
            caused: 0,
            cpu_ns: 0,
        }
    }
}

pub(crate) fn process_costs(scope: &Scope) -> Vec<ProcessCost> {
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
    for (thread, totals) in scope.threads() {
        by_owner
            .entry(owner(thread))
            .or_insert(ProcessSums::of(thread))
            .all_idle += totals.all_idle;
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
    rows.sort_by_key(|sums| Reverse((sums.wakeups, sums.cpu_ns)));
    let names = &scope.names;
    let knows_wakers = scope
        .sums
        .coverage
        .iter()
        .any(|trace| trace.ready_events > 0);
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
            all_idle_wakeups: sums.all_idle,
            caused_wakeups: sums.caused,
            caused_rate: scope.rate(sums.caused).filter(|_| knows_wakers),
            cpu_ms_per_s: scope.ms_per_s(sums.cpu_ns),
        }
    };
    rows.into_iter().map(cost).collect()
}
