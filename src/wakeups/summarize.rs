//! Turns the tally into the summary, the list of processes, and the change from a base.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;

use super::Wakeups;
use super::names::non_empty;
use super::summary::{Diff, Summary, ThreadChange, ThreadSummary};
use super::tally::ThreadTally;
use crate::trace::ThreadId;

/// A row of the `processes` report.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct ProcessSummary {
    pub pid: Option<u32>,
    pub parent_pid: Option<u32>,
    pub process: Option<String>,
    pub process_type: Option<String>,
    pub threads: u64,
    pub context_switches: u64,
    pub idle_wakeups: u64,
    pub cpu_samples: u64,
    pub command_line: Option<String>,
}

impl Wakeups {
    /// All but the warnings.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary {
            duration_s: self.duration_s(),
            lost_events: self.trace.lost_events,
            bin_s: self.tally.bin_ns() as f64 / 1e9,
            counts_busy_wakeups: self.all_wakeups,
            ..Summary::default()
        };
        // How many distinct woken and waker stacks each thread has.
        let mut stack_counts = vec![[0, 0]; self.tally.threads.len()];
        let mut seen = HashSet::default();
        for (pair, weights) in self.selected_pairs(&self.tally.wakeups) {
            *summary
                .wakers
                .entry(self.waker_process(pair.waker).to_owned())
                .or_default() += weights.count;
            for (side, stack) in [pair.stack, pair.waker_stack].into_iter().enumerate() {
                let stack = self.trace.stacks.distinct_number(stack);
                stack_counts[pair.thread.index()][side] +=
                    usize::from(stack != 0 && seen.insert((pair.thread, side, stack)));
            }
        }
        for (thread, tally) in self.selected_threads() {
            summary.context_switches += tally.switches;
            summary.idle_wakeups += tally.wakeups;
            summary.by_interrupt += tally.by_interrupt;
            for (&state, count) in &tally.c_states {
                *summary.c_states.entry(state).or_default() += count;
            }
            if tally.wakeups > 0 {
                summary.threads.push(self.thread_summary(
                    thread,
                    tally,
                    stack_counts[thread.index()],
                ));
            }
        }
        summary
            .threads
            .sort_by_key(|thread| (Reverse(thread.idle_wakeups), thread.tid));
        summary.rate = self.rate(summary.idle_wakeups);
        summary.findings = self.findings();
        summary
    }

    fn thread_summary(
        &self,
        thread: ThreadId,
        tally: &ThreadTally,
        [woken_stacks, waker_stacks]: [usize; 2],
    ) -> ThreadSummary {
        let chrome = self.chrome_type(thread);
        let ms = |ns: f64| ns / 1e6;
        let us = |ns: f64| ns / 1e3;
        let mut timeline = tally.timeline.clone();
        timeline.resize(
            timeline
                .len()
                .max(self.tally.duration_ns.div_ceil(self.tally.bin_ns()) as usize),
            0,
        );
        ThreadSummary {
            pid: self.pid(thread),
            tid: self.trace.tasks.threads[thread].tid,
            process: self.process_name(thread).map(str::to_owned),
            process_type: chrome.map(|chrome| chrome.label().to_owned()),
            chrome_type: chrome.map(|chrome| chrome.kind.clone()),
            chrome_subtype: chrome.and_then(|chrome| chrome.subtype.clone()),
            name: self.thread_name(thread).map(str::to_owned),
            idle_wakeups: tally.wakeups,
            rate: self.rate(tally.wakeups),
            by_interrupt: tally.by_interrupt,
            interrupt_rate: self.rate(tally.by_interrupt),
            context_switches: tally.switches,
            woken_stacks,
            waker_stacks,
            avg_wait_ms: tally.wait.mean_ns().map(ms),
            max_wait_ms: tally.wait.max_ns().map(ms),
            avg_ready_us: tally.ready.mean_ns().map(us),
            max_ready_us: tally.ready.max_ns().map(us),
            avg_run_us: tally.run.mean_ns().map(us),
            period_ms: tally.period_ms(),
            wait_reason: tally
                .commonest_wait_reason()
                .and_then(|reason| reason.name())
                .map(str::to_owned),
            timeline,
            intervals: tally.intervals.histogram(),
        }
    }

    /// Every context switch, idle wakeup or not, by its waker's process.
    #[cfg(feature = "cli")]
    pub fn wakers_of_all_switches(&self) -> BTreeMap<String, u64> {
        let mut wakers = BTreeMap::new();
        for (&waker, count) in self
            .selected_threads()
            .flat_map(|(_, tally)| &tally.switches_by_waker)
        {
            *wakers
                .entry(self.waker_process(waker).to_owned())
                .or_default() += count;
        }
        wakers
    }

    /// The processes that pass the filters, those that wake most first.
    pub fn processes(&self) -> Vec<ProcessSummary> {
        let tasks = &self.trace.tasks;
        let listed = tasks
            .processes
            .iter()
            .zip(&self.chrome_types)
            .map(|(process, chrome)| ProcessSummary {
                pid: process.pid,
                parent_pid: process.parent_pid,
                process: non_empty(&process.name).map(str::to_owned),
                process_type: chrome.as_ref().map(|chrome| chrome.label().to_owned()),
                command_line: process.command_line.clone(),
                ..ProcessSummary::default()
            });
        let mut rows: Vec<_> = listed.collect();
        let mut cpu_samples = vec![0; tasks.threads.len()];
        for (pair, weights) in &self.tally.cpu_samples.rows {
            cpu_samples[pair.thread.index()] += weights.count;
        }
        for thread in (0..tasks.threads.len())
            .map(ThreadId::new)
            .filter(|&thread| self.is_selected(thread))
        {
            // A thread whose process the trace does not tell stands for that process.
            let place = tasks.threads[thread]
                .process
                .map_or(rows.len(), |process| process.index());
            rows.resize_with(rows.len().max(place + 1), ProcessSummary::default);
            let row = &mut rows[place];
            let tally = self.tally.threads.get(thread.index());
            row.process = row
                .process
                .take()
                .or(self.thread_name(thread).map(str::to_owned));
            row.threads += 1;
            row.context_switches += tally.map_or(0, |tally| tally.switches);
            row.idle_wakeups += tally.map_or(0, |tally| tally.wakeups);
            row.cpu_samples += cpu_samples[thread.index()];
        }
        let is_filtered = self.selected.contains(&false);
        rows.retain(|row| row.threads > 0 || (!is_filtered && row.process.is_some()));
        rows.sort_by_key(|row| {
            (
                Reverse((row.idle_wakeups, row.cpu_samples, row.context_switches)),
                row.pid,
            )
        });
        rows
    }

    /// Matches threads by process and name, as ids differ from run to run.
    pub fn diff(&self, base: &Self) -> Diff {
        let mut counts = BTreeMap::new();
        for (side, wakeups) in [base, self].into_iter().enumerate() {
            for (thread, tally) in wakeups
                .selected_threads()
                .filter(|(_, tally)| tally.wakeups > 0)
            {
                counts
                    .entry((wakeups.process_label(thread), wakeups.thread_name(thread)))
                    .or_insert([0, 0])[side] += tally.wakeups;
            }
        }
        let base_rate = base
            .rate(counts.values().map(|counts| counts[0]).sum())
            .unwrap_or(0.0);
        let change = |((process, name), [before, now]): ((String, Option<&str>), [u64; 2])| {
            let base_rate = base.rate(before).unwrap_or(0.0);
            let rate = self.rate(now).unwrap_or(0.0);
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
        Diff {
            base_duration_s: base.duration_s(),
            base_rate,
            threads,
        }
    }
}
