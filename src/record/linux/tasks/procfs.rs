//! Reads what /proc says of running processes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::OnceLock;

use foldhash::HashMap;
use nix::errno::Errno;
use nix::libc;

use crate::messages::{Error, ErrorKind, Result};

/// Longer command lines are cut.
const MAX_COMMAND_LINE_BYTES: u64 = 32 << 10;

/// A proc file system of our own, which is mounted nowhere, if /proc is that of another pid
/// namespace.
static OWN_PROC: OnceLock<OwnedFd> = OnceLock::new();

/// Makes sure that the pids here are those of our own pid namespace, as the kernel's events have
/// them. After `unshare --pid` they are not, and each would lead to some other process.
pub fn require_own_namespace() -> Result<()> {
    let own_pid = PathBuf::from(std::process::id().to_string());
    if fs::read_link(root().join("self")).is_ok_and(|pid| pid == own_pid) {
        return Ok(());
    }
    match mount_nowhere() {
        Ok(proc) if fs::exists("/proc/self/fd")? => {
            OWN_PROC.get_or_init(|| proc);
            Ok(())
        }
        _ => Err(Error::new(
            ErrorKind::MissingData,
            "/proc does not show this pid namespace's processes. Run `mount -t proc proc /proc` \
             in it, or give unshare --mount-proc",
        )),
    }
}

/// Makes a proc file system, and returns its root.
fn mount_nowhere() -> nix::Result<OwnedFd> {
    const CLOSE_ON_EXEC: u32 = 1;
    const CREATE: u32 = 6;

    // SAFETY: the name ends in a zero, the other pointers may be null for this command, and nothing
    // else has the new descriptors.
    unsafe {
        let owned =
            |result| Errno::result(result).map(|fd: libc::c_long| OwnedFd::from_raw_fd(fd as i32));
        let context = owned(libc::syscall(
            libc::SYS_fsopen,
            c"proc".as_ptr(),
            CLOSE_ON_EXEC,
        ))?;
        let none = std::ptr::null::<u8>();
        Errno::result(libc::syscall(
            libc::SYS_fsconfig,
            context.as_raw_fd(),
            CREATE,
            none,
            none,
            0,
        ))?;
        owned(libc::syscall(
            libc::SYS_fsmount,
            context.as_raw_fd(),
            CLOSE_ON_EXEC,
            0,
        ))
    }
}

fn root() -> PathBuf {
    match OWN_PROC.get() {
        Some(proc) => format!("/proc/self/fd/{}", proc.as_raw_fd()).into(),
        None => "/proc".into(),
    }
}

/// That of one of a process's files, such as `maps`.
pub fn path(pid: u32, file: impl Display) -> PathBuf {
    root().join(format!("{pid}/{file}"))
}

fn numbers_in(folder: PathBuf) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn pids() -> Vec<u32> {
    numbers_in(root())
}

pub fn tids(pid: u32) -> Vec<u32> {
    numbers_in(path(pid, "task"))
}

/// One of a process's files. Empty if it cannot be read, as when the process has ended.
pub fn text(pid: u32, file: impl Display) -> String {
    String::from_utf8_lossy(&fs::read(path(pid, file)).unwrap_or_default()).into_owned()
}

pub fn thread_name(pid: u32, tid: u32) -> String {
    text(pid, format!("task/{tid}/comm"))
        .trim_end_matches('\n')
        .to_owned()
}

/// The program and its arguments. Kernel threads have none, and neither has a process that is just
/// starting or ending.
pub fn arguments(pid: u32) -> Option<Vec<String>> {
    let mut bytes = Vec::new();
    let file = File::open(path(pid, "cmdline")).ok()?;
    file.take(MAX_COMMAND_LINE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let line = String::from_utf8_lossy(&bytes);
    let line = Some(line.trim_end_matches(['\0', ' '])).filter(|line| !line.is_empty())?;
    Some(line.split('\0').map(str::to_owned).collect())
}

/// The `stat` file of a process.
pub struct Stat(String);

impl Stat {
    pub fn of(pid: u32) -> Self {
        Self(text(pid, "stat"))
    }

    /// Fields are numbered as in the manual page proc_pid_stat(5). The name, the second, may hold
    /// anything.
    fn field(&self, number: usize) -> Option<u64> {
        let (_, after_name) = self.0.rsplit_once(')')?;
        after_name.split_whitespace().nth(number - 3)?.parse().ok()
    }

    pub fn parent_pid(&self) -> Option<u32> {
        self.field(4)?.try_into().ok()
    }

    /// The page faults of all its threads, those that have ended too.
    pub fn faults(&self) -> u64 {
        self.field(10).unwrap_or(0)
    }

    /// The page faults of the children that it has waited for, and of theirs.
    pub fn faults_of_children(&self) -> u64 {
        self.field(11).unwrap_or(0)
    }

    /// Whether the kernel lets its children go as they end, and keeps no count of what they did.
    pub fn ignores_children(&self) -> bool {
        self.field(33)
            .is_some_and(|ignored| ignored & 1 << (libc::SIGCHLD - 1) != 0)
    }

    /// When it started, in hundredths of a second since the boot.
    pub fn start_ticks(&self) -> Option<u64> {
        self.field(22)
    }
}

/// These processes, and all that they have started and that still run, each of those with its parent.
pub fn with_descendants(ancestors: impl IntoIterator<Item = u32>) -> BTreeMap<u32, Option<u32>> {
    let mut children = HashMap::<_, Vec<_>>::default();
    // The newest are the likeliest to be gone in a moment.
    for pid in pids().into_iter().rev() {
        children
            .entry(Stat::of(pid).parent_pid())
            .or_default()
            .push(pid);
    }
    let mut found = BTreeMap::new();
    let mut unvisited = Vec::from_iter(ancestors.into_iter().map(|pid| (pid, None)));
    while let Some((pid, parent)) = unvisited.pop() {
        found.insert(pid, parent);
        unvisited.extend(
            children
                .remove(&Some(pid))
                .into_iter()
                .flatten()
                .map(|child| (child, Some(pid))),
        );
    }
    found
}

/// The `status` file of a thread.
pub struct Status(String);

impl Status {
    pub fn of(pid: u32, tid: u32) -> Self {
        Self(text(pid, format!("task/{tid}/status")))
    }

    fn words(&self, field: &str) -> std::str::SplitWhitespace<'_> {
        let value = self
            .0
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.unwrap_or_default().split_whitespace()
    }

    pub fn number(&self, field: &str, index: usize) -> Option<u32> {
        self.words(field).nth(index)?.parse().ok()
    }

    /// The id that the thread knows itself by, which in a container is not the one that we see.
    pub fn inner_tid(&self) -> Option<u32> {
        self.words("NSpid").last()?.parse().ok()
    }

    pub fn is_asleep(&self) -> bool {
        self.words("State").next() == Some("S")
    }

    /// Whether a signal or a debugger has stopped it.
    pub fn is_stopped(&self) -> bool {
        matches!(self.words("State").next(), Some("T" | "t"))
    }

    /// How often the thread has stopped to wait.
    pub fn voluntary_switches(&self) -> Option<u64> {
        self.words("voluntary_ctxt_switches").next()?.parse().ok()
    }
}
