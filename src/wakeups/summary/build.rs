//! Turns the sums into the summary, and into the change from a base.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::FindingChange;
use super::totals::ThreadTotals;
use super::{Diff, Summary, ThreadChange, ThreadSummary};
use crate::trace::{ProcessRole, ThreadId};
use crate::util::grouping::sum_sides;
use crate::wakeups::changes::by_largest_change;

use crate::wakeups::options::Weight;
use crate::wakeups::scope::Scope;
use crate::wakeups::subject::Subject;
use crate::wakeups::window::suspends::Suspends;

/// Fewer are not worth waking another core for.
const THREADS_FOR_A_CORE: usize = 2000;

/// All but the warnings.
pub(crate) fn summary(scope: &Scope) -> Summary {
    let mut summary = Summary {
        duration_s: scope.duration_s(),
        start_s: scope.sums.start_ns as f64 / 1e9,
        start_up: scope.start_up(),
        suspends: Suspends::of(scope),
        includes_sampling: scope.is_slowed_by_sampling(),
        lost_events: scope.trace.lost_events,
        recorder_wakeups: recorder_wakeups(scope),
        followed: match &scope.selection.subject {
            Subject::Followed(names) => names.clone(),
            Subject::Named(_) | Subject::Machine => Vec::new(),
        },
        bin_s: scope.sums.activity.bin_ns() as f64 / 1e9,
        counts_busy_wakeups: scope.sums.counting.all_wakeups,
        ..Summary::default()
    };
    // How many distinct woken and waker stacks each thread has.
    let mut stack_counts = vec![[0, 0]; scope.trace.tasks.threads.len()];
    let mut seen = HashSet::default();
    let mut wakers = HashMap::<_, u64>::default();
    let mut wakers_of_all_switches = HashMap::<_, u64>::default();
    for (pair, weights) in scope.pairs(Weight::Wakeups) {
        let waker = scope.names.waker_process(pair.thread, pair.waker);
        *wakers.entry(waker).or_default() += weights.count;
        for (side, stack) in [pair.stack, pair.waker_stack].into_iter().enumerate() {
            let stack = scope.trace.stacks.distinct_number(stack);
            stack_counts[pair.thread.index()][side] +=
                usize::from(stack != 0 && seen.insert((pair.thread, side, stack)));
        }
    }
    for (thread, totals) in scope.threads() {
        summary.context_switches += totals.switches;
        summary.idle_wakeups += totals.wakeups;
        summary.by_interrupt += totals.by_interrupt;
        summary.all_idle_wakeups += totals.all_idle;
        for (&state, count) in &totals.c_states {
            *summary.c_states.entry(state).or_default() += count;
        }
        for (&waker, count) in &totals.switches_by_waker {
            let name = scope.names.waker_process(thread, waker);
            *wakers_of_all_switches.entry(name).or_default() += count;
        }
    }
    let owned = |(name, count): (&str, u64)| (name.to_owned(), count);
    summary.wakers = wakers.into_iter().map(owned).collect();
    summary.wakers_of_all_switches = wakers_of_all_switches.into_iter().map(owned).collect();
    summary.findings = scope.findings().to_vec();
    summary.counted_wakeups = scope
        .of_findings()
        .threads()
        .map(|(_, totals)| totals.wakeups)
        .sum();
    let mut woken: Vec<_> = scope
        .threads()
        .filter(|(_, totals)| totals.wakeups > 0)
        .collect();
    woken
        .sort_by_cached_key(|&(thread, totals)| (Reverse(totals.wakeups), scope.names.tid(thread)));
    summary.threads = woken
        .into_par_iter()
        .with_min_len(THREADS_FOR_A_CORE)
        .map(|(thread, totals)| thread_summary(scope, thread, totals, stack_counts[thread.index()]))
        .collect();
    summary.rate = scope.rate(summary.idle_wakeups);
    summary.processes = crate::wakeups::summary::process_costs::process_costs(scope);
    summary
}

fn recorder_wakeups(scope: &Scope) -> Option<u64> {
    let is_set_aside =
        |thread| scope.trace.role(thread) == ProcessRole::Recorder && !scope.selection.has(thread);
    let threads = scope.sums.totals.threads.iter();
    threads
        .filter(|&(thread, _)| is_set_aside(thread))
        .map(|(_, totals)| totals.wakeups)
        .reduce(|sum, wakeups| sum + wakeups)
}

fn thread_summary(
    scope: &Scope,
    thread: ThreadId,
    totals: &ThreadTotals,
    [woken_stacks, waker_stacks]: [usize; 2],
) -> ThreadSummary {
    let chrome = scope.names.chrome_type(thread);
    let ms = |ns: f64| ns / 1e6;
    let us = |ns: f64| ns / 1e3;
    let timeouts = scope.sums.timeouts.threads.get(thread);
    ThreadSummary {
        pid: scope.names.pid(thread),
        tid: scope.names.tid(thread),
        process: scope.names.process(thread).map(str::to_owned),
        process_type: chrome.map(|chrome| chrome.label().to_owned()),
        chrome_type: chrome.map(|chrome| chrome.kind.clone()),
        chrome_subtype: chrome.and_then(|chrome| chrome.subtype.clone()),
        name: scope.names.thread(thread).map(str::to_owned),
        idle_wakeups: totals.wakeups,
        rate: scope.rate(totals.wakeups),
        by_interrupt: totals.by_interrupt,
        interrupt_rate: scope.rate(totals.by_interrupt),
        context_switches: totals.switches,
        woken_stacks,
        waker_stacks,
        avg_wait_ms: totals.wait.mean_ns().map(ms),
        max_wait_ms: totals.wait.max_ns().map(ms),
        avg_ready_us: totals.ready.mean_ns().map(us),
        max_ready_us: totals.ready.max_ns().map(us),
        avg_run_us: totals.run.mean_ns().map(us),
        cpu_ms_per_s: scope.ms_per_s(scope.cpu_ns(thread)),
        period_ms: scope.period_ms(thread),
        timeout_ms: timeouts
            .and_then(|timeouts| timeouts.lengths.median_ns())
            .map(ms),
        timer_slack_us: timeouts
            .and_then(|timeouts| timeouts.slacks.median_ns())
            .map(us),
        wait_reason: totals
            .commonest_wait_reason()
            .and_then(|reason| reason.name())
            .map(str::to_owned),
        timeline: scope.sums.activity.counts(thread, scope.sums.duration_ns),
        intervals: scope
            .sums
            .periods
            .threads
            .get(thread)
            .map(|rhythm| rhythm.all.histogram())
            .unwrap_or_default(),
    }
}

/// Matches threads by process and name, as ids differ from run to run.
pub(crate) fn diff(scope: &Scope, base: &Scope) -> Diff {
    let counts = sum_sides([base, scope].map(|scope| {
        let names = &scope.names;
        let woken = scope.threads().filter(|(_, totals)| totals.wakeups > 0);
        woken.map(move |(thread, totals)| {
            let name = (names.process_label(thread), names.thread(thread));
            (name, totals.wakeups)
        })
    }));
    let base_rate = base
        .rate(counts.iter().map(|(_, [before, _])| before).sum())
        .unwrap_or(0.0);
    let change = |((process, name), [before, now]): ((String, Option<&str>), [u64; 2])| {
        let base_rate = base.rate(before).unwrap_or(0.0);
        let rate = scope.rate(now).unwrap_or(0.0);
        ThreadChange {
            process: Some(process),
            name: name.map(str::to_owned),
            base_rate,
            rate,
            change: rate - base_rate,
        }
    };
    let mut threads: Vec<_> = counts.into_iter().map(change).collect();
    threads.sort_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
    let rates = [base, scope].map(|scope| {
        let found = scope.findings().iter();
        found.filter_map(|finding| {
            Some((
                finding.key.clone(),
                finding.rate.filter(|&rate| rate > 0.0)?,
            ))
        })
    });
    let change = |(key, [base_rate, rate]): (String, [f64; 2])| {
        let one = scope
            .findings()
            .iter()
            .chain(base.findings())
            .find(|finding| finding.key == key);
        FindingChange {
            process: one.and_then(|finding| finding.process.clone()),
            thread: one.and_then(|finding| finding.thread.clone()),
            function: one.and_then(|finding| finding.function.clone()),
            key,
            base_rate,
            rate,
        }
    };
    Diff {
        findings: by_largest_change(rates).into_iter().map(change).collect(),
        base_duration_s: base.duration_s(),
        base_rate,
        threads,
    }
}
