//! Runs a command so that it can be judged: under the kernel's counters, a trace, or both.

use std::io;
use std::path::Path;

use super::partial_file::PartialFile;
use super::plan::Plan;
use super::stop::Stop;
use super::system::Session;
use super::workload::Workload;
use super::{CounterHistory, Counters, untraced_command};
use crate::messages::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tracing {
    Required,
    /// If this process has the rights.
    Wanted,
    /// Only if there are no counters, as a trace adds to the command's CPU time.
    Avoided,
}

/// A command that has run to its end, or for its duration.
pub(crate) struct CommandRun {
    pub is_traced: bool,
    /// `None` on a system without counters, where it has been traced.
    pub history: Option<CounterHistory>,
    stop: Stop,
}

impl CommandRun {
    /// Any trace goes to `trace`. With `frees_stdout`, the command prints to standard error.
    pub fn run(
        plan: &Plan,
        tracing: Tracing,
        trace: &Path,
        frees_stdout: bool,
        say: fn(&str),
    ) -> Result<Self> {
        let stop = Stop::on_ctrl_c()?;
        let counters = Counters::require();
        let start_session = || {
            let (partial, file) = PartialFile::create(trace)?;
            Ok::<_, Error>((Session::start(plan, file, trace, &stop)?, partial))
        };
        let session = match (tracing, &counters) {
            (Tracing::Required, _) => Some(start_session()?),
            (_, Err(cause)) => Some(start_session().map_err(|error| {
                match error.to_string() == cause.to_string() {
                    true => error,
                    false => error.about(cause.to_string()),
                }
            })?),
            (Tracing::Wanted, Ok(_)) => start_session().ok(),
            (Tracing::Avoided, Ok(_)) => None,
        };
        let mut command = match &session {
            Some((session, _)) => session.command(&plan.command[0])?,
            None => untraced_command(plan, &plan.command[0])?,
        };
        command.args(&plan.command[1..]);
        if frees_stdout {
            command.stdout(io::stderr());
        }
        let counters = counters.is_ok().then(Counters::new);
        let workload = Workload::start(command, plan, &stop, say)?;
        let polling = counters
            .map(|counters| counters.start(plan.marks.clone()))
            .transpose()?;
        stop.wait(plan.duration);
        let failure = workload.failure();

        let is_traced = session.is_some();
        let mut saved = Ok(0);
        let end = || {
            if let Some((session, partial)) = session {
                saved = session.finish(|_| {}).and_then(|()| partial.finish());
            }
            drop(workload);
        };
        let history = match polling {
            Some(polling) => Some(polling.finish(end)),
            None => {
                end();
                None
            }
        };
        let run = Self {
            is_traced,
            history,
            stop,
        };
        run.require_no_interrupt()?;
        saved?;
        run.history
            .iter()
            .try_for_each(CounterHistory::require_running)?;
        match failure {
            Some(status) => Err(Error::new(
                ErrorKind::MissingData,
                format!("the command failed ({status}), so it was not judged"),
            )),
            None => Ok(run),
        }
    }

    pub fn require_no_interrupt(&self) -> Result<()> {
        match self.stop.was_interrupted() {
            true => Err(Error::new(
                ErrorKind::Io(io::ErrorKind::Interrupted),
                "a signal ended the run early, so it was not judged",
            )),
            false => Ok(()),
        }
    }
}
