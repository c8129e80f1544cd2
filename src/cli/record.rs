//! The `record` command.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::job::Job;
use super::messages::{self, note};
use super::recorder_args::FollowArgs;
use crate::record::record;
use crate::render::{Renderer, Tabular};
use crate::util::text::{Terminal, grouped};
use crate::{Input, Report, Result, Summary, TableFormat};

const DEFAULT_FILE: &str = if cfg!(windows) {
    "wakegraph.etl"
} else {
    "wakegraph.data"
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The whole machine is recorded, which takes root or an administrator. The file \
                  holds the names of all programs that ran."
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
    record(&args.follow.into_plan()?, &args.output, say)?;

    let mut job = Job::of_recording(args.output);
    job.output.quiet = args.quiet;
    let input = job.read(&Report::Summary(TableFormat::Text))?;
    let summary = input.query(&job.options)?.summary()?;
    let mut out = io::stdout().lock();
    Tabular::new(TableFormat::Text)
        .with_wording(job.options.wording)
        .render(&summary, &mut out)?;
    if !summary.followed.is_empty() {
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
    let mut options = job.options.clone();
    options.trace.all_processes = true;
    let all = input.query(&options)?.summary_without_symbols()?;
    let wakeups = all.idle_wakeups - followed.idle_wakeups;
    let rate = all
        .rate
        .zip(followed.rate)
        .map_or(0.0, |(all, followed)| all - followed);
    Ok(format!(
        "The rest of the machine had {} idle wakeups, {rate:.1} per second: see `wakegraph {} --all-processes`.",
        grouped(wakeups),
        job.inputs[0].display()
    ))
}
