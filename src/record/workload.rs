//! The command that runs while a trace is recorded.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::plan::Plan;
use super::stop::Stop;
use super::system::Descendants;
use crate::messages::{Error, ErrorKind, Result};

/// A process that outlives the command by this much has taken over from it, as a daemon does.
const TAKEOVER: Duration = Duration::from_millis(250);

/// Dropping it ends the command and all that it has started, unless the recording ended with it.
pub(super) struct Workload {
    /// How the command ended and when, and then the same for the process that has taken over from it.
    ends: Arc<[OnceLock<(ExitStatus, Instant)>; 2]>,
    waits_for_descendants: bool,
    descendants: Descendants,
    say: fn(&str),
}

impl Workload {
    /// The command's end stops the recording. `say` shows a line to the user.
    pub fn start(mut command: Command, plan: &Plan, stop: &Stop, say: fn(&str)) -> Result<Self> {
        let ends = Arc::<[OnceLock<(ExitStatus, Instant)>; 2]>::default();
        let waits_for_descendants = plan.waits_for_descendants;
        let has_no_limit = plan.duration.is_none();
        let on_exit = {
            let (ends, end_recording) = (Arc::clone(&ends), stop.trigger());
            move |status: ExitStatus, has_left_others: bool| {
                ends[0].get_or_init(|| (status, Instant::now()));
                if !waits_for_descendants || !status.success() {
                    end_recording();
                } else if has_left_others && has_no_limit {
                    say(
                        "The command has ended, and what it started runs on. Waiting for that; --duration sets a limit.",
                    );
                }
            }
        };
        let on_last_exit = {
            let (ends, end_recording) = (Arc::clone(&ends), stop.trigger());
            move |status| {
                if ends[0]
                    .get()
                    .is_some_and(|(_, time)| time.elapsed() > TAKEOVER)
                {
                    ends[1].get_or_init(|| (status, Instant::now()));
                }
                end_recording();
            }
        };
        let started = Descendants::start(&mut command, on_exit, on_last_exit);
        Ok(Self {
            descendants: started.map_err(|cause| cannot_run(&command, &cause))?,
            ends,
            waits_for_descendants,
            say,
        })
    }

    /// How the command failed or was killed, or else what took over from it.
    pub fn failure(&self) -> Option<ExitStatus> {
        let mut statuses = self.ends.iter().filter_map(|end| Some(end.get()?.0));
        statuses.find(|status| !status.success())
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        if (self.waits_for_descendants || self.ends[0].get().is_none()) && self.descendants.end() {
            (self.say)("warning: the command did not end on SIGTERM, and was killed.");
        }
    }
}

fn cannot_run(command: &Command, cause: &io::Error) -> Error {
    let program = Path::new(command.get_program());
    let name = program.display();
    let is_bare_name = program.components().count() == 1;
    // A folder on the PATH that may not be read gives the same error as a file that may not be run.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_there =
        !is_bare_name || std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
    let cause = if is_there {
        cause
    } else {
        &io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH")
    };
    let advice = if cause.kind() == io::ErrorKind::PermissionDenied {
        "check its rights".to_owned()
    } else if is_bare_name && program.is_file() {
        format!("write ./{name}")
    } else if is_bare_name && std::env::var_os("SUDO_UID").is_some() {
        format!(
            "sudo has a PATH of its own, which may hide it. Write \"$(command -v {name})\", or \
             pass yours with `sudo env \"PATH=$PATH\" wakegraph ...`"
        )
    } else {
        "check its name".to_owned()
    };
    Error::new(
        ErrorKind::Io(cause.kind()),
        format!("cannot run {name}: {cause}; {advice}. Nothing was saved"),
    )
}
