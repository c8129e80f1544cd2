//! The processes in a trace.

use std::cmp::Reverse;

use serde::Serialize;

use super::names::non_empty;
use super::scope::Scope;
use crate::trace::{ProcessId, SampledKind, ThreadId};

/// The processes that pass the filters. It serializes to the JSON of the `processes` report.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ProcessList {
    /// Those that wake most first.
    pub processes: Vec<ProcessSummary>,
    /// What limits the trust in these figures.
    pub warnings: Vec<String>,
}

/// One process. A value that the trace cannot give is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ProcessSummary {
    /// The process's id.
    pub pid: Option<u32>,
    /// That of the process that started it.
    pub parent_pid: Option<u32>,
    /// The process's name.
    pub process: Option<String>,
    /// A Chrome process's label, such as `renderer`.
    pub process_type: Option<String>,
    /// How many threads it had.
    pub threads: u64,
    /// How often one of them started running.
    pub context_switches: u64,
    /// How often one of them took a CPU out of idle.
    pub idle_wakeups: u64,
    /// How often a sampler found one of them running.
    pub cpu_samples: u64,
    /// The process's program and arguments.
    pub command_line: Option<String>,
}

pub(crate) fn processes(scope: &Scope) -> Vec<ProcessSummary> {
    let tasks = &scope.trace.tasks;
    let listed = tasks
        .processes
        .iter()
        .enumerate()
        .map(|(index, process)| ProcessSummary {
            pid: process.pid,
            parent_pid: process.parent_pid,
            process: non_empty(&process.name).map(str::to_owned),
            process_type: scope
                .names
                .chrome_type_of(ProcessId::new(index))
                .map(|chrome| chrome.label().to_owned()),
            command_line: process.command_line.clone(),
            ..ProcessSummary::default()
        });
    let mut rows: Vec<_> = listed.collect();
    let mut cpu_samples = vec![0; tasks.threads.len()];
    let events = scope.sampled_events();
    let main = events
        .first()
        .filter(|(_, event)| event.kind != SampledKind::Tracepoint);
    for (pair, weights) in &scope.sums.pairs.cpu_samples {
        if main.is_some_and(|&(id, _)| id == pair.event) {
            cpu_samples[pair.thread.index()] += weights.count;
        }
    }
    let threads = (0..tasks.threads.len()).map(ThreadId::new);
    for thread in threads.filter(|&thread| scope.selection.has(thread)) {
        // A thread whose process the trace does not tell stands for that process.
        let index = tasks.threads[thread]
            .process
            .map_or(rows.len(), ProcessId::index);
        rows.resize_with(rows.len().max(index + 1), ProcessSummary::default);
        let row = &mut rows[index];
        let totals = scope.sums.totals.threads.get(thread);
        if row.pid.is_none() && row.process.is_none() {
            row.process = scope.names.thread(thread).map(str::to_owned);
        }
        row.threads += 1;
        row.context_switches += totals.map_or(0, |totals| totals.switches);
        row.idle_wakeups += totals.map_or(0, |totals| totals.wakeups);
        row.cpu_samples += cpu_samples[thread.index()];
    }
    let has_all = scope.selection.has_all();
    rows.retain(|row| row.threads > 0 || (has_all && row.process.is_some()));
    rows.sort_by_key(|row| {
        (
            Reverse((row.idle_wakeups, row.cpu_samples, row.context_switches)),
            row.pid,
        )
    });
    rows
}
