//! The signals that the recorder catches. Its command gets them as the recorder itself did.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use nix::libc;
use nix::sys::signal::{SigHandler, Signal, signal};
use signal_hook::iterator::Signals;

const CAUGHT: [Signal; 6] = [
    Signal::SIGINT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGQUIT,
    Signal::SIGCHLD,
    Signal::SIGXFSZ,
];

/// Those that were ignored when the recorder started, as `nohup` has SIGHUP.
static IGNORED: LazyLock<Vec<Signal>> = LazyLock::new(|| {
    let is_ignored = |&signal: &Signal| {
        // SAFETY: all zeros are a valid `sigaction`, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal as i32, std::ptr::null(), &raw mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    };
    CAUGHT.into_iter().filter(is_ignored).collect()
});

/// Calls `handler`, on a thread of its own, whenever the process is asked to end.
///
/// A script's background job starts with SIGINT ignored, and is still stopped with it. So only an
/// ignored SIGHUP or SIGQUIT stays ignored.
pub(in crate::record) fn on_interrupt(
    handler: impl Fn() + Send + Sync + 'static,
) -> io::Result<()> {
    let unless_ignored = [Signal::SIGHUP, Signal::SIGQUIT]
        .into_iter()
        .filter(|signal| !IGNORED.contains(signal));
    // With SIGXFSZ caught, a write past the limit on a file's size fails like any other.
    let caught = unless_ignored.chain([Signal::SIGINT, Signal::SIGTERM, Signal::SIGXFSZ]);
    let mut signals = Signals::new(caught.map(|signal| signal as i32))?;
    let listen = move || {
        signals
            .forever()
            .filter(|&signal| signal != libc::SIGXFSZ)
            .for_each(|_| handler())
    };
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(listen)
        .map(drop)
}

pub(super) fn restore_for(command: &mut Command) {
    let ignored = IGNORED.clone();
    // SAFETY: it makes only system calls, allocates nothing, and installs no function.
    unsafe {
        command.pre_exec(move || {
            for &one in &ignored {
                signal(one, SigHandler::SigIgn)?;
            }
            Ok(())
        })
    };
}
