//! The program: turns arguments into a job, runs it, and maps the outcome to an exit status.

mod args;
mod check;
mod command_line;
mod output_format;

mod destination;
mod fetch;
mod idlewakeups;
mod job;
mod man;
mod messages;
mod output;
mod pprof_spelling;
mod profile_args;
mod record;
mod recorder_args;
mod report_args;
#[cfg(feature = "serve")]
mod serve;
mod settings;
mod shell;
mod symbol_args;
mod trace_args;
mod watch;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use args::{Cli, Command, DEFAULT_COMMAND};
use clap::{CommandFactory, FromArgMatches};
use job::Job;
use output_format::OutputFormat;

use self::settings::wording;
use crate::util::panics;
use crate::wakeups::Weight;
use crate::{ErrorKind, Input, Report, Result, TableFormat};

/// Runs the `wakegraph` program on this process's arguments.
pub fn main() -> ExitCode {
    hide_caught_panics();
    match parse(std::env::args_os().skip(1).collect()).and_then(run) {
        Ok(code) => code,
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            messages::note(&format!("error: {}", wording().spell(&error.message())));
            ExitCode::from(2)
        }
    }
}

/// A panic of another crate on a damaged symbol file becomes a warning, and needs no message.
fn hide_caught_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panics::is_caught() {
            print(panic);
        }
    }));
}

/// Also returns the command that draws the graph of the same inputs.
fn parse(arguments: Vec<OsString>) -> Result<(Command, String)> {
    let definition = Cli::command();
    let mut arguments = pprof_spelling::translate(arguments, &definition)?;
    if arguments
        .first()
        .is_some_and(|first| starts_default_command(first, &definition))
    {
        arguments.insert(0, DEFAULT_COMMAND.into());
    }
    if let Some(command) = arguments
        .first()
        .filter(|first| *first == "idlewakeups")
        .and_then(|name| definition.find_subcommand(name))
    {
        arguments = idlewakeups::normalize(arguments, command);
    }
    let graph_command = command_line::for_graph(&arguments);
    let matches = definition.get_matches_from(std::iter::once("wakegraph".into()).chain(arguments));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    Ok((cli.command, graph_command))
}

/// Whether the first argument is an input or an option, and not a command or a mistyped one.
fn starts_default_command(first: &OsString, definition: &clap::Command) -> bool {
    let word = first.to_string_lossy();
    let is_ours = definition.find_subcommand(first).is_some()
        || ["help", "-h", "--help", "-V", "--version"].contains(&&*word);
    !is_ours && (Path::new(first).exists() || !word.chars().all(|c| c.is_ascii_alphabetic()))
}

fn run((command, graph_command): (Command, String)) -> Result<ExitCode> {
    let described = |mut job: Job| {
        job.options.html.command = Some(command_line::as_typed());
        job.options.html.graph_command = Some(graph_command.clone());
        job
    };
    let (report, job) = match command {
        Command::Default(args) => {
            let report = args.report();
            return write_default(&described(args.table.report.into_job()?), report);
        }
        #[cfg(feature = "serve")]
        Command::Serve(args) => {
            return serve::run(
                described(args.report.into_job()?),
                &args.http,
                !args.no_browser,
            );
        }
        #[cfg(not(feature = "serve"))]
        Command::Serve(_) => {
            return Err(crate::Error::unavailable(
                "this build lacks the `serve` feature".to_owned(),
            ));
        }
        Command::Shell(args) => return shell::run(described(args.into_job()?)),
        Command::Topproto(args) => (Report::TopProto, args.into_job()?),
        Command::Summary(args) => (args.report(), args.table.report.into_job()?),
        Command::Chains(args) => (
            Report::Chains(args.format.format()),
            args.report.into_job()?,
        ),
        Command::Processes(args) => (
            Report::Processes(args.format.format()),
            args.report.into_job()?,
        ),
        Command::Exits(args) => (Report::Exits(args.format.format()), args.report.into_job()?),
        Command::Waits(args) => {
            let mut job = args.report.report.into_job()?;
            job.options.trace.all_waits = args.report.all_waits;
            (Report::Waits(args.format.format()), job)
        }
        Command::Watch(args) => return watch::run(args).map(|()| ExitCode::SUCCESS),
        Command::Top(args) => (Report::Top, args.into_job()?),
        Command::Tree(args) => (Report::Tree, args.into_job()?),
        Command::Peek(args) => (Report::Peek(args.pattern), args.report.into_job()?),
        Command::Calltree(args) => (Report::CallTree, args.into_job()?),
        Command::Traces(args) => (Report::Traces, args.into_job()?),
        Command::Tags(args) => (Report::Tags, args.into_job()?),
        Command::Comments(args) => (Report::Comments, args.into_job()?),
        Command::Raw(args) => (Report::Raw, args.into_job()?),
        Command::List(args) => (Report::List(args.pattern), args.report.into_job()?),
        Command::Disasm(args) => (Report::Disasm(args.pattern), args.report.into_job()?),
        Command::Dot(args) => {
            let form = args
                .image
                .as_deref()
                .and_then(OutputFormat::image)
                .unwrap_or(OutputFormat::of(&Report::Dot));
            return write_format(&args.report.into_job()?, form);
        }
        Command::Svg(args) => (Report::Svg, args.into_job()?),
        Command::Flamegraph(args) => (Report::FlameGraph, args.into_job()?),
        Command::Callgrind(args) => (Report::Callgrind, args.into_job()?),
        Command::Pprof(args) => (Report::Pprof, args.into_job()?),
        Command::Folded(args) => (Report::Folded, args.into_job()?),
        Command::Firefox(args) => (Report::Firefox, args.into_job()?),
        Command::Html(args) => {
            let mut job = described(args.report.into_job()?);
            job.options.html.source = args.source;
            job.options.html.command_lines = args.command_lines;
            (Report::Html, job)
        }
        Command::Record(args) => return record::run(args).map(|()| ExitCode::SUCCESS),
        Command::Check(args) => return check::run(args),
        Command::Idlewakeups(args) => return idlewakeups::run(args).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wakegraph", &mut script);
            return Ok(io::stdout()
                .write_all(&script)
                .map(|()| ExitCode::SUCCESS)?);
        }
        Command::Man => return Ok(man::write(&mut io::stdout()).map(|()| ExitCode::SUCCESS)?),
    };
    write_format(&job, OutputFormat::of(&report))
}

/// Without a command, the output's name chooses the report, or else the input does.
fn write_default(job: &Job, summary: Report) -> Result<ExitCode> {
    if summary != Report::Summary(TableFormat::Text) {
        return write_format(job, OutputFormat::of(&summary));
    } else if let Some(form) = job.output.output.as_deref().and_then(OutputFormat::named) {
        return write_format(job, form);
    }
    let started = Instant::now();
    let input = job.read(&summary)?;
    let is_summary = input.has_wakeups() && job.options.trace.weight != Some(Weight::Cpu);
    let report = if is_summary { summary } else { Report::Top };
    write_report(job, &input, &OutputFormat::of(&report), started)
}

fn write_format(job: &Job, form: OutputFormat) -> Result<ExitCode> {
    let started = Instant::now();
    let (form, misfit) = form.fitted_to(job.output.output.as_deref());
    let code = write_report(job, &job.read(&form.report)?, &form, started)?;
    messages::warn(misfit.filter(|_| !job.output.quiet).as_slice());
    Ok(code)
}

fn write_report(
    job: &Job,
    input: &Input,
    form: &OutputFormat,
    started: Instant,
) -> Result<ExitCode> {
    let mut query = input.query(&job.options)?;
    let result = output::deliver(form, &job.output, &mut |out| form.write(&mut query, out));
    let text = TableFormat::Text;
    let has_own_warnings = [
        Report::Summary(text),
        Report::Chains(text),
        Report::Processes(text),
        Report::Exits(text),
        Report::Waits(text),
    ]
    .contains(&form.report);
    let were_shown = has_own_warnings
        && result.is_ok()
        && job.output.output.is_none()
        && io::stdout().is_terminal();
    if !job.output.quiet && !were_shown {
        messages::warn(&query.spelled_warnings());
    }
    let has_room_for_notes = !["folded", "tsv", "json"].contains(&form.extension())
        || form.report == Report::Summary(TableFormat::Json);
    if let Some(note) = query
        .start_up_note()
        .filter(|_| !job.output.quiet && !has_room_for_notes)
    {
        messages::note(&note);
    }
    if job.output.timings {
        messages::print_timings(started, input.stored_bytes());
    }
    result.map(|()| ExitCode::SUCCESS)
}
