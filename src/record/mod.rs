//! Records a trace of the whole machine. The output is replaced only by a finished recording.

mod plan;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod session;
#[cfg(windows)]
#[path = "windows.rs"]
mod session;
#[cfg(not(any(target_os = "linux", windows)))]
#[path = "unsupported.rs"]
mod session;
mod stop;
pub(crate) use plan::Plan;
mod workload;

use std::fs;
use std::path::Path;

use session::Session;
use stop::Stop;
use workload::Workload;

use crate::messages::{Error, Result};

/// Takes over Ctrl-C for the rest of the process. `say` shows a line to the user.
pub(crate) fn record(plan: &Plan, say: fn(&str)) -> Result<()> {
    let about_output =
        |cause| Error::Io(cause).about(format!("cannot write {}", plan.output.display()));
    let output = plan
        .output
        .canonicalize()
        .or_else(|_| std::path::absolute(&plan.output))
        .map_err(about_output)?;
    if plan.output == Path::new("-") || output.exists() && !output.is_file() {
        return Err(Error::Invalid(format!(
            "-o {}: a recording needs the name of an ordinary file",
            plan.output.display()
        )));
    }
    let folder = output.parent().unwrap_or(&output);
    let scratch = tempfile::Builder::new()
        .prefix(".wakegraph-")
        .tempdir_in(folder)
        .map_err(about_output)?;
    let unfinished = scratch.path().join("trace");

    let stop = Stop::on_ctrl_c(scratch.path().to_owned())?;
    let session = Session::start(plan, &unfinished, &stop)?;
    say(&match (plan.duration, plan.command.is_empty()) {
        (Some(duration), _) => format!(
            "Recording for up to {} s; Ctrl-C stops sooner.",
            duration.as_secs_f64()
        ),
        (None, true) => "Recording; Ctrl-C stops.".to_owned(),
        (None, false) => "Recording until the command ends; Ctrl-C stops sooner.".to_owned(),
    });
    let workload = Workload::start(&plan.command, &stop)?;
    stop.wait(plan.duration);
    if let Some(failure) = workload.as_ref().and_then(Workload::failure) {
        say(&format!("warning: the command failed ({failure})"));
    }
    let saved = session.finish(say);
    drop(workload);
    saved?;

    fs::rename(&unfinished, &output).map_err(about_output)?;
    let megabytes = fs::metadata(&output)?.len() as f64 / 1e6;
    let name = plan.output.display();
    say(&format!(
        "Saved {name} ({megabytes:.1} MB). It holds the names and command lines of all programs \
         that ran."
    ));
    Ok(())
}
