//! The summary with the sections and columns of google/IdleWakeups, for scripts that read those.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::table::{Cell, Table, percent};
use crate::wakeups::summary::{Summary, ThreadSummary};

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

/// `wakers` counts all context switches, not only idle wakeups, as that program does.
pub(crate) fn write(
    summary: &Summary,
    wakers: &BTreeMap<String, u64>,
    filter: &str,
    is_tabbed: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let write_table = |table: Table, out: &mut dyn Write| match is_tabbed {
        true => table.write_tsv(out),
        false => table.write_aligned(usize::MAX, out),
    };
    let write_pair = |name: Cell, value: Cell, out: &mut dyn Write| match is_tabbed {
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
    let whole = |rate: Option<f64>| Cell::decimal(rate.map(f64::round), 0);
    let shown_filter = Cell::text(filter).for_terminal();

    writeln!(out, "High level summary:\n")?;
    for (name, value) in [
        (
            "Duration (msec)",
            Cell::decimal(summary.duration_s * 1e3, 2),
        ),
        ("Process filter", Cell::text(filter)),
        (
            "Context switches (On-CPU)",
            Cell::count(summary.context_switches),
        ),
        ("Idle wakeups", Cell::count(summary.idle_wakeups)),
        ("Idle wakeups/sec", whole(summary.rate)),
        (
            "Idle wakeups (%)",
            Cell::decimal(percent(summary.idle_wakeups, summary.context_switches), 2),
        ),
    ] {
        write_pair(Cell::text(name), value, out)?;
    }

    writeln!(out, "\nWaker processes:\n")?;
    let mut by_count: Vec<_> = wakers
        .iter()
        .map(|(name, &count)| (name.as_str(), count))
        .collect();
    by_count.sort_by_key(|&(_, count)| Reverse(count));
    for (name, count) in by_count.into_iter().chain([("", wakers.values().sum())]) {
        write_pair(Cell::text(name), Cell::count(count), out)?;
    }

    writeln!(
        out,
        "\nPrevious C-State (Idle -> {shown_filter}) distribution with C-states as keys:\n"
    )?;
    let state = |(&state, &count): (&u32, &u64)| {
        vec![
            Cell::id(state),
            Cell::count(count),
            Cell::decimal(percent(count, summary.idle_wakeups), 2),
        ]
    };
    let total = vec![
        Cell::count(None),
        Cell::count(summary.c_states.values().sum::<u64>()),
        Cell::count(None),
    ];
    write_table(
        Table {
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
        "Count includes DPC, the wakeups by a deferred procedure call. The stack columns count distinct stacks."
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
        .map(|name| Cell::text(name.as_deref()));
        let counts = [
            Cell::count(thread.idle_wakeups),
            whole(thread.rate),
            Cell::count(thread.by_interrupt),
            Cell::decimal(percent(thread.by_interrupt, thread.idle_wakeups), 2),
            whole(thread.interrupt_rate),
            Cell::count(thread.woken_stacks as u64),
            Cell::count(thread.waker_stacks as u64),
        ];
        let times = [
            thread.avg_wait_ms,
            thread.max_wait_ms,
            thread.avg_ready_us,
            thread.max_ready_us,
        ]
        .map(|time| Cell::decimal(time, 1));
        [&ids.map(Cell::id)[..], &names, &counts, &times].concat()
    };
    let totals = ThreadSummary {
        idle_wakeups: summary.idle_wakeups,
        rate: summary.rate,
        by_interrupt: summary.by_interrupt,
        interrupt_rate: summary
            .rate
            .map(|_| summary.by_interrupt as f64 / summary.duration_s),
        woken_stacks: summary
            .threads
            .iter()
            .map(|thread| thread.woken_stacks)
            .sum(),
        waker_stacks: summary
            .threads
            .iter()
            .map(|thread| thread.waker_stacks)
            .sum(),
        ..ThreadSummary::default()
    };
    let rows = summary
        .threads
        .iter()
        .map(|thread| row([Some(thread.tid), thread.pid], thread))
        .chain([row([None, None], &totals)]);
    write_table(
        Table {
            headings: THREAD_COLUMNS.to_vec(),
            rows: rows.collect(),
        },
        out,
    )
}
