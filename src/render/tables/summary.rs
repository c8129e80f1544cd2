//! The `summary` report.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::table::{Cell, Table, WIDTH, grouped, percent, write_wrapped};
use super::{write_json, write_warnings};
use crate::report::TableFormat;
use crate::wakeups::summary::{Diff, Summary, ThreadChange, ThreadSummary};

const SHOWN_THREADS: usize = 20;
const SHOWN_WAKERS: usize = 8;
const SHOWN_CHANGES: usize = 10;

pub(crate) fn write(summary: &Summary, format: TableFormat, out: &mut dyn Write) -> io::Result<()> {
    match (format, &summary.diff) {
        (TableFormat::Json, _) => write_json(summary, out),
        (TableFormat::Tsv, Some(diff)) => change_table(
            &diff.threads,
            [
                "process",
                "name",
                "base_rate",
                "rate",
                "change",
                "change_percent",
            ],
        )
        .write_tsv(out),
        (TableFormat::Tsv, None) => full_table(summary).write_tsv(out),
        (TableFormat::Text, _) => write_text(summary, out),
    }
}

fn write_text(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let what = if summary.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    if let Some(diff) = &summary.diff {
        write_diff(summary, diff, what, out)?;
    }
    for (rank, finding) in summary.findings.iter().enumerate() {
        let share = percent(finding.wakeups, summary.idle_wakeups).unwrap_or(0.0);
        write_wrapped(
            &format!("{}. {share:>3.0}%  ", rank + 1),
            &finding.text,
            out,
        )?;
    }
    if !summary.findings.is_empty() {
        writeln!(out)?;
    }
    let share = |part| {
        percent(part, summary.idle_wakeups).map_or(String::new(), |share| format!(" ({share:.1}%)"))
    };
    let rate = summary
        .rate
        .map_or(String::new(), |rate| format!(", {rate:.1} per second"));
    let of_switches = percent(summary.idle_wakeups, summary.context_switches).unwrap_or(0.0);
    let totals = format!(
        "{} {what} in {:.3} s{rate}: {of_switches:.1}% of {} context switches",
        grouped(summary.idle_wakeups),
        summary.duration_s,
        grouped(summary.context_switches)
    );
    write_wrapped("Total     ", &totals, out)?;

    let mut wakers: Vec<_> = summary.wakers.iter().collect();
    wakers.sort_by_key(|&(_, count)| Reverse(count));
    let mut listed: Vec<_> = wakers
        .iter()
        .take(SHOWN_WAKERS)
        .map(|&(name, &count)| format!("{name} {}{}", grouped(count), share(count)))
        .collect();
    listed.extend(
        (wakers.len() > SHOWN_WAKERS).then(|| format!("and {} more", wakers.len() - SHOWN_WAKERS)),
    );
    let states = summary
        .c_states
        .iter()
        .map(|(state, &count)| format!("state {state}: {}{}", grouped(count), share(count)));
    for (lead, items) in [("Wakers    ", listed), ("C-states  ", states.collect())] {
        if !items.is_empty() {
            write_wrapped(lead, &items.join(", "), out)?;
        }
    }
    if !summary.threads.is_empty() {
        writeln!(out)?;
        short_table(summary).write_aligned(WIDTH, out)?;
    }
    if let Some(more @ 1..) = summary.threads.len().checked_sub(SHOWN_THREADS) {
        writeln!(
            out,
            "{more} more threads woke less often. --tsv and --json have every thread and more columns."
        )?;
    }
    write_warnings(&summary.warnings, out)
}

fn write_diff(summary: &Summary, diff: &Diff, what: &str, out: &mut dyn Write) -> io::Result<()> {
    let rate = summary.rate.unwrap_or(0.0);
    let changed: Vec<_> = diff
        .threads
        .iter()
        .filter(|thread| thread.change.abs() >= 0.005)
        .take(SHOWN_CHANGES)
        .cloned()
        .collect();
    let verdict = match diff.base_rate {
        _ if changed.is_empty() => "no difference".to_owned(),
        0.0 => format!("{rate:+.1}"),
        base_rate => format!(
            "{:+.1}, {:+.1}%",
            rate - base_rate,
            100.0 * (rate / base_rate - 1.0)
        ),
    };
    let before_s = diff.base_duration_s;
    let now_s = summary.duration_s;
    let text = format!(
        "{:.1} → {rate:.1} {what} per second ({verdict}). Compared as rates: {before_s:.3} s of base, {now_s:.3} s now.",
        diff.base_rate
    );
    write_wrapped("Change    ", &text, out)?;
    writeln!(out)?;
    if !changed.is_empty() {
        change_table(
            &changed,
            [
                "Process", "Thread", "Base/s", "Now/s", "Change/s", "Change %",
            ],
        )
        .write_aligned(WIDTH, out)?;
        writeln!(out, "\nWhat wakes now:")?;
    }
    Ok(())
}

fn change_table(threads: &[ThreadChange], headings: [&'static str; 6]) -> Table {
    let row = |thread: &ThreadChange| {
        let relative = if thread.base_rate > 0.0 {
            format!("{:+.1}", 100.0 * thread.change / thread.base_rate)
        } else {
            String::new()
        };
        vec![
            Cell::text(thread.process.as_deref()),
            Cell::text(thread.name.as_deref()),
            Cell::decimal(thread.base_rate, 2),
            Cell::decimal(thread.rate, 2),
            Cell::Number(format!("{:+.2}", thread.change)),
            Cell::Number(relative),
        ]
    };
    Table {
        headings: headings.to_vec(),
        rows: threads.iter().map(row).collect(),
    }
}

fn short_table(summary: &Summary) -> Table {
    let row = |thread: &ThreadSummary| {
        vec![
            Cell::id(thread.pid),
            Cell::id(thread.tid),
            Cell::text(thread.process.as_deref()),
            Cell::text(thread.process_type.as_deref()),
            Cell::text(thread.name.as_deref()),
            Cell::count(thread.idle_wakeups),
            Cell::decimal(thread.rate, 1),
            Cell::decimal(
                percent(thread.by_interrupt, thread.idle_wakeups)
                    .filter(|_| thread.avg_ready_us.is_some()),
                0,
            ),
            Cell::decimal(
                thread.period_ms,
                if thread.period_ms < Some(1.0) { 3 } else { 1 },
            ),
            Cell::decimal(thread.avg_wait_ms, 1),
            Cell::decimal(thread.avg_ready_us, 0),
            Cell::decimal(thread.avg_run_us, 0),
            Cell::text(
                thread
                    .wait_reason
                    .as_deref()
                    .filter(|_| thread.avg_wait_ms.is_none()),
            ),
        ]
    };
    let headings = vec![
        "PID",
        "TID",
        "Process",
        "Type",
        "Thread",
        "Wakeups",
        "Per s",
        "Intr %",
        "Period ms",
        "Wait ms",
        "Ready µs",
        "Run µs",
        "Wait reason",
    ];
    Table {
        headings,
        rows: summary
            .threads
            .iter()
            .take(SHOWN_THREADS)
            .map(row)
            .collect(),
    }
    .without_empty_columns()
}

fn full_table(summary: &Summary) -> Table {
    type Column = (&'static str, fn(&ThreadSummary, &Summary) -> Cell);
    const COLUMNS: [Column; 23] = [
        ("pid", |thread, _| Cell::id(thread.pid)),
        ("tid", |thread, _| Cell::id(thread.tid)),
        ("process", |thread, _| Cell::text(thread.process.as_deref())),
        ("process_type", |thread, _| {
            Cell::text(thread.process_type.as_deref())
        }),
        ("chrome_type", |thread, _| {
            Cell::text(thread.chrome_type.as_deref())
        }),
        ("chrome_subtype", |thread, _| {
            Cell::text(thread.chrome_subtype.as_deref())
        }),
        ("name", |thread, _| Cell::text(thread.name.as_deref())),
        ("idle_wakeups", |thread, _| Cell::count(thread.idle_wakeups)),
        ("rate", |thread, _| Cell::decimal(thread.rate, 3)),
        ("percent", |thread, summary| {
            Cell::decimal(percent(thread.idle_wakeups, summary.idle_wakeups), 2)
        }),
        ("by_interrupt", |thread, _| Cell::count(thread.by_interrupt)),
        ("interrupt_percent", |thread, _| {
            Cell::decimal(percent(thread.by_interrupt, thread.idle_wakeups), 2)
        }),
        ("interrupt_rate", |thread, _| {
            Cell::decimal(thread.interrupt_rate, 3)
        }),
        ("context_switches", |thread, _| {
            Cell::count(thread.context_switches)
        }),
        ("woken_stacks", |thread, _| {
            Cell::count(thread.woken_stacks as u64)
        }),
        ("waker_stacks", |thread, _| {
            Cell::count(thread.waker_stacks as u64)
        }),
        ("avg_wait_ms", |thread, _| {
            Cell::decimal(thread.avg_wait_ms, 3)
        }),
        ("max_wait_ms", |thread, _| {
            Cell::decimal(thread.max_wait_ms, 3)
        }),
        ("avg_ready_us", |thread, _| {
            Cell::decimal(thread.avg_ready_us, 3)
        }),
        ("max_ready_us", |thread, _| {
            Cell::decimal(thread.max_ready_us, 3)
        }),
        ("avg_run_us", |thread, _| {
            Cell::decimal(thread.avg_run_us, 3)
        }),
        ("period_ms", |thread, _| Cell::decimal(thread.period_ms, 3)),
        ("wait_reason", |thread, _| {
            Cell::text(thread.wait_reason.as_deref())
        }),
    ];
    let row = |thread| {
        COLUMNS
            .iter()
            .map(|(_, cell)| cell(thread, summary))
            .collect()
    };
    Table {
        headings: COLUMNS.iter().map(|column| column.0).collect(),
        rows: summary.threads.iter().map(row).collect(),
    }
}
