//! Keeps a limit, or another program's doings, from ending the recorder.

use std::ffi::c_void;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

pub(super) fn page_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    // SAFETY: the call takes no pointer.
    *BYTES.get_or_init(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize)
}

/// The limits on open files that the process had, which its command gets back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guards {
    usual_files: u64,
    most_files: u64,
}

impl Guards {
    /// They last for the rest of the process.
    pub fn install() -> io::Result<Self> {
        page_bytes();
        let handlers = [
            (Signal::SIGBUS, SigHandler::SigAction(replace_lost_page)),
            (Signal::SIGXFSZ, SigHandler::Handler(let_the_write_fail)),
        ];
        for (signal, handler) in handlers {
            // SAFETY: the handlers make only calls that are safe at any moment.
            unsafe {
                sigaction(
                    signal,
                    &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty()),
                )
            }?;
        }
        // Each binary that runs is held open, and each followed thread has events on each CPU.
        let (usual_files, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
        Ok(Self {
            usual_files,
            most_files,
        })
    }

    pub fn lift_for(self, command: &mut Command) {
        let restore = move || {
            Ok(setrlimit(
                Resource::RLIMIT_NOFILE,
                self.usual_files,
                self.most_files,
            )?)
        };
        // SAFETY: it makes one system call, and allocates nothing.
        unsafe { command.pre_exec(restore) };
    }
}

extern "C" fn let_the_write_fail(_signal: i32) {}

/// Binaries are read through mappings, and their owners can cut them short at any time. The lost
/// part then reads as zeros.
extern "C" fn replace_lost_page(_signal: i32, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel gives a whole `info`. The page that is replaced could not be read.
    unsafe {
        let page = (*info)
            .si_addr()
            .map_addr(|address| address & !(page_bytes() - 1));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        if (*info).si_code != libc::BUS_ADRERR
            || libc::mmap(page, page_bytes(), libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED
        {
            libc::abort();
        }
    }
}

/// Lets the calling thread go before all ordinary ones, if it may, so that it keeps up with them.
pub(super) fn hurry() {
    const HIGHEST_PRIORITY: i32 = -20;
    // SAFETY: the call takes no pointer. On Linux it applies to one thread.
    unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, HIGHEST_PRIORITY) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_file_that_is_cut_short_reads_as_zeros() {
        Guards::install().unwrap();
        let mut file = tempfile::tempfile().unwrap();
        io::Write::write_all(&mut file, &[7; 100]).unwrap();
        let map = unsafe { memmap2::Mmap::map(&file) }.unwrap();
        let first = || unsafe { map.as_ptr().read_volatile() };
        assert_eq!(first(), 7);
        file.set_len(0).unwrap();
        assert_eq!(first(), 0);
    }
}
