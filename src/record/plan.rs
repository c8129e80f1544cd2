//! What to record.

use std::ffi::OsString;
use std::time::Duration;

/// How user stacks are taken on Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Unwinding {
    /// As dwarf, but as fp while threads switch too often for that
    Auto,
    /// Follow frame pointers: cheap, but stacks stop in code built without them
    Fp,
    /// Copy the top of each stack and unwind it: works on any code
    Dwarf,
}

/// Whether Node, Python and Java are asked for the names of their functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum RuntimeSupport {
    /// Turn on their support in COMMAND, and ask running ones for their stacks
    Auto,
    /// Leave them alone
    None,
}

#[derive(Clone, Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "runtimes are for Linux")
)]
pub(crate) struct Plan {
    pub duration: Option<Duration>,
    pub unwinding: Unwinding,
    pub runtimes: RuntimeSupport,
    /// The names or ids of running processes to follow.
    pub processes: Vec<String>,
    /// Empty for none.
    pub command: Vec<OsString>,
    /// The name or id of the user that runs the command.
    pub user: Option<String>,
}
