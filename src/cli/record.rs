//! The `record` command.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::job::Job;
use super::messages::{self, note};
use super::recorder_args::FollowArgs;
use crate::record::record;
use crate::render::{Renderer, Tabular};
use crate::text::{Terminal, grouped};
use crate::{Input, Report, Result, Summary, TableFormat};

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

    /// Print no notes and no warnings to standard error
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    follow: FollowArgs,
}

/// Records, and prints the summary of the programs that were followed.
pub(super) fn run(args: RecordArgs) -> Result<()> {
    let say = if args.quiet { |_: &str| {} } else { note };
    let followed = record(&args.follow.into_plan()?, &args.output, say)?.followed;

    let mut job = Job::new(vec![args.output]);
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
