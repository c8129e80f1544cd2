//! The `record` command.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use super::job::Job;
use super::messages::{self, note};
use crate::record::{Plan, RuntimeSupport, Unwinding, record};
use crate::render::{Renderer, Tabular};
use crate::text::{Terminal, grouped};
use crate::{Error, Input, Report, Result, Summary, TableFormat};

const DEFAULT_FILE: &str = if cfg!(windows) {
    "wakegraph.etl"
} else {
    "wakegraph.data"
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The whole machine is recorded, which takes root or an administrator. The file \
                  holds the names and command lines of all programs that ran."
)]
pub(super) struct RecordArgs {
    /// Where to save the trace
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_FILE)]
    output: PathBuf,
    /// Stop after this long [default: at Ctrl-C, or when the followed programs end]
    #[arg(short, long, value_name = "SECONDS")]
    duration: Option<f64>,
    /// Follow these running processes and their children, by name (any case) or id
    #[arg(short, long, value_name = "NAME,PID", value_delimiter = ',')]
    process: Vec<String>,
    /// Run COMMAND as this user
    #[arg(long, value_name = "NAME", requires = "command")]
    user: Option<String>,
    /// How user stacks are taken
    #[arg(
        long,
        value_name = "METHOD",
        default_value = "auto",
        ignore_case = true
    )]
    call_graph: Unwinding,
    /// Whether Node, Python and Java are asked for their functions' names
    #[arg(long, default_value = "auto", ignore_case = true)]
    runtimes: RuntimeSupport,
    /// Print no notes and no warnings to standard error
    #[arg(short, long)]
    quiet: bool,
    /// A program to start and follow once recording has begun, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Records, and prints the summary of the programs that were followed.
pub(super) fn run(args: RecordArgs) -> Result<()> {
    let duration = |seconds| {
        let duration = Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|duration| !duration.is_zero());
        duration.ok_or_else(|| {
            Error::Invalid(format!(
                "--duration {seconds}: give a number of seconds above 0"
            ))
        })
    };
    let plan = Plan {
        output: args.output,
        duration: args.duration.map(duration).transpose()?,
        unwinding: args.call_graph,
        runtimes: args.runtimes,
        processes: args.process,
        command: args.command,
        user: args.user,
    };
    let followed = record(&plan, if args.quiet { |_| {} } else { note })?;

    let mut job = Job::new(vec![plan.output]);
    job.output.quiet = args.quiet;
    let input = job.read(&Report::Summary(TableFormat::Text))?;
    let mut options = job.options.clone();
    options.trace.children = !followed.is_empty();
    options.trace.processes = followed;
    let summary = input.query(&options)?.summary()?;

    let mut out = io::stdout().lock();
    Tabular::new(TableFormat::Text)
        .with_wording(options.wording)
        .render(&summary, &mut out)?;
    if options.trace.children {
        writeln!(
            out,
            "\n{}",
            Terminal(&rest_of_machine(&job, &input, &summary)?)
        )?;
    }
    if !args.quiet && !out.is_terminal() {
        messages::warn(&summary.warnings);
    }
    Ok(())
}

fn rest_of_machine(job: &Job, input: &Input, followed: &Summary) -> Result<String> {
    let all = input.query(&job.options)?.summary_without_symbols()?;
    let wakeups = all.idle_wakeups - followed.idle_wakeups;
    let rate = all
        .rate
        .zip(followed.rate)
        .map_or(0.0, |(all, followed)| all - followed);
    Ok(format!(
        "The rest of the machine had {} idle wakeups, {rate:.1} per second: see `wakegraph {}`.",
        grouped(wakeups),
        job.inputs[0].display()
    ))
}
