//! The `summary` report.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::grid::{Entry, Grid, WIDTH, percent_of, write_wrapped};
use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::Result;
use crate::render::renderer::Renderer;
use crate::text::grouped;
use crate::wakeups::{Diff, ProcessCost, Summary, ThreadChange, ThreadSummary};

const SHOWN_THREADS: usize = 20;
const SHOWN_PROCESSES: usize = 6;
/// A process that takes this much CPU time is shown however seldom it wakes.
const BUSY_MS_PER_S: f64 = 10.0;
const SHOWN_WAKERS: usize = 8;
const SHOWN_CHANGES: usize = 10;

/// Rates closer than this, per second, are written as the same.
const SMALLEST_CHANGE: f64 = 0.005;

impl Renderer<Summary> for Tabular {
    fn render(&self, summary: &Summary, out: &mut dyn Write) -> Result<()> {
        match (self.format, &summary.diff) {
            (TableFormat::Json, _) => write_json(summary, out)?,
            (TableFormat::Tsv, Some(diff)) => {
                let headings = [
                    "process",
                    "name",
                    "base_rate",
                    "rate",
                    "change",
                    "change_percent",
                ];
                change_table(&diff.threads, headings).write_tsv(out)?;
            }
            (TableFormat::Tsv, None) => full_table(summary).write_tsv(out)?,
            (TableFormat::Text, _) => write_text(summary, &self.whole_formats(), out)?,
        }
        Ok(())
    }
}

fn write_text(summary: &Summary, whole_formats: &str, out: &mut dyn Write) -> io::Result<()> {
    let what = if summary.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    if let Some(diff) = &summary.diff {
        write_diff(summary, diff, what, out)?;
    }
    for (rank, finding) in summary.findings.iter().enumerate() {
        let share = percent_of(finding.wakeups, summary.idle_wakeups).unwrap_or(0.0);
        let share = if finding.wakeups == 0 {
            String::new()
        } else {
            format!("{share:.0}%")
        };
        write_wrapped(&format!("{}. {share:>4}  ", rank + 1), &finding.text, out)?;
    }
    if !summary.findings.is_empty() {
        writeln!(out)?;
    }
    if !summary.processes.is_empty() {
        process_table(&summary.processes).write_aligned(WIDTH, out)?;
        writeln!(out)?;
    }
    let share = |part| {
        percent_of(part, summary.idle_wakeups)
            .map_or(String::new(), |share| format!(" ({share:.1}%)"))
    };
    let rate = summary
        .rate
        .map_or(String::new(), |rate| format!(", {rate:.1} per second"));
    let of_switches = percent_of(summary.idle_wakeups, summary.context_switches).unwrap_or(0.0);
    let totals = format!(
        "{} {what} in {:.3} s{rate}: {of_switches:.1}% of {} context switches",
        grouped(summary.idle_wakeups),
        summary.duration_s,
        grouped(summary.context_switches)
    );
    write_wrapped("Total     ", &totals, out)?;

    let mut wakers: Vec<_> = summary.wakers.iter().collect();
    wakers.sort_by_cached_key(|&(_, &count)| Reverse(count));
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
    if let Some(count) = summary.recorder_wakeups {
        let text = format!("{} {what} of its own, which are left out", grouped(count));
        write_wrapped("Recorder  ", &text, out)?;
    }
    if !summary.threads.is_empty() {
        writeln!(out)?;
        short_table(summary).write_aligned(WIDTH, out)?;
    }
    if let Some(more @ 1..) = summary.threads.len().checked_sub(SHOWN_THREADS) {
        writeln!(
            out,
            "{more} more threads woke less often. {whole_formats} have every thread and more \
             columns."
        )?;
    }
    write_warnings(&summary.warnings, out)
}

fn write_diff(summary: &Summary, diff: &Diff, what: &str, out: &mut dyn Write) -> io::Result<()> {
    let rate = summary.rate.unwrap_or(0.0);
    let changed: Vec<_> = diff
        .threads
        .iter()
        .filter(|thread| thread.change.abs() >= SMALLEST_CHANGE)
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
        "{:.1} → {rate:.1} {what} per second ({verdict}). Compared as rates: {before_s:.3} s of \
         base, {now_s:.3} s now.",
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

fn change_table(threads: &[ThreadChange], headings: [&'static str; 6]) -> Grid {
    let row = |thread: &ThreadChange| {
        let relative = if thread.base_rate > 0.0 {
            format!("{:+.1}", 100.0 * thread.change / thread.base_rate)
        } else {
            String::new()
        };
        vec![
            Entry::text(thread.process.as_deref()),
            Entry::text(thread.name.as_deref()),
            Entry::decimal(thread.base_rate, 2),
            Entry::decimal(thread.rate, 2),
            Entry::Number(format!("{:+.2}", thread.change)),
            Entry::Number(relative),
        ]
    };
    Grid {
        headings: headings.to_vec(),
        rows: threads.iter().map(row).collect(),
    }
}

/// Those that wake most often, and then those that take the most CPU time.
fn process_table(processes: &[ProcessCost]) -> Grid {
    let (wakers, others) = processes.split_at(processes.len().min(SHOWN_PROCESSES));
    let mut busy: Vec<_> = others
        .iter()
        .filter(|process| process.cpu_ms_per_s >= Some(BUSY_MS_PER_S))
        .collect();
    busy.sort_by(|a, b| {
        b.cpu_ms_per_s
            .partial_cmp(&a.cpu_ms_per_s)
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    let row = |process: &ProcessCost| {
        vec![
            Entry::id(process.pid),
            Entry::text(process.process.as_deref()),
            Entry::text(process.process_type.as_deref()),
            Entry::decimal(process.rate, 1),
            Entry::decimal(process.caused_rate, 1),
            Entry::decimal(process.cpu_ms_per_s, 1),
        ]
    };
    let shown = wakers.iter().chain(busy.into_iter().take(SHOWN_PROCESSES));
    Grid {
        headings: vec![
            "PID",
            "Process",
            "Type",
            "Wakeups/s",
            "Of others/s",
            "CPU ms/s",
        ],
        rows: shown.map(row).collect(),
    }
    .without_empty_columns()
}

fn short_table(summary: &Summary) -> Grid {
    let row = |thread: &ThreadSummary| {
        vec![
            Entry::id(thread.pid),
            Entry::id(thread.tid),
            Entry::text(thread.process.as_deref()),
            Entry::text(thread.process_type.as_deref()),
            Entry::text(thread.name.as_deref()),
            Entry::count(thread.idle_wakeups),
            Entry::decimal(thread.rate, 1),
            Entry::decimal(
                percent_of(thread.by_interrupt, thread.idle_wakeups)
                    .filter(|_| thread.avg_ready_us.is_some()),
                0,
            ),
            Entry::decimal(
                thread.period_ms,
                if thread.period_ms < Some(1.0) { 3 } else { 1 },
            ),
            Entry::decimal(thread.avg_wait_ms, 1),
            Entry::decimal(thread.avg_ready_us, 0),
            Entry::decimal(thread.avg_run_us, 0),
            Entry::text(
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
    Grid {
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

fn full_table(summary: &Summary) -> Grid {
    type TableColumn = (&'static str, fn(&ThreadSummary, &Summary) -> Entry);
    const COLUMNS: [TableColumn; 25] = [
        ("pid", |thread, _| Entry::id(thread.pid)),
        ("tid", |thread, _| Entry::id(thread.tid)),
        ("process", |thread, _| {
            Entry::text(thread.process.as_deref())
        }),
        ("process_type", |thread, _| {
            Entry::text(thread.process_type.as_deref())
        }),
        ("chrome_type", |thread, _| {
            Entry::text(thread.chrome_type.as_deref())
        }),
        ("chrome_subtype", |thread, _| {
            Entry::text(thread.chrome_subtype.as_deref())
        }),
        ("name", |thread, _| Entry::text(thread.name.as_deref())),
        ("idle_wakeups", |thread, _| {
            Entry::count(thread.idle_wakeups)
        }),
        ("rate", |thread, _| Entry::decimal(thread.rate, 3)),
        ("percent", |thread, summary| {
            Entry::decimal(percent_of(thread.idle_wakeups, summary.idle_wakeups), 2)
        }),
        ("by_interrupt", |thread, _| {
            Entry::count(thread.by_interrupt)
        }),
        ("interrupt_percent", |thread, _| {
            Entry::decimal(percent_of(thread.by_interrupt, thread.idle_wakeups), 2)
        }),
        ("interrupt_rate", |thread, _| {
            Entry::decimal(thread.interrupt_rate, 3)
        }),
        ("context_switches", |thread, _| {
            Entry::count(thread.context_switches)
        }),
        ("woken_stacks", |thread, _| {
            Entry::count(thread.woken_stacks as u64)
        }),
        ("waker_stacks", |thread, _| {
            Entry::count(thread.waker_stacks as u64)
        }),
        ("avg_wait_ms", |thread, _| {
            Entry::decimal(thread.avg_wait_ms, 3)
        }),
        ("max_wait_ms", |thread, _| {
            Entry::decimal(thread.max_wait_ms, 3)
        }),
        ("avg_ready_us", |thread, _| {
            Entry::decimal(thread.avg_ready_us, 3)
        }),
        ("max_ready_us", |thread, _| {
            Entry::decimal(thread.max_ready_us, 3)
        }),
        ("avg_run_us", |thread, _| {
            Entry::decimal(thread.avg_run_us, 3)
        }),
        ("period_ms", |thread, _| Entry::decimal(thread.period_ms, 3)),
        ("wait_reason", |thread, _| {
            Entry::text(thread.wait_reason.as_deref())
        }),
        ("timeout_ms", |thread, _| {
            Entry::decimal(thread.timeout_ms, 3)
        }),
        ("timer_slack_us", |thread, _| {
            Entry::decimal(thread.timer_slack_us, 3)
        }),
    ];
    let row = |thread| {
        COLUMNS
            .iter()
            .map(|(_, cell)| cell(thread, summary))
            .collect()
    };
    Grid {
        headings: COLUMNS.iter().map(|column| column.0).collect(),
        rows: summary.threads.iter().map(row).collect(),
    }
}
