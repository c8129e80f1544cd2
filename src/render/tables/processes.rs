//! The `processes` report.

use std::io::{self, Write};

use super::grid::{Entry, Grid, WIDTH};
use super::tabular::{TableFormat, Tabular, write_json, write_warnings};
use crate::Result;
use crate::render::renderer::Renderer;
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

fn write(list: &ProcessList, format: TableFormat, out: &mut dyn Write) -> io::Result<()> {
    let ProcessList {
        processes,
        warnings,
        ..
    } = list;
    // The text leaves out a count that the trace has for no process.
    let is_shown = |count: fn(&ProcessSummary) -> u64| {
        format == TableFormat::Tsv || processes.iter().any(|process| count(process) > 0)
    };
    let has_switches = is_shown(|process| process.context_switches);
    let has_samples = is_shown(|process| process.cpu_samples);
    let row = |process: &ProcessSummary| {
        vec![
            Entry::id(process.pid),
            Entry::id(process.parent_pid),
            Entry::text(process.process.as_deref()),
            Entry::text(process.process_type.as_deref()),
            Entry::count(process.threads),
            Entry::count(has_switches.then_some(process.context_switches)),
            Entry::count(has_switches.then_some(process.idle_wakeups)),
            Entry::count(has_samples.then_some(process.cpu_samples)),
            Entry::text(process.command_line.as_deref()),
        ]
    };
    match format {
        TableFormat::Json => write_json(list, out),
        TableFormat::Tsv => {
            let headings = vec![
                "pid",
                "parent_pid",
                "process",
                "process_type",
                "threads",
                "context_switches",
                "idle_wakeups",
                "cpu_samples",
                "command_line",
            ];
            let rows = processes.iter().map(row).collect();
            Grid { headings, rows }.write_tsv(out)
        }
        TableFormat::Text if processes.is_empty() => {
            writeln!(
                out,
                "The trace lists no processes: it was recorded without the kernel's process \
                 events."
            )?;
            write_warnings(warnings, out)
        }
        TableFormat::Text => {
            let headings = vec![
                "PID",
                "Parent",
                "Process",
                "Type",
                "Threads",
                "Switches",
                "Wakeups",
                "Samples",
                "Command line",
            ];
            let rows = with_unknown_as_one(processes).iter().map(row).collect();
            Grid { headings, rows }
                .without_empty_columns()
                .write_aligned(WIDTH, out)?;
            write_warnings(warnings, out)
        }
    }
}
