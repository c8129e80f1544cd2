//! The summary with the sections and columns of google/IdleWakeups, for scripts that read those.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::grid::{Entry, Grid, percent_of};
use crate::Result;
use crate::render::renderer::Renderer;
use crate::wakeups::{Summary, ThreadSummary};

const THREAD_COLUMNS: [&str; 17] = [
    "TID",
    "PID",
    "Process",
    "Chrome Type",
    "Chrome Subtype",
    "Thread Name",
    "Count",
    "Count/sec",
    "DPC",
    "DPC (%)",
    "DPC/sec",
    "Woken Stacks",
    "Waker Stacks",
    "Avg Wait (msec)",
    "Max Wait",
    "Avg Ready (usec)",
    "Max Ready",
];

/// The summary with the sections and columns of google/IdleWakeups.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IdleWakeupsTable {
    /// The process filter, as the headings show it.
    pub filter: String,
    /// Separate the columns by tabs.
    pub is_tabbed: bool,
}

impl Renderer<Summary> for IdleWakeupsTable {
    fn render(&self, summary: &Summary, out: &mut dyn Write) -> Result<()> {
        Ok(write(summary, &self.filter, self.is_tabbed, out)?)
    }
}

#[allow(
    clippy::field_reassign_with_default,
    reason = "other crates cannot list its fields"
)]
fn write(summary: &Summary, filter: &str, is_tabbed: bool, out: &mut dyn Write) -> io::Result<()> {
    let wakers = &summary.wakers_of_all_switches;
    let write_table = |table: Grid, out: &mut dyn Write| match is_tabbed {
        true => table.write_tsv(out),
        false => table.write_aligned(usize::MAX, out),
    };
    let write_pair = |name: Entry, value: Entry, out: &mut dyn Write| match is_tabbed {
        true => writeln!(
            out,
            "{}\t{}",
            name.for_spreadsheet(),
            value.for_spreadsheet()
        ),
        false => writeln!(
            out,
            "{:<25} : {}",
            name.for_terminal(),
            value.for_terminal()
        ),
    };
    let whole = |rate: Option<f64>| Entry::decimal(rate.map(f64::round), 0);
    let shown_filter = Entry::text(filter).for_terminal();

    writeln!(out, "High level summary:\n")?;
    for (name, value) in [
        (
            "Duration (msec)",
            Entry::decimal(summary.duration_s * 1e3, 2),
        ),
        ("Process filter", Entry::text(filter)),
        (
            "Context switches (On-CPU)",
            Entry::count(summary.context_switches),
        ),
        ("Idle wakeups", Entry::count(summary.idle_wakeups)),
        ("Idle wakeups/sec", whole(summary.rate)),
        (
            "Idle wakeups (%)",
            Entry::decimal(
                percent_of(summary.idle_wakeups, summary.context_switches),
                2,
            ),
        ),
    ] {
        write_pair(Entry::text(name), value, out)?;
    }

    writeln!(out, "\nWaker processes:\n")?;
    let mut by_count: Vec<_> = wakers
        .iter()
        .map(|(name, &count)| (name.as_str(), count))
        .collect();
    by_count.sort_by_cached_key(|&(_, count)| Reverse(count));
    for (name, count) in by_count.into_iter().chain([("", wakers.values().sum())]) {
        write_pair(Entry::text(name), Entry::count(count), out)?;
    }

    writeln!(
        out,
        "\nPrevious C-State (Idle -> {shown_filter}) distribution with C-states as keys:\n"
    )?;
    let state = |(&state, &count): (&u32, &u64)| {
        vec![
            Entry::id(state),
            Entry::count(count),
            Entry::decimal(percent_of(count, summary.idle_wakeups), 2),
        ]
    };
    let total = vec![
        Entry::count(None),
        Entry::count(summary.c_states.values().sum::<u64>()),
        Entry::count(None),
    ];
    write_table(
        Grid {
            headings: vec!["C-State", "Count", "Count (%)"],
            rows: summary.c_states.iter().map(state).chain([total]).collect(),
        },
        out,
    )?;

    writeln!(
        out,
        "\nIdle-wakeup (Idle -> {shown_filter}) distribution with thread IDs (TIDs) as keys:\n"
    )?;
    writeln!(
        out,
        "Count includes DPC, the wakeups by a deferred procedure call. The stack columns count \
         distinct stacks."
    )?;
    writeln!(
        out,
        "Wait runs from switch-out to the ready event, and Ready from there to switch-in.\n"
    )?;
    let row = |ids: [Option<u32>; 2], thread: &ThreadSummary| {
        let names = [
            &thread.process,
            &thread.chrome_type,
            &thread.chrome_subtype,
            &thread.name,
        ]
        .map(|name| Entry::text(name.as_deref()));
        let counts = [
            Entry::count(thread.idle_wakeups),
            whole(thread.rate),
            Entry::count(thread.by_interrupt),
            Entry::decimal(percent_of(thread.by_interrupt, thread.idle_wakeups), 2),
            whole(thread.interrupt_rate),
            Entry::count(thread.woken_stacks as u64),
            Entry::count(thread.waker_stacks as u64),
        ];
        let times = [
            thread.avg_wait_ms,
            thread.max_wait_ms,
            thread.avg_ready_us,
            thread.max_ready_us,
        ]
        .map(|time| Entry::decimal(time, 1));
        [&ids.map(Entry::id)[..], &names, &counts, &times].concat()
    };

    let mut totals = ThreadSummary::default();
    totals.idle_wakeups = summary.idle_wakeups;
    totals.rate = summary.rate;
    totals.by_interrupt = summary.by_interrupt;
    totals.interrupt_rate = summary
        .rate
        .map(|_| summary.by_interrupt as f64 / summary.duration_s);
    totals.woken_stacks = summary
        .threads
        .iter()
        .map(|thread| thread.woken_stacks)
        .sum();
    totals.waker_stacks = summary
        .threads
        .iter()
        .map(|thread| thread.waker_stacks)
        .sum();
    let rows = summary
        .threads
        .iter()
        .map(|thread| row([Some(thread.tid), thread.pid], thread))
        .chain([row([None, None], &totals)]);
    write_table(
        Grid {
            headings: THREAD_COLUMNS.to_vec(),
            rows: rows.collect(),
        },
        out,
    )
}
