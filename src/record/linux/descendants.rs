//! The command and all that it starts, however those detach themselves.
//!
//! The recorder adopts their orphans, so they stay its descendants. They stay in its process group
//! too, and so keep the terminal and Ctrl-C as they would have them alone.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::iterator::Signals;

use super::tasks::procfs::{self, Stat};

/// So long after SIGTERM, what still runs is killed.
const GRACE: Duration = Duration::from_secs(5);

/// The recorder's children that are not of the command: its helpers, and those that it had from the
/// start, as a shell's `>(tee log)` is.
static OTHER_CHILDREN: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn other_children() -> MutexGuard<'static, Vec<u32>> {
    OTHER_CHILDREN
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

fn children() -> impl Iterator<Item = u32> {
    let is_child = |&pid: &u32| Stat::of(pid).parent_pid() == Some(std::process::id());
    procfs::pids().into_iter().filter(is_child)
}

/// Starts a program that is not of the command, and gives it to `attend` until it has ended.
pub(super) fn run_helper<T>(
    command: &mut Command,
    attend: impl FnOnce(Child) -> T,
) -> io::Result<T> {
    let mut others = other_children();
    let child = command.spawn()?;
    let pid = child.id();
    others.push(pid);
    drop(others);
    let result = attend(child);
    other_children().retain(|&other| other != pid);
    Ok(result)
}

/// The pids of the command and of all that it has started, of those that are still there, each
/// with any parent that it has among them.
pub(super) fn members() -> BTreeMap<u32, Option<u32>> {
    let others = other_children();
    procfs::with_descendants(children().filter(|pid| !others.contains(pid)))
}

/// A child that has ended, and its status.
fn reap() -> Option<(u32, ExitStatus)> {
    let mut status = 0;
    // SAFETY: the call only fills in the status.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) };
    (pid > 0).then(|| (pid.cast_unsigned(), ExitStatus::from_raw(status)))
}

pub(in crate::record) struct Descendants {
    /// The channel is closed once all have ended.
    running: Receiver<()>,
}

impl Descendants {
    /// Starts the command. Another thread tells how it has ended and whether it has left others running,
    /// and then how the last one has ended.
    pub fn start(
        command: &mut Command,
        on_exit: impl Fn(ExitStatus, bool) + Send + 'static,
        on_last_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<Self> {
        other_children().extend(children());
        nix::sys::prctl::set_child_subreaper(true)?;
        super::signals::restore_for(command);
        let mut deaths = Signals::new([libc::SIGCHLD])?;
        let pid = command.spawn()?.id();
        let (still_running, running) = channel();
        let wait = move || {
            let mut has_ended = false;
            let mut last = ExitStatus::default();
            for _ in deaths.forever() {
                for (ended, status) in std::iter::from_fn(reap) {
                    last = status;
                    if ended == pid {
                        has_ended = true;
                        on_exit(status, !members().is_empty());
                    }
                }
                if has_ended && members().is_empty() {
                    break;
                }
            }
            drop(still_running);
            on_last_exit(last);
        };
        std::thread::Builder::new()
            .name("reaper".into())
            .spawn(wait)?;
        Ok(Self { running })
    }

    /// Asks all that still run to end, and waits for that. Says whether any had to be killed.
    pub fn end(&self) -> bool {
        // One that is stopped must go on to take the signal.
        self.send(&[Signal::SIGTERM, Signal::SIGCONT]);
        self.send(&[Signal::SIGKILL])
    }

    /// Says whether there was any process to send them to.
    fn send(&self, signals: &[Signal]) -> bool {
        let members = members();
        for &signal in signals {
            for &pid in members.keys() {
                // It fails only if that one has just ended.
                let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
            }
        }
        let _ = self.running.recv_timeout(GRACE);
        !members.is_empty()
    }
}
