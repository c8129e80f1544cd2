//! The recorder's limit on open files, its priority, and the size of a page.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub(super) fn page_bytes() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The limits on open files that the process had, which its command gets back.
#[derive(Clone, Copy, Debug)]
pub(super) struct FileLimit {
    soft: u64,
    pub hard: u64,
}

impl FileLimit {
    /// Lifts the limit as far as it goes, as each event on each CPU is an open file.
    pub fn raise() -> io::Result<Self> {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, hard, hard)?;
        Ok(Self { soft, hard })
    }

    pub fn restore_for(self, command: &mut Command) {
        let restore = move || Ok(setrlimit(Resource::RLIMIT_NOFILE, self.soft, self.hard)?);
        // SAFETY: it makes one system call, and allocates nothing.
        unsafe { command.pre_exec(restore) };
    }
}

/// Lets the calling thread go before all ordinary ones, if it may, so that it keeps up with them.
pub(super) fn raise_priority() {
    const HIGHEST_PRIORITY: i32 = -20;
    // SAFETY: the call takes no pointer. On Linux it applies to one thread.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, HIGHEST_PRIORITY) };
}
