//! The `record` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::messages::note;
use crate::record::{Plan, record};
use crate::{Error, Result};

const DEFAULT_FILE: &str = if cfg!(windows) {
    "wakegraph.etl"
} else {
    "wakegraph.data"
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Unwinding {
    /// Follow frame pointers: cheap, but stacks stop in code built without them
    Fp,
    /// Copy the top of each stack and unwind it later: works on any code, in a far larger file
    Dwarf,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The whole machine is recorded, which takes root or an administrator. The file \
                  holds the names and command lines of all programs that ran."
)]
pub(super) struct RecordArgs {
    /// Where to save the trace
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_FILE)]
    output: PathBuf,
    /// Stop after this long [default: at Ctrl-C, or when COMMAND ends]
    #[arg(short, long, value_name = "SECONDS")]
    duration: Option<f64>,
    /// How perf takes user stacks
    #[arg(long, value_name = "METHOD", default_value = "fp", ignore_case = true)]
    call_graph: Unwinding,
    /// A program to start once recording has begun, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Records, and returns the file that was saved, whose summary the caller prints.
pub(super) fn run(args: RecordArgs) -> Result<PathBuf> {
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
        copies_stacks: args.call_graph == Unwinding::Dwarf,
        command: args.command,
    };
    record(&plan, note)?;
    Ok(plan.output)
}
