//! The runtimes that hide their functions from an unwinder, and what they tell when asked.

use super::memory::Memory;
use crate::record::linux::tasks::procfs::{self, Status};
use crate::symbols::{SymbolFrame, is_python_module};
use crate::util::text::file_name;
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    Node,
    Python,
    Java,
    Ruby,
}

impl Runtime {
    /// The one that this program or library is.
    pub fn of_module(path: &str) -> Option<Self> {
        let name = file_name(path).trim_end_matches(" (deleted)");
        match name {
            "node" | "nodejs" => Some(Self::Node),
            "libjvm.so" => Some(Self::Java),
            _ if name.starts_with("libnode.so") => Some(Self::Node),
            _ if name.starts_with("libruby")
                || name.trim_end_matches(|c: char| !c.is_alphabetic()) == "ruby" =>
            {
                Some(Self::Ruby)
            }
            _ => is_python_module(name).then_some(Self::Python),
        }
    }

    /// Whether its frames are not on the thread's own stack, so that only a dump shows them.
    pub fn needs_dumps(self) -> bool {
        matches!(self, Self::Python | Self::Ruby)
    }
}

/// A thread's stack as its runtime sees it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RuntimeStack {
    /// The id that the thread knows itself by.
    pub inner_tid: u32,
    pub time_ns: u64,
    /// Innermost first.
    pub frames: Vec<SymbolFrame>,
}

/// Deeper stacks lose their outer frames.
pub(super) const MAX_FRAMES: usize = 128;

/// The id that a thread knows itself by.
pub(super) fn inner_tid(pid: u32, tid: u32) -> u32 {
    Status::of(pid, tid).inner_tid().unwrap_or(tid)
}

/// The ids of a process's sleeping threads, by those that they know themselves by.
pub(super) fn sleeping_tids(pid: u32) -> HashMap<u32, u32> {
    let asleep = |tid| {
        let status = Status::of(pid, tid);
        status
            .is_asleep()
            .then(|| (status.inner_tid().unwrap_or(tid), tid))
    };
    procfs::tids(pid).into_iter().filter_map(asleep).collect()
}

/// The C library keeps a thread's id near the start of what its `pthread_t` points to.
pub(super) fn tid_of_pthread(pid: u32, pthread: u64) -> Option<u32> {
    const START_BYTES: u64 = 1024;
    let tids: Vec<_> = procfs::tids(pid)
        .into_iter()
        .map(|tid| inner_tid(pid, tid))
        .collect();
    let start = Memory::open(pid, START_BYTES)?.bytes(pthread, 0, START_BYTES)?;
    let mut words = start
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_ne_bytes(word));
    words.rfind(|word| tids.contains(word))
}
