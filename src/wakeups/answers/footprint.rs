//! What the chosen threads take from a machine, in figures that do not depend on how busy it is.

use crate::trace::ThreadId;
use crate::wakeups::scope::Scope;

/// What some threads take from a machine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Footprint {
    /// The length of the analysed window.
    pub duration_s: f64,
    /// Events that the recorder says it lost.
    pub lost_events: u64,
    /// Switches that do not follow on from the one before. Each may hide a wakeup.
    pub missing_switches: u64,
    /// The chosen threads that ran.
    pub threads: Vec<ThreadFootprint>,
    /// The process filters that match nothing in this trace.
    pub unmatched_processes: Vec<String>,
}

/// What one thread takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadFootprint {
    /// The process id.
    pub pid: Option<u32>,
    /// The thread id.
    pub tid: u32,
    /// Its last name.
    pub name: Option<String>,
    /// Its process, with its Chrome type if it has one.
    pub process: String,
    /// How often it took a CPU out of idle.
    pub idle_wakeups: u64,
    /// Its wakeups that found a thread on the CPU that was not chosen. Without that thread, they
    /// would have been idle wakeups.
    pub displacing_wakeups: u64,
    /// Its CPU time.
    pub cpu_ms: f64,
}

pub(crate) fn footprint(scope: &Scope) -> Footprint {
    let of_thread = |thread: ThreadId| {
        let totals = scope.sums.totals.threads.get(thread);
        let displaced = totals.into_iter().flat_map(|totals| &totals.displaced);
        let cpu_ns = scope.cpu_ns(thread);
        (cpu_ns > 0 || totals.is_some_and(|totals| totals.switches > 0)).then(|| ThreadFootprint {
            pid: scope.names.pid(thread),
            tid: scope.names.tid(thread),
            name: scope.names.thread(thread).map(str::to_owned),
            process: scope.names.process_label(thread),
            idle_wakeups: totals.map_or(0, |totals| totals.wakeups),
            displacing_wakeups: displaced
                .filter(|&(&other, _)| !scope.selection.has(other))
                .map(|(_, count)| count)
                .sum(),
            cpu_ms: cpu_ns as f64 / 1e6,
        })
    };
    let threads = (0..scope.trace.tasks.threads.len()).map(ThreadId::new);
    let unmatched = scope
        .selection
        .unmatched
        .iter()
        .filter_map(|filter| filter.strip_prefix("process "));
    Footprint {
        duration_s: scope.duration_s(),
        lost_events: scope.trace.lost_events,
        missing_switches: scope
            .sums
            .coverage
            .iter()
            .filter(|trace| !trace.is_of_some_tasks())
            .map(|trace| trace.breaks)
            .sum(),
        threads: threads
            .filter(|&thread| scope.selection.has(thread))
            .filter_map(of_thread)
            .collect(),
        unmatched_processes: unmatched.map(str::to_owned).collect(),
    }
}
