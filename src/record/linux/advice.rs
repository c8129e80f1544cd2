//! The exact command that mends each reason why perf cannot record.

use std::{env, fs};

use crate::messages::Error;

/// By a word of `ID` or `ID_LIKE` in os-release. Ubuntu is like Debian, so it comes first.
const INSTALL_COMMANDS: &[(&str, &str)] = &[
    (
        "ubuntu",
        "sudo apt install linux-tools-common linux-tools-$(uname -r)",
    ),
    ("debian", "sudo apt install linux-perf"),
    ("fedora", "sudo dnf install perf"),
    ("arch", "sudo pacman -S perf"),
    ("suse", "sudo zypper install perf"),
    ("alpine", "sudo apk add perf"),
];

pub(super) fn for_missing_perf() -> Error {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let ids = release
        .lines()
        .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    let ids: Vec<_> = ids.flat_map(|ids| ids.split(['"', ' '])).collect();
    match INSTALL_COMMANDS.iter().find(|(id, _)| ids.contains(id)) {
        Some((_, command)) => Error::Invalid(format!(
            "recording needs perf, which is not installed. Run:\n  {command}"
        )),
        None => Error::Invalid(
            "recording needs perf, which is not on PATH. Install your distribution's package of it"
                .into(),
        ),
    }
}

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

/// `log` is what perf said.
pub(super) fn for_refusal(log: &str) -> Error {
    let mentions = |words: &[&str]| words.iter().any(|word| log.to_lowercase().contains(word));
    // SAFETY: the call takes nothing and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    if mentions(&["perf not found for kernel", "is not installed"]) {
        for_missing_perf()
    } else if !is_root && mentions(&["permission", "paranoid", "not permitted", "access"]) {
        Error::Invalid(format!(
            "recording the whole machine takes root. Run:\n  sudo {}",
            this_command()
        ))
    } else if mentions(&["tracefs", "debugfs"]) {
        Error::Invalid(
            "perf cannot see the kernel's tracepoints. Run:\n  sudo mount -t tracefs nodev \
             /sys/kernel/tracing"
                .into(),
        )
    } else if mentions(&["permission", "paranoid", "not permitted"]) {
        Error::Invalid(
            "even root may not trace here, as in most containers. Record on the host, or start \
             the container with:\n  docker run --privileged --pid=host"
                .into(),
        )
    } else {
        Error::Invalid(format!("perf could not start recording. It said:\n{log}"))
    }
}
