//! Reads what /proc says of running processes.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Longer command lines are cut.
const MOST_COMMAND_LINE_BYTES: u64 = 32 << 10;

fn numbers_in(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn pids() -> Vec<u32> {
    numbers_in("/proc")
}

pub fn tids(pid: u32) -> Vec<u32> {
    numbers_in(&format!("/proc/{pid}/task"))
}

/// Empty if the file cannot be read, as when its process has ended.
pub fn text(path: String) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

pub fn thread_name(pid: u32, tid: u32) -> String {
    text(format!("/proc/{pid}/task/{tid}/comm"))
        .trim_end_matches('\n')
        .to_owned()
}

/// Kernel threads have none, and neither has a process that is just starting or ending.
pub fn command_line(pid: u32) -> Option<String> {
    let mut bytes = Vec::new();
    let file = File::open(format!("/proc/{pid}/cmdline")).ok()?;
    file.take(MOST_COMMAND_LINE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let line = String::from_utf8_lossy(&bytes)
        .trim_end_matches(['\0', ' '])
        .replace('\0', " ");
    (!line.is_empty()).then_some(line)
}

/// The `status` file of a thread.
pub struct Status(String);

impl Status {
    pub fn of(pid: u32, tid: u32) -> Self {
        Self(text(format!("/proc/{pid}/task/{tid}/status")))
    }

    pub fn words(&self, field: &str) -> std::str::SplitWhitespace<'_> {
        let value = self
            .0
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_default().split_whitespace()
    }

    pub fn number(&self, field: &str, place: usize) -> Option<u32> {
        self.words(field).nth(place)?.parse().ok()
    }

    /// The id that the thread knows itself by, which in a container is not the one that we see.
    pub fn inner_tid(&self) -> Option<u32> {
        self.words("NSpid").last()?.parse().ok()
    }

    pub fn is_asleep(&self) -> bool {
        self.words("State").next() == Some("S")
    }
}

/// A file or folder that is kept within reach, whatever becomes of its name or its mount. Holding
/// it does not open it, which for a device or a FIFO could have effects.
#[derive(Debug)]
pub struct HeldPath {
    _handle: File,
    pub path: PathBuf,
}

impl HeldPath {
    /// `follows_link` is about the last part of the path.
    pub fn new(path: impl AsRef<Path>, follows_link: bool) -> Option<Self> {
        let flags = libc::O_PATH | if follows_link { 0 } else { libc::O_NOFOLLOW };
        let handle = File::options()
            .read(true)
            .custom_flags(flags)
            .open(path)
            .ok()?;
        Some(Self {
            path: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(),
            _handle: handle,
        })
    }
}
