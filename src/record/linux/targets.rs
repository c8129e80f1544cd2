//! Finds the running processes that the user asks to follow.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::tasks::procfs::{self, Status};
use crate::messages::Result;
use crate::record::plan::pids_named;

/// The pids of the processes with these names or ids, and of their descendants.
pub(super) fn find(wanted: &[String]) -> Result<BTreeSet<u32>> {
    if wanted.is_empty() {
        return Ok(BTreeSet::new());
    }
    let running: Vec<_> = procfs::pids()
        .into_iter()
        .map(|pid| (pid, procfs::thread_name(pid, pid)))
        .collect();
    let mut all = procfs::with_descendants(pids_named(wanted, &running, "ps -e")?);
    all.remove(&std::process::id());
    Ok(all.into_keys().collect())
}

/// The tids of these processes' threads, those that have waited most often first.
pub(super) fn threads_by_activity(pids: &BTreeSet<u32>) -> Vec<u32> {
    let threads = pids
        .iter()
        .flat_map(|&pid| procfs::tids(pid).into_iter().map(move |tid| (pid, tid)));
    let mut threads: Vec<_> = threads.collect();
    threads.sort_by_cached_key(|&(pid, tid)| Reverse(Status::of(pid, tid).voluntary_switches()));
    threads.into_iter().map(|(_, tid)| tid).collect()
}
