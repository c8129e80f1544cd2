//! The `check` command, which fails a build that wakes too often, or is too costly or slow.
//!
//! It judges what the program did, whatever else the machine was doing. If it cannot know, it gives
//! no verdict.

mod evidence;
mod limits;
mod outcome;
mod print;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Arg, ArgGroup, Args};
use evidence::Evidence;
use limits::Limits;
use outcome::Outcome;

use super::job::Job;
use super::output_format::OutputFormat;
use super::recorder_args::RecorderArgs;
use super::report_args::TraceReportArgs;
use super::{messages, output};
use crate::input::Reader;
use crate::record::{CommandRun, Plan, Tracing};
use crate::render::{Renderer, WakeSummary};
use crate::symbols::CopyDetail;
use crate::{Error, ErrorKind, Report, Result, TableFormat};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("purpose").required(true).multiple(true))]
#[command(mut_args = inputs_or_command)]
#[command(
    after_help = "The exit status is 0 if all limits hold, 1 if one fails, and 2 if that cannot be known."
)]
pub(super) struct CheckArgs {
    #[command(flatten)]
    limits: Limits,
    /// Write Markdown, for a comment on a pull request
    #[arg(long)]
    markdown: bool,
    /// Write JSON, which also serves as a later check's --diff-base
    #[arg(long, group = "purpose", conflicts_with = "markdown")]
    json: bool,
    #[command(flatten)]
    report: TraceReportArgs,
    #[command(flatten)]
    recorder: RecorderArgs,
    /// A program to run and judge, in place of an input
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

pub(super) fn run(args: CheckArgs) -> Result<ExitCode> {
    let started = Instant::now();
    let limits = args.limits;
    let mut job = args.report.into_job()?;
    job.options.trace.all_wakeups = !job.options.trace.idle_only;
    job.options.trace.check()?;
    let output = job.output.output.clone();
    output.iter().try_for_each(|path| job.check_output(path))?;
    let is_named = |extension| {
        output
            .as_deref()
            .and_then(Path::extension)
            .is_some_and(|own| own.eq_ignore_ascii_case(extension))
    };
    let is_markdown = args.markdown || (!args.json && is_named("md"));
    let print = match (args.json, is_markdown) {
        (true, _) => print::as_json,
        (_, true) => print::as_markdown,
        _ if is_named("json") => print::as_json,

        _ => print::as_text,
    };
    let baseline = outcome::take_baseline(&mut job)?;

    let mut folder = None;
    let mut command_run = None;
    if !job.inputs.is_empty() || are_inputs(&args.command) {
        job.inputs.extend(args.command.into_iter().map(Into::into));
    } else {
        let trace = folder
            .insert(crate::util::scratch::folder()?)
            .path()
            .join("recording");
        let plan = args.recorder.into_plan(Vec::new(), args.command)?;
        let frees_stdout =
            (args.json || args.markdown) && output.as_ref().is_none_or(|path| path == "-");
        command_run = Some(try_command(plan, &limits, &mut job, &trace, frees_stdout)?);
    }
    let evidence = Evidence::gather(
        &mut job,
        command_run.as_ref(),
        baseline,
        &limits,
        is_markdown,
    )?;
    let outcome = Outcome::of(&evidence, &limits)?;
    command_run
        .iter()
        .try_for_each(CommandRun::require_no_interrupt)?;

    if !job.output.quiet {
        if output.is_some() || !io::stdout().is_terminal() {
            messages::warn(&outcome.warnings);
        }
        if evidence.base.is_some() && limits.max_increase.is_none() {
            messages::warn(&["--diff-base is not judged without --max-increase.".to_owned()]);
        }
    }
    let form = OutputFormat::of(&Report::Summary(TableFormat::Text));
    let written = output::deliver(&form, &job.output, &mut |out| {
        print(&outcome, out)?;
        evidence.wake_graph.iter().try_for_each(|graph| {
            writeln!(out)?;
            WakeSummary.render(graph, out)
        })
    });
    if job.output.timings {
        messages::print_timings(started, evidence.stored_bytes);
    }
    match written {
        // A closed pipe must not turn a failure into a success.
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => {}
        other => other?,
    }
    Ok(if outcome.passes() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Runs the command, and makes any trace of it the job's input.
fn try_command(
    plan: Plan,
    limits: &Limits,
    job: &mut Job,
    trace: &Path,
    frees_stdout: bool,
) -> Result<CommandRun> {
    let options = &job.options.trace;
    let needs = [
        ("--max-wait", limits.max_wait.is_some()),
        ("--idle-only", !options.all_wakeups),
        ("--all-processes", options.all_processes),
    ];
    let need = needs
        .into_iter()
        .find_map(|(option, is_given)| is_given.then_some(option));
    let tracing = match need {
        Some(_) => Tracing::Required,
        // Only a trace has the processes outside the command.
        None if limits.max_cpu.is_some() && options.processes.is_empty() => Tracing::Avoided,
        None => Tracing::Wanted,
    };
    let plan = Plan {
        samples: false,
        marks: [options.from_s, options.to_s]
            .into_iter()
            .flatten()
            .filter_map(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .collect(),
        waits_for_descendants: true,
        ..plan
    };
    let say = if job.output.quiet {
        |_: &str| {}
    } else {
        messages::note
    };
    let about_need = |error: Error| match need {
        Some(option) if error.kind() == ErrorKind::Io(io::ErrorKind::PermissionDenied) => {
            error.about(format!("{option} needs a trace"))
        }
        _ => error,
    };
    let command_run =
        CommandRun::run(&plan, tracing, trace, frees_stdout, say).map_err(about_need)?;
    if command_run.is_traced {
        job.inputs = vec![trace.to_owned()];
        job.symbols.copies = Some(CopyDetail::Lines);
    }
    Ok(command_run)
}

/// Whether the words after `--` can together be read as a trace, and so are no command.
fn are_inputs(words: &[OsString]) -> bool {
    let read = || Reader::default().read_paths(words)?.finish();
    words.first().is_none_or(|word| word == "-")
        || words.iter().all(|word| Path::new(word).is_file())
            && read().is_ok_and(|input| input.trace().is_some())
}
