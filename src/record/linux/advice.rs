//! The exact command that mends each reason why the kernel will not record.

use std::{env, io};

use nix::unistd::{getegid, geteuid};

use crate::messages::Error;

/// sudo has a PATH of its own, so the program is given by its whole path.
fn this_command() -> String {
    let words = env::current_exe()
        .map(Into::into)
        .into_iter()
        .chain(env::args_os().skip(1));
    let words: Vec<_> = words
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

pub(super) fn for_refused_event(cause: &io::Error) -> Error {
    Error::Invalid(match cause.kind() {
        io::ErrorKind::PermissionDenied if geteuid().is_root() => {
            "even root may not trace here, as in most containers. Record on the host, or start the \
             container with:\n  docker run --privileged --pid=host"
                .to_owned()
        }
        io::ErrorKind::PermissionDenied => {
            format!(
                "recording the whole machine takes root or CAP_PERFMON. Run:\n  sudo {}",
                this_command()
            )
        }
        _ => format!(
            "the kernel refused to record ({cause}); it needs CONFIG_PERF_EVENTS, and Linux 4.8 \
             or later"
        ),
    })
}

/// For a user who may record.
pub(super) fn for_hidden_tracepoints(cause: &io::Error) -> Error {
    Error::Invalid(if geteuid().is_root() {
        format!(
            "cannot see the kernel's tracepoints ({cause}). Run, on the host if this is a \
             container:\n  mount -t tracefs nodev /sys/kernel/tracing"
        )
    } else {
        format!(
            "cannot read the kernel's list of tracepoints ({cause}). Record with sudo, or let \
             your group read it:\n  sudo mount -o remount,mode=750,gid={} /sys/kernel/tracing",
            getegid()
        )
    })
}
