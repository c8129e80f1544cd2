//! The `check` command, which fails a build that wakes too often, or is too costly or slow.

mod print;
mod verdicts;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Arg, ArgGroup, Args};
use tempfile::TempDir;
use verdicts::Judge;

use super::form::Form;
use super::job::Job;
use super::recorder_args::RecorderArgs;
use super::report_args::TraceReportArgs;
use super::trace_args::parse_amount;
use super::{messages, output};
use crate::input::Reader;
use crate::record::record;
use crate::wakeups::TraceOptions;
use crate::{Error, ErrorKind, Report, Result, TableFormat, Warning, WarningKind};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("limit").required(true).multiple(true))]
#[command(mut_args = inputs_or_command)]
pub(super) struct CheckArgs {
    /// Fail above this many wakeups per second
    #[arg(long, value_name = "N", group = "limit", value_parser = parse_amount)]
    max_rate: Option<f64>,
    /// Fail if the rate is this much above that of --diff-base
    #[arg(long, value_name = "PERCENT", group = "limit", requires = "diff_base")]
    #[arg(value_parser = |text: &str| parse_amount(text.trim_end_matches('%')))]
    max_increase: Option<f64>,
    /// Fail above this many milliseconds of CPU time a second
    #[arg(long, value_name = "MS", group = "limit", value_parser = parse_milliseconds)]
    max_cpu: Option<f64>,
    /// Fail if the longest wait that `waits` lists is longer than this
    #[arg(long, value_name = "MS", group = "limit", value_parser = parse_milliseconds)]
    max_wait: Option<f64>,
    /// Leave out the wakeups that found another program on the CPU
    #[arg(long, conflicts_with = "all_wakeups")]
    idle_only: bool,
    /// Write Markdown, for a comment on a pull request
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    report: TraceReportArgs,
    #[command(flatten)]
    recorder: RecorderArgs,
    /// A program to record and judge, in place of an input
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn inputs_or_command(argument: Arg) -> Arg {
    if argument.get_id() == "inputs" {
        argument.required(false).required_unless_present("command")
    } else {
        argument
    }
}

fn parse_milliseconds(text: &str) -> Result<f64, String> {
    parse_amount(text.trim_end_matches("ms"))
}

pub(super) fn run(args: CheckArgs) -> Result<ExitCode> {
    let started = Instant::now();
    let mut job = args.report.into_job()?;
    let _recording = choose_input(&mut job, args.recorder, args.command)?;
    let report = Report::Summary(TableFormat::Text);
    let input = job.read(&report)?;
    let mut query = input.query(&job.options)?;
    let (now, base) = query.footprints()?;
    let judge = Judge::new(&now, args.idle_only)?;

    let mut verdicts = Vec::new();
    verdicts.extend(args.max_rate.map(|most| judge.rate(most)));
    verdicts.extend(
        args.max_increase
            .zip(base.as_ref())
            .map(|(most, base)| judge.increase(base, most)),
    );
    verdicts.extend(args.max_cpu.map(|most| judge.cpu(most)));
    if let Some(most) = args.max_wait {
        verdicts.push(judge.wait(&query.waits()?.longest, most));
    }
    verdicts::require_certainty(&verdicts)?;
    let is_loss = |warning: &Warning| warning.kind == WarningKind::LostEvents;
    let is_counted = now.lost_events > 0 || base.as_ref().is_some_and(|base| base.lost_events > 0);
    if !is_counted
        && input.warnings().iter().any(is_loss)
        && verdicts.iter().all(|verdict| verdict.passes)
    {
        return Err(Error::Invalid(
            "an unknown number of events were lost, which could change the verdict; record again"
                .to_owned(),
        ));
    }

    // A busy machine misleads only if wakeups of a busy CPU are left out.
    let counts_idle_only = args.idle_only
        || job.options.trace.processes.is_empty() && job.options.trace.threads.is_empty();
    let warnings = query
        .warnings()
        .iter()
        .filter(|warning| counts_idle_only || warning.kind != WarningKind::BusyCpus);
    let warnings: Vec<_> = warnings
        .map(|warning| job.options.wording.spell(&warning.message))
        .collect();
    if !job.output.quiet {
        if job.output.output.is_some() || !io::stdout().is_terminal() {
            messages::warn(&warnings);
        }
        if base.is_some() && args.max_increase.is_none() {
            messages::warn(&["--diff-base is not judged without --max-increase.".to_owned()]);
        }
    }
    let print = if args.markdown {
        print::as_markdown
    } else {
        print::as_text
    };
    let written = output::deliver(&Form::of(&report), &job.output, &mut |out| {
        Ok(print(&verdicts, &warnings, out)?)
    });
    if job.output.timings {
        messages::print_timings(started, input.stored_bytes());
    }
    match written {
        // A closed pipe must not turn a failure into a success.
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => {}
        other => other?,
    }
    Ok(if verdicts.iter().all(|verdict| verdict.passes) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Records any command, into the folder that it returns. The words after `--` are inputs if they
/// come after other inputs, or together can be read as a trace.
fn choose_input(
    job: &mut Job,
    recorder: RecorderArgs,
    command: Vec<OsString>,
) -> Result<Option<TempDir>> {
    if !job.inputs.is_empty() || are_inputs(&command) {
        job.inputs.extend(command.into_iter().map(Into::into));
        return Ok(None);
    }
    if !job.base.is_empty() && job.options.trace.processes.is_empty() {
        return Err(Error::Invalid(
            "name the program with -p, so that it can be found in --diff-base too".to_owned(),
        ));
    }
    let folder = crate::scratch::folder()?;
    let trace = folder.path().join("recording");
    let recorded = record(&recorder.into_plan(Vec::new(), command)?, &trace, |_| {})?;
    if let Some(failure) = recorded.failure {
        return Err(Error::Invalid(format!(
            "the command failed ({failure}), so it was not judged"
        )));
    }
    job.inputs = vec![trace];
    let options = &mut job.options.trace;
    if options.processes.is_empty() {
        options.processes = recorded.followed;
        options.children = true;
    }

    Ok(Some(folder))
}

fn are_inputs(words: &[OsString]) -> bool {
    let read = || {
        Reader::default()
            .only_for(&TraceOptions::default(), &Report::Top)
            .read_paths(words)?
            .finish()
    };
    words.first().is_none_or(|word| word == "-")
        || words.iter().all(|word| Path::new(word).is_file())
            && read().is_ok_and(|input| input.trace().is_some())
}
