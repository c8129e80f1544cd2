//! The `waits` report.

use std::io::{self, Write};

use super::grid::{Entry, Grid, WIDTH, write_wrapped};
use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::render::Renderer;
use crate::text::duration_in_prose;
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
                let headings = [
                    "base_late_ms_per_s",
                    "late_ms_per_s",
                    "base_longest_ms",
                    "longest_ms",
                    "name",
                ];
                change_table(changes, headings).write_tsv(out)?;
            }
            (TableFormat::Tsv, None) => {
                let headings = [
                    "pid",
                    "tid",
                    "name",
                    "run_ms",
                    "asleep_ms",
                    "blocked_ms",
                    "ready_ms",
                    "preempted_ms",
                    "ready_p50_us",
                    "ready_p99_us",
                    "ready_max_us",
                ];
                thread_table(&waits.threads, headings, 3).write_tsv(out)?;
            }
            (TableFormat::Text, _) => self.write_waits(waits, out)?,
        }
        Ok(())
    }
}

fn first<T>(rows: &[T]) -> &[T] {
    &rows[..rows.len().min(SHOWN_ROWS)]
}

impl Tabular {
    fn write_waits(&self, waits: &WaitReport, out: &mut dyn Write) -> io::Result<()> {
        if let Some(changes) = &waits.changes {
            writeln!(
                out,
                "Time blocked, ready or preempted, in ms a second, and the longest wait.\n"
            )?;
            let headings = [
                "Base late",
                "Now late",
                "Base longest ms",
                "Now longest ms",
                "Thread",
            ];
            change_table(first(changes), headings).write_aligned(WIDTH, out)?;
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
                    + Setting::Processes
                    + " chooses others:"
            }
            (false, false) => "The longest waits:".into(),
        };
        writeln!(out, "{}", self.wording.spell(&title))?;
        for (rank, wait) in waits.longest.iter().take(SHOWN_WAITS).enumerate() {
            write_wait(rank + 1, wait, out)?;
        }
        if !waits.threads.is_empty() {
            writeln!(out)?;
            let headings = [
                "PID",
                "TID",
                "Thread",
                "Run ms",
                "Asleep",
                "Blocked",
                "Ready",
                "Preempted",
                "Ready µs: median",
                "99%",
                "Max",
            ];
            thread_table(first(&waits.threads), headings, 1).write_aligned(WIDTH, out)?;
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
            duration_in_prose(wait.duration_ms * 1e6),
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

fn thread_table(threads: &[ThreadWaits], headings: [&'static str; 11], decimals: usize) -> Grid {
    let row = |thread: &ThreadWaits| {
        let names = [
            Entry::id(thread.pid),
            Entry::id(thread.tid),
            Entry::text(thread.name.as_deref().or(thread.process.as_deref())),
        ];
        let times = [
            thread.run_ms,
            thread.asleep_ms,
            thread.blocked_ms,
            thread.ready_ms,
            thread.preempted_ms,
        ];
        let delays = [
            thread.ready_us.p50,
            thread.ready_us.p99,
            thread.ready_us.max,
        ];
        [
            &names[..],
            &times.map(|ms| Entry::decimal(ms, decimals)),
            &delays.map(|us| Entry::decimal(us, decimals - 1)),
        ]
        .concat()
    };
    Grid {
        headings: headings.to_vec(),
        rows: threads.iter().map(row).collect(),
    }
}

fn change_table(changes: &[WaitChange], headings: [&'static str; 5]) -> Grid {
    let row = |change: &WaitChange| {
        let figures = [
            change.base_late_ms_per_s,
            change.late_ms_per_s,
            change.base_longest_ms,
            change.longest_ms,
        ];
        [
            &figures.map(|figure| Entry::decimal(figure, 2))[..],
            &[Entry::text(change.name.as_str())],
        ]
        .concat()
    };
    Grid {
        headings: headings.to_vec(),
        rows: changes.iter().map(row).collect(),
    }
}
