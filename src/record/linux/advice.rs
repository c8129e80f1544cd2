//! The exact command that mends each reason why the kernel will not record.

use std::{env, fs, io};

use nix::errno::Errno;
use nix::unistd::{getegid, geteuid};

use crate::messages::{Error, ErrorKind};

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

/// The settings by which a kernel forbids tracing.
struct Restrictions {
    is_root: bool,
    /// `kernel.perf_event_paranoid`. Above 2, Debian's and Android's kernels want CAP_SYS_ADMIN.
    paranoia: i32,
    /// Lockdown's `confidentiality` forbids it even to root.
    is_locked_down: bool,
}

impl Restrictions {
    fn read() -> Self {
        let text = |path| fs::read_to_string(path).unwrap_or_default();
        Self {
            is_root: geteuid().is_root(),
            paranoia: text("/proc/sys/kernel/perf_event_paranoid")
                .trim()
                .parse()
                .unwrap_or(2),
            is_locked_down: text("/sys/kernel/security/lockdown").contains("[confidentiality]"),
        }
    }

    /// What to say of a cause that can hit any step.
    fn of_any_step(&self, cause: &io::Error) -> Option<String> {
        Some(match Errno::from_raw(cause.raw_os_error()?) {
            Errno::EMFILE => {
                "too many files are open, as the recorder needs about 25 for each CPU. \
                              Raise the limit first, as with:\n  ulimit -n 8192"
                    .to_owned()
            }
            Errno::ENFILE => {
                "the system has too many files open. Raise its limit with `sysctl fs.file-max`"
                    .to_owned()
            }
            Errno::EPERM | Errno::EACCES if self.is_locked_down => {
                "the kernel is in lockdown for confidentiality, in which not even root may trace. \
                 Boot it with lockdown=integrity"
                    .to_owned()
            }
            _ => return None,
        })
    }

    fn of_event(&self, cause: &io::Error) -> String {
        self.of_any_step(cause).unwrap_or_else(|| match cause.kind() {
            io::ErrorKind::PermissionDenied if !self.is_root && self.paranoia > 2 => format!(
                "kernel.perf_event_paranoid is {}, and above 2 recording takes root: CAP_PERFMON is \
                 not enough. Run:\n  sudo {}",
                self.paranoia,
                this_command()
            ),
            io::ErrorKind::PermissionDenied if self.is_root => {
                "even root may not trace here, as in most containers. Record on the host, or start the \
                 container with:\n  docker run --privileged --pid=host".to_owned()
            }
            io::ErrorKind::PermissionDenied => format!(
                "recording the whole machine takes root or CAP_PERFMON. Run:\n  sudo {}",
                this_command()
            ),
            io::ErrorKind::OutOfMemory => {
                "the recorder may not lock enough memory for its buffers. Raise the limit first, as \
                 with:\n  ulimit -l 65536".to_owned()
            }
            _ => format!(
                "the kernel refused to record ({cause}); it needs CONFIG_PERF_EVENTS, and Linux 4.8 \
                 or later"
            ),
        })
    }

    fn of_tracepoints(&self, cause: &io::Error) -> String {
        self.of_any_step(cause).unwrap_or_else(|| match self.is_root {
            true => format!(
                "cannot see the kernel's tracepoints ({cause}). Run, on the host if this is a \
                 container:\n  mount -t tracefs nodev /sys/kernel/tracing"
            ),
            false => format!(
                "cannot read the kernel's list of tracepoints ({cause}). Record with sudo, or let \
                 your group read it:\n  sudo mount -o remount,mode=750,gid={} /sys/kernel/tracing",
                getegid()
            ),
        })
    }
}

pub(super) fn for_refused_event(cause: &io::Error) -> Error {
    Error::new(
        ErrorKind::Io(cause.kind()),
        Restrictions::read().of_event(cause),
    )
}

/// For a user who may record.
pub(super) fn for_hidden_tracepoints(cause: &io::Error) -> Error {
    Error::new(
        ErrorKind::Io(cause.kind()),
        Restrictions::read().of_tracepoints(cause),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_gives_its_true_cause() {
        for (errno, is_root, paranoia, is_locked_down, cause) in [
            (Errno::EMFILE, true, 2, false, "ulimit -n"),
            (Errno::EACCES, false, 3, false, "perf_event_paranoid is 3"),
            (Errno::EACCES, false, 2, false, "takes root or CAP_PERFMON"),
            (Errno::EPERM, true, 3, true, "lockdown"),
            (Errno::EPERM, true, 3, false, "containers"),
        ] {
            let restrictions = Restrictions {
                is_root,
                paranoia,
                is_locked_down,
            };
            let advice = restrictions.of_event(&errno.into());
            assert!(advice.contains(cause), "{advice}");
            let of_tracepoints = restrictions.of_tracepoints(&errno.into());
            assert_eq!(of_tracepoints.contains("lockdown"), is_locked_down);
        }
    }
}
