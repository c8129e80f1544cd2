//! The `processes` report.

use std::io::{self, Write};

use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::Result;
use crate::render::renderer::Renderer;
use crate::render::table::{Cell, Column, Medium, Table};
use crate::wakeups::{ProcessList, ProcessSummary};

impl Renderer<ProcessList> for Tabular {
    fn render(&self, list: &ProcessList, out: &mut dyn Write) -> Result<()> {
        Ok(write(list, self.format, out)?)
    }
}

/// Rows with neither an id nor a name could not be told apart, so they are added up, and come last.
fn with_unknown_as_one(processes: &[ProcessSummary]) -> Vec<ProcessSummary> {
    let is_known = |row: &ProcessSummary| row.pid.is_some() || row.process.is_some();
    let (mut rows, unknown): (Vec<_>, Vec<_>) = processes.iter().cloned().partition(is_known);
    let mut sum = ProcessSummary::default();
    for row in &unknown {
        sum.threads += row.threads;
        sum.context_switches += row.context_switches;
        sum.idle_wakeups += row.idle_wakeups;
        sum.cpu_samples += row.cpu_samples;
    }
    sum.process = Some("(threads of unknown processes)".to_owned());
    rows.extend((!unknown.is_empty()).then_some(sum));
    rows
}

fn process_table(processes: &[ProcessSummary], medium: Medium) -> Table {
    // The text leaves out a count that the trace has for no process.
    let is_shown = |count: fn(&ProcessSummary) -> u64| {
        medium == Medium::Spreadsheet || processes.iter().any(|process| count(process) > 0)
    };
    let has_switches = is_shown(|process| process.context_switches);
    let has_samples = is_shown(|process| process.cpu_samples);
    Table::of(processes, medium)
        .column(Column::new("pid", "PID"), |process| Cell::id(process.pid))
        .column(Column::new("parent_pid", "Parent"), |process| {
            Cell::id(process.parent_pid)
        })
        .column(Column::new("process", "Process"), |process| {
            Cell::text(process.process.as_deref())
        })
        .column(Column::new("process_type", "Type"), |process| {
            Cell::text(process.process_type.as_deref())
        })
        .column(Column::new("threads", "Threads"), |process| {
            Cell::count(process.threads)
        })
        .column(Column::new("context_switches", "Switches"), |process| {
            Cell::count(has_switches.then_some(process.context_switches))
        })
        .column(Column::new("idle_wakeups", "Wakeups"), |process| {
            Cell::count(has_switches.then_some(process.idle_wakeups))
        })
        .column(Column::new("cpu_samples", "Samples"), |process| {
            Cell::count(has_samples.then_some(process.cpu_samples))
        })
        .column(Column::new("command_line", "Command line"), |process| {
            Cell::text(process.command_line.as_deref())
        })
        .build()
}

fn write(list: &ProcessList, format: TableFormat, out: &mut dyn Write) -> io::Result<()> {
    match format {
        TableFormat::Json => return write_json(list, out),
        TableFormat::Tsv => return process_table(&list.processes, Medium::Spreadsheet).write(out),
        TableFormat::Text if list.processes.is_empty() => writeln!(
            out,
            "The trace lists no processes: it was recorded without the kernel's process events."
        )?,
        TableFormat::Text => {
            process_table(&with_unknown_as_one(&list.processes), Medium::Terminal).write(out)?
        }
    }
    write_warnings(&list.warnings, out)
}
