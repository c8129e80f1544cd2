//! Records a trace of the whole machine.

mod command_run;
mod partial_file;
mod plan;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
)))]
mod single_child;
mod stop;
mod workload;

#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
))]
pub(crate) mod linux;
#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
)))]
mod no_counters;
#[cfg(not(any(
    all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little"
    ),
    windows
)))]
mod unsupported;
#[cfg(windows)]
mod windows;

// Each system has a `Session`, `Descendants` and `on_interrupt`.
cfg_select! {
    all(target_os = "linux", target_pointer_width = "64", target_endian = "little") => {
        use linux as system;
        use linux::{Counters, CounterHistory, untraced_command};
    }
    windows => {
        use no_counters::{Counters, CounterHistory, untraced_command};
        use windows as system;
    }
    _ => {
        use no_counters::{Counters, CounterHistory, untraced_command};
        use unsupported as system;
    }
}

use std::path::Path;

pub(crate) use command_run::{CommandRun, Tracing};
use partial_file::PartialFile;
pub(crate) use plan::{Plan, RuntimeSupport, Unwinding};
use stop::Stop;
use system::Session;
use workload::Workload;

use crate::messages::{Error, Result};

/// `say` shows a line to the user. It takes over Ctrl-C for the rest of the process.
pub(crate) fn record(plan: &Plan, output: &Path, say: fn(&str)) -> Result<()> {
    let (mut partial, file) = PartialFile::create(output)?;
    let stop = Stop::on_ctrl_c()?;
    let session = Session::start(plan, file, &partial.path, &stop)?;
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
        workload = Some(Workload::start(command, plan, &stop, say)?);
    }
    partial.keep();
    stop.wait(plan.duration);
    // Ctrl-C reaches the command too.
    if let Some(failure) = workload
        .as_ref()
        .and_then(Workload::failure)
        .filter(|_| !stop.was_interrupted())
    {
        say(&format!("warning: the command failed ({failure})"));
    }
    if let Err(cause) = session.finish(say) {
        let name = partial.path.display();
        return Err(Error::new(
            cause.kind(),
            format!("{cause}. What was recorded until then is in {name}"),
        ));
    }
    let megabytes = partial.finish()? as f64 / 1e6;
    drop(workload);
    let holds = match plan.saves_arguments || cfg!(windows) {
        true => "names and command lines",
        false => "names",
    };
    say(&format!(
        "Saved {} ({megabytes:.1} MB). It holds the {holds} of all programs that ran, so share a report in its place.",
        output.display()
    ));
    Ok(())
}
