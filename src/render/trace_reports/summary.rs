//! The `summary` report.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::tabular::{
    TableFormat, Tabular, first, percent_of, with_rates, write_json, write_warnings,
};
use crate::render::renderer::Renderer;
use crate::render::table::{Cell, Column, Medium, Table, Value, write_wrapped};
use crate::util::text::{grouped, listed};
use crate::wakeups::{Diff, ProcessCost, Summary, ThreadChange, ThreadSummary};
use crate::{Message, Result, Setting};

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
                change_table(&diff.threads, Medium::Spreadsheet).write(out)?
            }
            (TableFormat::Tsv, None) => {
                thread_table(&summary.threads, summary.idle_wakeups, Medium::Spreadsheet)
                    .write(out)?
            }
            (TableFormat::Text, _) => write_text(summary, self, out)?,
        }
        Ok(())
    }
}

fn write_text(summary: &Summary, table: &Tabular, out: &mut dyn Write) -> io::Result<()> {
    let whole_formats = table.whole_formats();
    let what = if summary.counts_busy_wakeups {
        "wakeups"
    } else {
        "idle wakeups"
    };
    if let Some(diff) = &summary.diff {
        write_diff(summary, diff, what, out)?;
    }
    for (rank, finding) in summary.findings.iter().enumerate() {
        let share = percent_of(finding.wakeups, summary.counted_wakeups).unwrap_or(0.0);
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
        process_table(&notable(&summary.processes), Medium::Terminal).write(out)?;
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
    if let Some(start_up) = summary.start_up {
        write_wrapped("Window    ", &table.wording.spell(&start_up.note()), out)?;
    }
    if let Some(suspends) = &summary.suspends {
        write_wrapped("Sleep     ", &suspends.note(), out)?;
    }
    if summary.all_idle_wakeups > 0 {
        let count = summary.all_idle_wakeups;
        let text = format!(
            "{}{} found every CPU idle; those cost the most",
            grouped(count),
            share(count)
        );
        write_wrapped("All idle  ", &text, out)?;
    }
    if !summary.followed.is_empty() {
        let names = listed(&summary.followed, SHOWN_PROCESSES);
        let text = Message::from(format!("{names}, as recorded. "))
            + Setting::AllProcesses
            + " has the whole machine";
        write_wrapped("Programs  ", &table.wording.spell(&text), out)?;
    }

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
        let mut text = format!("{} {what} of its own, which are left out", grouped(count));
        if summary.includes_sampling {
            text +=
                ". CPU and run times include its sampling, which can double those of short runs";
        }
        write_wrapped("Recorder  ", &text, out)?;
    }
    if !summary.threads.is_empty() {
        writeln!(out)?;
        thread_table(
            first(&summary.threads, SHOWN_THREADS),
            summary.idle_wakeups,
            Medium::Terminal,
        )
        .write(out)?;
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
        change_table(&changed, Medium::Terminal).write(out)?;
        writeln!(out, "\nWhat wakes now:")?;
    }
    Ok(())
}

pub(crate) fn change_table(threads: &[ThreadChange], medium: Medium) -> Table {
    let table = Table::of(threads, medium)
        .column(Column::page_only("Thread"), |thread| {
            Cell::text(thread.name.as_deref().unwrap_or("unnamed threads"))
        })
        .column(Column::new("process", "Process"), |thread| {
            Cell::text(thread.process.as_deref())
        })
        .column(Column::new("name", "Thread").not_on_page(), |thread| {
            Cell::text(thread.name.as_deref())
        });
    with_rates(table, |thread| [thread.base_rate, thread.rate])
        .column(
            Column::new("change_percent", "Change %")
                .not_on_page()
                .decimals(1, 1),
            |thread| {
                Cell::change(
                    (thread.base_rate > 0.0).then(|| 100.0 * thread.change / thread.base_rate),
                )
            },
        )
        .build()
}

/// The processes that wake most often, and then those that take the most CPU time.
fn notable(processes: &[ProcessCost]) -> Vec<ProcessCost> {
    let (wakers, others) = processes.split_at(processes.len().min(SHOWN_PROCESSES));
    let cpu = |process: &ProcessCost| process.cpu_ms_per_s.unwrap_or(0.0);
    let mut busy: Vec<_> = others
        .iter()
        .filter(|process| cpu(process) >= BUSY_MS_PER_S)
        .collect();
    busy.sort_by(|a, b| cpu(b).total_cmp(&cpu(a)));
    wakers
        .iter()
        .chain(busy.into_iter().take(SHOWN_PROCESSES))
        .cloned()
        .collect()
}

/// A process's name, type and id in one cell, as a page has them.
fn process_cell(name: &Option<String>, kind: &Option<String>, pid: Option<u32>) -> Cell {
    let kind = kind.iter().map(|kind| format!(" ({kind})"));
    Cell::text(&*name.iter().cloned().chain(kind).collect::<String>()).with_note(pid)
}

pub(crate) fn process_table(processes: &[ProcessCost], medium: Medium) -> Table {
    let of_others = "Wakeups per second that it causes in other processes";
    Table::of(processes, medium)
        .column(Column::page_only("Process"), |process| {
            process_cell(&process.process, &process.process_type, process.pid)
        })
        .column(Column::shown("PID").not_on_page(), |process| {
            Cell::id(process.pid)
        })
        .column(Column::shown("Process").not_on_page(), |process| {
            Cell::text(process.process.as_deref())
        })
        .column(Column::shown("Type").not_on_page(), |process| {
            Cell::text(process.process_type.as_deref())
        })
        .column(Column::shown("Wakeups/s").sort_key(), |process| {
            Cell::figure(process.rate)
        })
        .column(Column::shown("Of others/s").help(of_others), |process| {
            Cell::figure(process.caused_rate)
        })
        .column(Column::shown("CPU ms/s"), |process| {
            Cell::figure(process.cpu_ms_per_s).with_bar(process.cpu_ms_per_s.map(|ms| ms / 1e3))
        })
        .build()
}

/// `total` is the wakeups of all threads.
pub(crate) fn thread_table(threads: &[ThreadSummary], total: u64, medium: Medium) -> Table {
    let text = |text: &Option<String>| Cell::text(text.as_deref());
    let interrupt_share = |thread: &ThreadSummary| {
        Cell::share(thread.by_interrupt as f64, thread.idle_wakeups as f64)
    };
    let by_interrupt = "Wakeups that came from a timer or a device, not from another thread";
    let knows_interrupts =
        medium != Medium::Page || threads.iter().any(|thread| thread.by_interrupt > 0);
    let period = Column::shown("Period ms")
        .on_page("Period")
        .help("The median interval, if the wakeups are regular");
    let wait = Column::new("avg_wait_ms", "Wait ms")
        .on_page("Wait")
        .help("Mean time asleep before a wakeup");
    let ready = Column::new("avg_ready_us", "Ready µs")
        .on_page("Ready")
        .help("Mean time from being woken to getting a CPU");
    let run = Column::new("avg_run_us", "Run µs")
        .on_page("Run")
        .help("Mean time on the CPU after a wakeup");
    Table::of(threads, medium)
        .column(Column::page_only("Thread"), |thread| {
            Cell::text(thread.name.as_deref().unwrap_or("thread")).with_note(Some(thread.tid))
        })
        .column(Column::page_only("Process"), |thread| {
            process_cell(&thread.process, &thread.process_type, thread.pid)
        })
        .column(Column::new("pid", "PID").not_on_page(), |thread| {
            Cell::id(thread.pid)
        })
        .column(Column::new("tid", "TID").not_on_page(), |thread| {
            Cell::id(thread.tid)
        })
        .column(Column::new("process", "Process").not_on_page(), |thread| {
            text(&thread.process)
        })
        .column(
            Column::new("process_type", "Type").not_on_page(),
            |thread| text(&thread.process_type),
        )
        .column(Column::tsv_only("chrome_type"), |thread| {
            text(&thread.chrome_type)
        })
        .column(Column::tsv_only("chrome_subtype"), |thread| {
            text(&thread.chrome_subtype)
        })
        .column(Column::new("name", "Thread").not_on_page(), |thread| {
            text(&thread.name)
        })
        .column(
            Column::new("idle_wakeups", "Wakeups").sort_key(),
            |thread| Cell::count(thread.idle_wakeups),
        )
        .column(
            Column::new("rate", "Per s").on_page("Per second"),
            |thread| Cell::figure(thread.rate),
        )
        .column(
            Column::tsv_only("percent")
                .on_page("Share")
                .help("Of all wakeups")
                .decimals(2, 2),
            |thread| Cell::share(thread.idle_wakeups as f64, total as f64),
        )
        .column(
            Column::tsv_only("by_interrupt")
                .on_page("By interrupt")
                .help(by_interrupt),
            |thread| Cell::count(knows_interrupts.then_some(thread.by_interrupt)),
        )
        .column(
            Column::new("interrupt_percent", "Intr %")
                .not_on_page()
                .decimals(0, 2),
            |thread| match (medium, thread.avg_ready_us) {
                // Without ready events, no waker is known.
                (Medium::Terminal, None) => Cell::default(),
                _ => interrupt_share(thread),
            },
        )
        .column(Column::tsv_only("interrupt_rate"), |thread| {
            Cell::figure(thread.interrupt_rate)
        })
        .column(Column::tsv_only("context_switches"), |thread| {
            Cell::count(thread.context_switches)
        })
        .column(Column::tsv_only("woken_stacks"), |thread| {
            Cell::count(thread.woken_stacks as u64)
        })
        .column(Column::tsv_only("waker_stacks"), |thread| {
            Cell::count(thread.waker_stacks as u64)
        })
        .column(period, |thread| Cell {
            decimals: (thread.period_ms < Some(1.0)).then_some(3),
            ..Cell::ms(thread.period_ms)
        })
        .column(Column::page_only("Intervals"), |thread| {
            Value::Intervals(thread.intervals.clone()).into()
        })
        .column(wait, |thread| Cell::ms(thread.avg_wait_ms))
        .column(Column::tsv_only("max_wait_ms"), |thread| {
            Cell::ms(thread.max_wait_ms)
        })
        .column(ready.decimals(0, 3), |thread| Cell::us(thread.avg_ready_us))
        .column(Column::tsv_only("max_ready_us"), |thread| {
            Cell::us(thread.max_ready_us)
        })
        .column(run.decimals(0, 3), |thread| Cell::us(thread.avg_run_us))
        .column(Column::tsv_only("period_ms"), |thread| {
            Cell::ms(thread.period_ms)
        })
        .column(
            Column::new("wait_reason", "Wait reason").not_on_page(),
            |thread| match (medium, thread.avg_wait_ms) {
                (Medium::Terminal, Some(_)) => Cell::default(),
                _ => text(&thread.wait_reason),
            },
        )
        .column(Column::tsv_only("timeout_ms"), |thread| {
            Cell::ms(thread.timeout_ms)
        })
        .column(Column::tsv_only("timer_slack_us"), |thread| {
            Cell::us(thread.timer_slack_us)
        })
        .build()
}
