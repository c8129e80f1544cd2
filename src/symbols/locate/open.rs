//! Opens files whose names came from a trace, or that others can write.

use std::fs::{File, Metadata};
use std::path::Path;

use memmap2::Mmap;

/// A FIFO or a device could block for ever, and so could some files under /proc, which all claim to
/// be empty.
fn is_regular(file: &Metadata) -> bool {
    file.is_file() && file.len() > 0
}

/// Opens an ordinary file with something in it.
///
/// The file is held before it is looked at, so nobody can put a device in its place in between.
/// Opening does not wait for the holder of a lease.
#[cfg(target_os = "linux")]
pub(crate) fn open_regular(path: &Path) -> Option<File> {
    use std::os::fd::AsRawFd;

    use nix::fcntl::{OFlag, open};
    use nix::sys::stat::Mode;

    let held = File::from(open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty()).ok()?);
    held.metadata().ok().filter(is_regular)?;
    let flags = OFlag::O_RDONLY | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let same_file = format!("/proc/self/fd/{}", held.as_raw_fd());
    let opened = match open(&*same_file, flags, Mode::empty()) {
        // /proc is not mounted.
        Err(nix::Error::ENOENT) => open(path, flags, Mode::empty()),
        opened => opened,
    };
    opened.ok().map(File::from)
}

/// Opens an ordinary file with something in it.
#[cfg(not(target_os = "linux"))]
pub(crate) fn open_regular(path: &Path) -> Option<File> {
    path.metadata().ok().filter(is_regular)?;
    File::open(path).ok()
}

pub(crate) fn map_regular(path: &Path) -> Option<Mmap> {
    // SAFETY: the map is only read, by parsers that check their bounds. Like every debugger, a
    // report relies on nobody rewriting a binary in place while it runs. The recorder makes copies.
    unsafe { Mmap::map(&open_regular(path)?) }.ok()
}
