//! The command that runs while a trace is recorded.

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::Stop;
use crate::messages::{Error, Result};

pub(super) struct Workload {
    pub pid: u32,
    status: Arc<OnceLock<Option<ExitStatus>>>,
}

impl Workload {
    /// Its end stops the recording.
    pub fn start(mut command: Command, stop: &Stop) -> Result<Self> {
        let mut child = command.spawn().map_err(|cause| {
            let program = command.get_program();
            let name = program.display();
            let is_here =
                Path::new(program).components().count() == 1 && Path::new(program).is_file();
            let advice = if cause.kind() == std::io::ErrorKind::PermissionDenied {
                "check its rights".to_owned()
            } else if is_here {
                format!("write ./{name}")
            } else {
                "check its name".to_owned()
            };
            Error::Invalid(format!(
                "cannot run {name}: {cause}; {advice}. Nothing was saved"
            ))
        })?;
        let workload = Self {
            pid: child.id(),
            status: Arc::default(),
        };
        let status = Arc::clone(&workload.status);
        let end_recording = stop.trigger();
        thread::spawn(move || {
            let _ = status.set(child.wait().ok());
            end_recording();
        });
        Ok(workload)
    }

    /// How it ended, if it has ended by itself with an error.
    pub fn failure(&self) -> Option<ExitStatus> {
        self.status
            .get()
            .copied()?
            .filter(|&status| !status.success() && !was_asked_to_end(status))
    }
}

/// Ctrl-C reaches the command too.
#[cfg(unix)]
fn was_asked_to_end(status: ExitStatus) -> bool {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    matches!(signal, Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP))
}

#[cfg(not(unix))]
fn was_asked_to_end(_status: ExitStatus) -> bool {
    false
}

/// Like perf, asks a command that outlasts the recording to end.
#[cfg(unix)]
impl Drop for Workload {
    fn drop(&mut self) {
        if self.status.get().is_none() {
            // SAFETY: `kill` takes no pointers, and the pid is still that of our child.
            unsafe { libc::kill(self.pid.cast_signed(), libc::SIGTERM) };
        }
    }
}
