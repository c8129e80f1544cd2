//! The options of the commands that run the recorder.

use std::ffi::OsString;
use std::time::Duration;

use crate::record::{Plan, RuntimeSupport, Unwinding};
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Recording")]
pub(super) struct RecorderArgs {
    /// Stop after this long [default: at Ctrl-C, or when the followed programs end]
    #[arg(short, long, value_name = "SECONDS")]
    duration: Option<f64>,
    /// Run COMMAND as this user [default: the one who called sudo]
    #[arg(long, value_name = "NAME", requires = "command")]
    user: Option<String>,
    /// Save every program's whole command line, with any passwords in it
    #[arg(long)]
    command_lines: bool,
    /// How user stacks are taken
    #[arg(
        long,
        value_name = "METHOD",
        default_value = "auto",
        ignore_case = true
    )]
    call_graph: Unwinding,
    /// Whether the functions of Node, Python and Java are named
    #[arg(long, default_value = "auto", ignore_case = true)]
    runtimes: RuntimeSupport,
}

impl RecorderArgs {
    pub fn into_plan(self, processes: Vec<String>, command: Vec<OsString>) -> Result<Plan> {
        let duration = |seconds| {
            let duration = Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|duration| !duration.is_zero());
            duration.ok_or_else(|| {
                Error::invalid_option(format!(
                    "--duration {seconds}: give a number of seconds above 0"
                ))
            })
        };
        Ok(Plan {
            duration: self.duration.map(duration).transpose()?,
            unwinding: self.call_graph,
            runtimes: self.runtimes,
            samples: true,
            marks: Vec::new(),
            processes,
            command,
            user: self.user,
            waits_for_descendants: self.duration.is_some(),
            saves_arguments: self.command_lines,
        })
    }
}

// What `record` and `watch` follow.
#[derive(Debug, clap::Args)]
pub(super) struct FollowArgs {
    /// Follow these running processes and their children, by name (any case) or id
    #[arg(short, long, value_name = "NAME,PID", value_delimiter = ',')]
    process: Vec<String>,
    /// A program to start and follow once recording has begun, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    recorder: RecorderArgs,
}

impl FollowArgs {
    pub fn into_plan(self) -> Result<Plan> {
        self.recorder.into_plan(self.process, self.command)
    }
}
