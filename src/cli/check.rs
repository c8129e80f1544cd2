//! The `check` command, which fails a build that wakes too often.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::{ArgGroup, Args};

use super::report_args::TraceReportArgs;
use super::trace_args::parse_amount;
use super::{messages, output};
use crate::text::Terminal;
use crate::wakeups::{Diff, Summary};
use crate::{ErrorKind, Report, Result, TableFormat};

const NAMED_THREADS: usize = 5;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("limit").required(true).multiple(true))]
pub(super) struct CheckArgs {
    /// Fail above this many wakeups per second
    #[arg(long, value_name = "N", group = "limit", value_parser = parse_amount)]
    max_rate: Option<f64>,
    /// Fail if the rate is this much above that of --diff-base
    #[arg(long, value_name = "PERCENT", group = "limit", requires = "diff_base")]
    #[arg(value_parser = |text: &str| parse_amount(text.trim_end_matches('%')))]
    max_increase: Option<f64>,
    #[command(flatten)]
    report: TraceReportArgs,
}

/// The outcome of one limit.
struct Verdict {
    passes: bool,
    text: String,
    /// The threads most responsible, if it fails.
    culprits: Vec<String>,
}

pub(super) fn run(args: CheckArgs) -> Result<ExitCode> {
    let started = Instant::now();
    let job = args.report.into_job()?;
    let report = Report::Summary(TableFormat::Text);
    let input = job.read(&report)?;
    let mut query = input.query(&job.options)?;
    let summary = query.summary_without_symbols()?;
    let by_increase = args
        .max_increase
        .zip(summary.diff.as_ref())
        .map(|(most, diff)| judge_increase(&summary, diff, most));
    let verdicts: Vec<_> = args
        .max_rate
        .map(|most| judge_rate(&summary, most))
        .into_iter()
        .chain(by_increase)
        .collect();
    if !job.output.quiet {
        if job.output.output.is_some() || !io::stdout().is_terminal() {
            messages::warn(&summary.warnings);
        }
        if summary.diff.is_some() && args.max_increase.is_none() {
            messages::warn(&["--diff-base is not judged without --max-increase.".to_owned()]);
        }
    }
    let written = output::deliver(&report, &job.output, &mut |out| {
        write(&verdicts, out)?;
        for warning in &summary.warnings {
            writeln!(out, "Warning: {}", Terminal(warning))?;
        }
        Ok(())
    });
    if job.output.timings {
        messages::print_timings(started, input.stored_bytes());
    }
    match written {
        // A closed pipe must not turn a failure into a success.
        Err(error) if error.kind() == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => {}
        other => other?,
    }
    Ok(if verdicts.iter().all(|verdict| verdict.passes) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn write(verdicts: &[Verdict], out: &mut dyn Write) -> std::io::Result<()> {
    for verdict in verdicts {
        writeln!(
            out,
            "{}: {}",
            if verdict.passes { "ok" } else { "FAILED" },
            verdict.text
        )?;
        for culprit in verdict
            .culprits
            .iter()
            .take(if verdict.passes { 0 } else { NAMED_THREADS })
        {
            writeln!(out, "  {}", Terminal(culprit))?;
        }
    }
    Ok(())
}

fn label(name: Option<&str>, process: Option<&str>) -> String {
    format!(
        "{} ({})",
        name.unwrap_or("unnamed thread"),
        process.or(name).unwrap_or("unknown process")
    )
}

fn judge_rate(summary: &Summary, most: f64) -> Verdict {
    let rate = summary.rate.unwrap_or(0.0);
    let culprits = summary.threads.iter().map(|thread| {
        let name = label(thread.name.as_deref(), thread.process.as_deref());
        format!(
            "{:8.1}/s  {name}, tid {}",
            thread.rate.unwrap_or(0.0),
            thread.tid
        )
    });
    Verdict {
        passes: rate <= most,
        text: format!("{rate:.1} wakeups per second; the limit is {most}"),
        culprits: culprits.collect(),
    }
}

fn judge_increase(summary: &Summary, diff: &Diff, most_percent: f64) -> Verdict {
    let rate = summary.rate.unwrap_or(0.0);
    let base_rate = diff.base_rate;
    let change = if base_rate > 0.0 {
        format!(" ({:+.1}%)", 100.0 * (rate / base_rate - 1.0))
    } else {
        String::new()
    };
    let culprits = diff
        .threads
        .iter()
        .filter(|thread| thread.change > 0.0)
        .map(|thread| {
            let name = label(thread.name.as_deref(), thread.process.as_deref());
            format!(
                "{:+8.1}/s  {name}: {:.1} → {:.1}",
                thread.change, thread.base_rate, thread.rate
            )
        });
    Verdict {
        passes: rate <= base_rate * (1.0 + most_percent / 100.0),
        text: format!(
            "{base_rate:.1} → {rate:.1} wakeups per second{change}; the limit is +{most_percent}%"
        ),
        culprits: culprits.collect(),
    }
}
