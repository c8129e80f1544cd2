//! Measures a command by the kernel's own counters, which take no rights and cost it nothing.
//!
//! /proc has the voluntary switches and CPU time of each live thread, and is read several times a
//! second. What threads and processes did after they were last read, or without ever being read, is
//! in the totals that the kernel gives once all have ended.

mod history;
mod poller;

use std::ffi::OsStr;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub(crate) use history::CounterHistory;
use poller::Poller;

use super::account::Account;
use super::tasks::procfs::{self, Status};
use crate::messages::{Error, ErrorKind, Result};
use crate::record::plan::Plan;

/// Polls are closest while the command starts, and never take more than a tenth of a CPU.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
const PAUSE_PER_POLL_TIME: u32 = 10;

fn own_cpu_time() -> Duration {
    nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID
        .now()
        .map(Duration::from)
        .unwrap_or_default()
}

/// Readies a command that no recorder follows.
pub(in crate::record) fn untraced_command(plan: &Plan, program: &OsStr) -> Result<Command> {
    let mut command = Command::new(program);
    if let Some(account) = Account::choose(plan.user.as_deref())? {
        account.apply_to(&mut command);
    }
    Ok(command)
}

/// Counters that are ready for a command which is about to start.
pub(in crate::record) struct Counters(Poller);

pub(in crate::record) struct Polling {
    /// Closing it ends the polls.
    running: Sender<()>,
    poller: JoinHandle<Poller>,
}

impl Counters {
    pub fn require() -> Result<()> {
        procfs::require_own_namespace()?;
        // Sandboxes such as gVisor have the field, and leave it at 0.
        thread::sleep(Duration::from_millis(1));
        let pid = std::process::id();
        if Status::of(pid, pid).voluntary_switches().unwrap_or(0) == 0 {
            return Err(Error::new(
                ErrorKind::MissingData,
                "this kernel does not count threads' switches",
            ));
        }
        Ok(())
    }

    pub fn new() -> Self {
        Self(Poller::new())
    }

    /// Call it once the command has been started. There is a poll at each of the `marks`, which
    /// count from its start.
    pub fn start(self, marks: Vec<Duration>) -> Result<Polling> {
        let Self(mut poller) = self;
        let (running, stopped) = channel();
        let poll = move || {
            let mut pause = SHORTEST_PAUSE;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let before = own_cpu_time();
                poller.poll();
                let usual = (poller.age() / 25).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                let to_marks = marks
                    .iter()
                    .filter_map(|mark| mark.checked_sub(poller.age()));
                pause = to_marks.fold(
                    usual.max((own_cpu_time() - before) * PAUSE_PER_POLL_TIME),
                    Duration::min,
                );
            }
            poller.poll();
            poller
        };
        Ok(Polling {
            running,
            poller: thread::Builder::new().name("counters".into()).spawn(poll)?,
        })
    }
}

impl Polling {
    /// Ends the time that is measured. `end_command` must then end all that still runs, as only that
    /// gives the totals.
    pub fn finish(self, end_command: impl FnOnce()) -> CounterHistory {
        drop(self.running);
        let poller = self
            .poller
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        end_command();
        poller.into_history()
    }
}
