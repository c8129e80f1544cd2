//! The `waits` report.

use std::io::{self, Write};

use super::tabular::{TableFormat, Tabular, first, write_json, write_warnings};
use crate::render::Renderer;
use crate::render::table::{Cell, Column, Medium, Table, write_wrapped};

use crate::wakeups::{LongWait, ThreadWaits, WaitChange, WaitReport};
use crate::{Message, Result, Setting};

const SHOWN_WAITS: usize = 8;
const SHOWN_ROWS: usize = 20;
const SHOWN_FRAMES: usize = 6;

impl Renderer<WaitReport> for Tabular {
    fn render(&self, waits: &WaitReport, out: &mut dyn Write) -> Result<()> {
        match (self.format, &waits.changes) {
            (TableFormat::Json, _) => write_json(waits, out)?,
            (TableFormat::Tsv, Some(changes)) => {
                change_table(changes, Medium::Spreadsheet).write(out)?
            }
            (TableFormat::Tsv, None) => {
                thread_table(&waits.threads, Medium::Spreadsheet).write(out)?
            }
            (TableFormat::Text, _) => self.write_waits(waits, out)?,
        }
        Ok(())
    }
}

impl Tabular {
    fn write_waits(&self, waits: &WaitReport, out: &mut dyn Write) -> io::Result<()> {
        if let Some(changes) = &waits.changes {
            writeln!(
                out,
                "Time blocked, ready or preempted, in ms a second, and the longest wait.\n"
            )?;
            change_table(first(changes, SHOWN_ROWS), Medium::Terminal).write(out)?;
            writeln!(out, "\nNow:")?;
        }
        let title = match (waits.longest.is_empty(), waits.is_of_followed) {
            (true, _) => {
                Message::from("No wait held a thread up. ")
                    + Setting::AllWaits
                    + " lists sleeps too."
            }
            (false, true) => {
                Message::from("The longest waits of the programs that were followed; ")
                    + Setting::AllProcesses
                    + " has everyone's:"
            }
            (false, false) => "The longest waits:".into(),
        };
        writeln!(out, "{}", self.wording.spell(&title))?;
        for (rank, wait) in waits.longest.iter().take(SHOWN_WAITS).enumerate() {
            write_wait(rank + 1, wait, out)?;
        }
        if !waits.threads.is_empty() {
            writeln!(out)?;
            thread_table(first(&waits.threads, SHOWN_ROWS), Medium::Terminal).write(out)?;
        }
        if let Some(more @ 1..) = waits.threads.len().checked_sub(SHOWN_ROWS) {
            writeln!(
                out,
                "{more} more threads were held up less. {} have them all.",
                self.whole_formats()
            )?;
        }
        write_warnings(&waits.warnings, out)
    }
}

fn write_wait(rank: usize, wait: &LongWait, out: &mut dyn Write) -> io::Result<()> {
    let summary = |wait: &LongWait| {
        format!(
            "{} at {:.3} s: {}",
            wait.length(),
            wait.start_s,
            wait.description()
        )
    };
    write_wrapped(&format!("{rank}. "), &summary(wait), out)?;
    for (lead, stack) in [
        ("     stack  ", &wait.stack),
        ("     by     ", &wait.by_stack),
    ] {
        if !stack.is_empty() {
            let more = (stack.len() > SHOWN_FRAMES).then_some("…");
            let frames: Vec<_> = stack
                .iter()
                .take(SHOWN_FRAMES)
                .map(String::as_str)
                .chain(more)
                .collect();
            write_wrapped(lead, &frames.join(" ← "), out)?;
        }
    }
    wait.critical_path
        .iter()
        .try_for_each(|step| write_wrapped("     after  ", &summary(step), out))
}

pub(crate) fn thread_table(threads: &[ThreadWaits], medium: Medium) -> Table {
    let name =
        |thread: &ThreadWaits| Cell::text(thread.name.as_deref().or(thread.process.as_deref()));
    let blocked = Column::new("blocked_ms", "Blocked")
        .help("In waits that cannot be interrupted, as for a disk");
    let knows_ready = |thread: &ThreadWaits| thread.ready_us.max.is_some() || thread.ready_ms > 0.0;
    let has_ready_times = threads.iter().any(knows_ready);
    let delay = |key, title| Column::new(key, title).decimals(0, 2);
    let median = delay("ready_p50_us", "Ready µs: median")
        .on_page("Ready: median")
        .help("From being woken to getting a CPU");
    Table::of(threads, medium)
        .column(Column::new("pid", "PID").not_on_page(), |thread| {
            Cell::id(thread.pid)
        })
        .column(Column::new("tid", "TID").not_on_page(), |thread| {
            Cell::id(thread.tid)
        })
        .column(Column::new("name", "Thread"), |thread| {
            name(thread).with_note(Some(thread.tid))
        })
        .column(Column::new("run_ms", "Run ms").on_page("Run"), |thread| {
            Cell::ms(thread.run_ms)
        })
        .column(Column::new("asleep_ms", "Asleep"), |thread| {
            Cell::ms(thread.asleep_ms)
        })
        .column(blocked, |thread| Cell::ms(thread.blocked_ms))
        .column(Column::new("ready_ms", "Ready"), |thread| {
            Cell::ms(has_ready_times.then_some(thread.ready_ms))
        })
        .column(
            Column::new("preempted_ms", "Preempted").help("Kept off the CPU by another thread"),
            |thread| Cell::ms(thread.preempted_ms),
        )
        .column(median, |thread| Cell::us(thread.ready_us.p50))
        .column(delay("ready_p99_us", "99%"), |thread| {
            Cell::us(thread.ready_us.p99)
        })
        .column(delay("ready_max_us", "Max"), |thread| {
            Cell::us(thread.ready_us.max)
        })
        .build()
}

pub(crate) fn change_table(changes: &[WaitChange], medium: Medium) -> Table {
    let column =
        |key, title, page_title| Column::new(key, title).on_page(page_title).decimals(2, 2);
    let late = "Blocked, ready or preempted, per second";
    Table::of(changes, medium)
        .column(Column::page_only("Thread"), |thread| {
            Cell::text(&*thread.name)
        })
        .column(
            column("base_late_ms_per_s", "Base late", "Late before").help(late),
            |thread| Cell::ms(thread.base_late_ms_per_s),
        )
        .column(
            column("late_ms_per_s", "Now late", "Late after"),
            |thread| Cell::ms(thread.late_ms_per_s),
        )
        .column(
            column("base_longest_ms", "Base longest ms", "Longest before"),
            |thread| Cell::ms(thread.base_longest_ms),
        )
        .column(
            column("longest_ms", "Now longest ms", "Longest after"),
            |thread| Cell::ms(thread.longest_ms),
        )
        .column(Column::new("name", "Thread").not_on_page(), |thread| {
            Cell::text(&*thread.name)
        })
        .build()
}

/// A page's table of the longest waits, which a terminal has as paragraphs.
pub(crate) fn longest_table(waits: &[LongWait]) -> Table {
    let critical_path = |wait: &LongWait| {
        let step = |step: &LongWait| format!("after {} of {}", step.length(), step.description());
        wait.critical_path
            .iter()
            .map(step)
            .reduce(|all, next| format!("{all}; {next}"))
    };
    Table::of(waits, Medium::Page)
        .column(Column::shown("Length").sort_key(), |wait| {
            Cell::formatted(wait.length(), wait.duration_ms)
        })
        .column(
            Column::shown("At").help("Seconds from the start of the trace"),
            |wait| Cell::formatted(format!("{:.3} s", wait.start_s), wait.start_s),
        )
        .column(Column::shown("Wait"), |wait| {
            Cell::text(&*wait.description()).with_note(critical_path(wait))
        })
        .build()
}
