//! The `processes` report.

use std::io::{self, Write};

use super::table::{Cell, Table, WIDTH};
use super::{write_json, write_warnings};
use crate::report::TableFormat;
use crate::wakeups::ProcessSummary;

pub(crate) fn write(
    processes: &[ProcessSummary],
    warnings: &[String],
    format: TableFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    // The text leaves out a count that the trace has for no process.
    let is_shown = |count: fn(&ProcessSummary) -> u64| {
        format == TableFormat::Tsv || processes.iter().any(|process| count(process) > 0)
    };
    let has_switches = is_shown(|process| process.context_switches);
    let has_samples = is_shown(|process| process.cpu_samples);
    let row = |process: &ProcessSummary| {
        vec![
            Cell::id(process.pid),
            Cell::id(process.parent_pid),
            Cell::text(process.process.as_deref()),
            Cell::text(process.process_type.as_deref()),
            Cell::count(process.threads),
            Cell::count(has_switches.then_some(process.context_switches)),
            Cell::count(has_switches.then_some(process.idle_wakeups)),
            Cell::count(has_samples.then_some(process.cpu_samples)),
            Cell::text(process.command_line.as_deref()),
        ]
    };
    let rows = processes.iter().map(row).collect();
    match format {
        TableFormat::Json => write_json(
            &serde_json::json!({ "processes": processes, "warnings": warnings }),
            out,
        ),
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
            Table { headings, rows }.write_tsv(out)
        }
        TableFormat::Text if processes.is_empty() => {
            writeln!(
                out,
                "The trace lists no processes: it was recorded without the kernel's process events."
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
            Table { headings, rows }
                .without_empty_columns()
                .write_aligned(WIDTH, out)?;
            write_warnings(warnings, out)
        }
    }
}
