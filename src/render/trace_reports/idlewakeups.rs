//! The summary with the sections and columns of google/IdleWakeups, for scripts that read those.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::tabular::percent_of;
use crate::Result;
use crate::render::renderer::Renderer;
use crate::render::table::{Cell, Column, Medium, Table, TableBuilder};
use crate::util::text::Terminal;
use crate::wakeups::{Summary, ThreadSummary};

#[derive(Clone, Debug, Default)]
pub(crate) struct IdleWakeupsTable {
    /// The process filter, as the headings show it.
    pub filter: String,
    /// Separate the columns by tabs.
    pub is_tabbed: bool,
}

fn column(title: &'static str, decimals: usize) -> Column {
    Column::new(title, title).decimals(decimals, decimals)
}

fn whole(rate: Option<f64>) -> Cell {
    Cell::figure(rate.map(f64::round))
}

impl Renderer<Summary> for IdleWakeupsTable {
    fn render(&self, summary: &Summary, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "High level summary:\n")?;
        for (name, value, decimals) in [
            ("Duration (msec)", Cell::ms(summary.duration_s * 1e3), 2),
            ("Process filter", Cell::text(&*self.filter), 0),
            (
                "Context switches (On-CPU)",
                Cell::count(summary.context_switches),
                0,
            ),
            ("Idle wakeups", Cell::count(summary.idle_wakeups), 0),
            ("Idle wakeups/sec", whole(summary.rate), 0),
            (
                "Idle wakeups (%)",
                Cell::figure(percent_of(summary.idle_wakeups, summary.context_switches)),
                2,
            ),
        ] {
            self.write_pair(name, &value, decimals, out)?;
        }

        writeln!(out, "\nWaker processes:\n")?;
        let wakers = &summary.wakers_of_all_switches;
        let mut by_count: Vec<_> = wakers
            .iter()
            .map(|(name, &count)| (name.as_str(), count))
            .collect();
        by_count.sort_by_key(|&(_, count)| Reverse(count));
        for (name, count) in by_count.into_iter().chain([("", wakers.values().sum())]) {
            self.write_pair(name, &Cell::count(count), 0, out)?;
        }

        let filter = Terminal(&self.filter);
        writeln!(
            out,
            "\nPrevious C-State (Idle -> {filter}) distribution with C-states as keys:\n"
        )?;
        self.write_states(summary, out)?;
        writeln!(
            out,
            "\nIdle-wakeup (Idle -> {filter}) distribution with thread IDs (TIDs) as keys:\n"
        )?;
        writeln!(
            out,
            "Count includes DPC, the wakeups by a deferred procedure call. The stack columns count distinct stacks."
        )?;
        writeln!(
            out,
            "Wait runs from switch-out to the ready event, and Ready from there to switch-in.\n"
        )?;
        Ok(self.write_threads(summary, out)?)
    }
}

impl IdleWakeupsTable {
    fn table<'a, T>(&self, rows: &'a [T]) -> TableBuilder<'a, T> {
        Table::of(
            rows,
            if self.is_tabbed {
                Medium::Spreadsheet
            } else {
                Medium::Terminal
            },
        )
    }

    fn write_table<T>(&self, table: TableBuilder<'_, T>, out: &mut dyn Write) -> io::Result<()> {
        let table = table.build_with_blank_columns();
        match self.is_tabbed {
            true => table.write(out),
            false => table
                .lines(usize::MAX)
                .iter()
                .try_for_each(|line| writeln!(out, "{line}")),
        }
    }

    fn write_pair(
        &self,
        name: &str,
        value: &Cell,
        decimals: usize,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let name = Cell::text(name);
        match self.is_tabbed {
            true => writeln!(
                out,
                "{}\t{}",
                name.for_spreadsheet(0),
                value.for_spreadsheet(decimals)
            ),
            false => writeln!(
                out,
                "{:<25} : {}",
                name.for_terminal(0),
                value.for_terminal(decimals)
            ),
        }
    }

    /// The last row is the total.
    fn write_states(&self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        let states = summary
            .c_states
            .iter()
            .map(|(&state, &count)| (Some(state), count));
        let rows: Vec<_> = states
            .chain([(None, summary.c_states.values().sum())])
            .collect();
        let table = self
            .table(&rows)
            .column(column("C-State", 0), |&(state, _)| Cell::id(state))
            .column(column("Count", 0), |&(_, count)| Cell::count(count))
            .column(column("Count (%)", 2), |&(state, count)| {
                Cell::figure(state.and(percent_of(count, summary.idle_wakeups)))
            });
        self.write_table(table, out)
    }

    /// The last row is the total.
    fn write_threads(&self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        let threads = summary.threads.iter();
        let total = ThreadSummary {
            idle_wakeups: summary.idle_wakeups,
            rate: summary.rate,
            by_interrupt: summary.by_interrupt,
            interrupt_rate: summary
                .rate
                .map(|_| summary.by_interrupt as f64 / summary.duration_s),
            woken_stacks: threads.clone().map(|thread| thread.woken_stacks).sum(),
            waker_stacks: threads.clone().map(|thread| thread.waker_stacks).sum(),
            ..ThreadSummary::default()
        };
        let rows: Vec<_> = threads.chain([&total]).collect();
        let table = self
            .table(&rows)
            .column(column("TID", 0), |&thread| {
                Cell::id((!std::ptr::eq(thread, &total)).then_some(thread.tid))
            })
            .column(column("PID", 0), |thread| Cell::id(thread.pid))
            .column(column("Process", 0), |thread| {
                Cell::text(thread.process.as_deref())
            })
            .column(column("Chrome Type", 0), |thread| {
                Cell::text(thread.chrome_type.as_deref())
            })
            .column(column("Chrome Subtype", 0), |thread| {
                Cell::text(thread.chrome_subtype.as_deref())
            })
            .column(column("Thread Name", 0), |thread| {
                Cell::text(thread.name.as_deref())
            })
            .column(column("Count", 0), |thread| {
                Cell::count(thread.idle_wakeups)
            })
            .column(column("Count/sec", 0), |thread| whole(thread.rate))
            .column(column("DPC", 0), |thread| Cell::count(thread.by_interrupt))
            .column(column("DPC (%)", 2), |thread| {
                Cell::figure(percent_of(thread.by_interrupt, thread.idle_wakeups))
            })
            .column(column("DPC/sec", 0), |thread| whole(thread.interrupt_rate))
            .column(column("Woken Stacks", 0), |thread| {
                Cell::count(thread.woken_stacks as u64)
            })
            .column(column("Waker Stacks", 0), |thread| {
                Cell::count(thread.waker_stacks as u64)
            })
            .column(column("Avg Wait (msec)", 1), |thread| {
                Cell::ms(thread.avg_wait_ms)
            })
            .column(column("Max Wait", 1), |thread| Cell::ms(thread.max_wait_ms))
            .column(column("Avg Ready (usec)", 1), |thread| {
                Cell::us(thread.avg_ready_us)
            })
            .column(column("Max Ready", 1), |thread| {
                Cell::us(thread.max_ready_us)
            });
        self.write_table(table, out)
    }
}
