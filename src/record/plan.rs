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
    /// Read the followed ones' stacks from their memory, and have asyncio announce its callbacks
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
    /// The times from the command's start at which its counters must be read.
    pub marks: Vec<Duration>,
    pub unwinding: Unwinding,
    pub runtimes: RuntimeSupport,
    /// The followed threads are sampled, which finds their callbacks and lengthens their runs.
    pub samples: bool,
    /// The names or ids of running processes to follow.
    pub processes: Vec<String>,
    /// Empty for none.
    pub command: Vec<OsString>,
    /// The recording goes on until all that the command has started has ended too.
    pub waits_for_descendants: bool,
    /// The processes' whole command lines are saved.
    pub saves_arguments: bool,
    /// The name or id of the user that runs the command. By default it is the one who called sudo.
    pub user: Option<String>,
}

/// The pids of those of the `running` processes that have these names or ids. `lister` is the
/// command that shows them.
#[cfg(any(windows, target_os = "linux"))]
pub(super) fn pids_named(
    wanted: &[String],
    running: &[(u32, String)],
    lister: &str,
) -> crate::Result<Vec<u32>> {
    let mut pids = Vec::new();
    for wanted in wanted {
        let is_wanted = |(pid, name): &&(u32, String)| {
            *pid != std::process::id() && crate::trace::matches_task(wanted, Some(name), Some(*pid))
        };
        let known = pids.len();
        pids.extend(running.iter().filter(is_wanted).map(|(pid, _)| pid));
        if pids.len() == known {
            let text = format!(
                "-p {wanted}: no such process is running; `{lister}` lists the names and ids"
            );
            return Err(crate::Error::new(crate::ErrorKind::NoMatch, text));
        }
    }
    Ok(pids)
}
