//! Records a trace of the whole machine.

mod draft;
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
))]
pub(crate) mod linux;
mod plan;
mod stop;
#[cfg(not(any(
    windows,
    all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little"
    )
)))]
mod unsupported;
#[cfg(windows)]
mod windows;
mod workload;

use std::path::Path;
use std::process::ExitStatus;

use draft::Draft;
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
))]
use linux::Session;
pub(crate) use plan::{Plan, RuntimeSupport, Unwinding};
use stop::Stop;
#[cfg(not(any(
    windows,
    all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little"
    )
)))]
use unsupported::Session;
#[cfg(windows)]
use windows::Session;
use workload::Workload;

use crate::messages::{Error, Result};

pub(crate) struct Recorded {
    /// The names or ids of the processes that were followed.
    pub followed: Vec<String>,
    /// How the command ended, if it failed by itself.
    pub failure: Option<ExitStatus>,
}

/// `say` shows a line to the user. It takes over Ctrl-C for the rest of the process.
pub(crate) fn record(plan: &Plan, output: &Path, say: fn(&str)) -> Result<Recorded> {
    let (mut draft, file) = Draft::create(output)?;
    let stop = Stop::on_ctrl_c()?;
    let session = Session::start(plan, file, &draft.path, &stop)?;
    let mut followed = session.followed();

    say(&match (plan.duration, plan.command.is_empty()) {
        (Some(duration), _) => format!(
            "Recording for up to {} s; Ctrl-C stops sooner.",
            duration.as_secs_f64()
        ),
        (None, true) => "Recording; Ctrl-C stops.".to_owned(),
        (None, false) => "Recording until the command ends; Ctrl-C stops sooner.".to_owned(),
    });
    let mut workload = None;
    if let [program, arguments @ ..] = &plan.command[..] {
        let mut command = session.command(program)?;
        command.args(arguments);
        let started = workload.insert(Workload::start(command, &stop)?);
        followed.push(started.pid.to_string());
    }
    draft.keep();
    stop.wait(plan.duration);
    let failure = workload.as_ref().and_then(Workload::failure);
    if let Some(failure) = failure {
        say(&format!("warning: the command failed ({failure})"));
    }

    let saved = session.finish(say);
    drop(workload);
    let name = draft.path.display();
    saved.map_err(|cause| {
        Error::Invalid(format!(
            "{cause}. What was recorded until then is in {name}"
        ))
    })?;
    let megabytes = draft.finish()? as f64 / 1e6;
    say(&format!(
        "Saved {} ({megabytes:.1} MB). It holds the names and command lines of all programs that \
         ran.",
        output.display()
    ));
    Ok(Recorded { followed, failure })
}
