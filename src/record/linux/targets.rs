//! Finds the running processes that the user asks to follow.

use std::collections::BTreeSet;

use super::tasks::procfs::{self, Status};
use crate::messages::{Error, Result};
use crate::wakeups::matches_task;

#[derive(Debug, Default)]
pub(super) struct Targets {
    /// Those that were named.
    pub named: BTreeSet<u32>,
    /// Those and their descendants.
    pub all: BTreeSet<u32>,
}

impl Targets {
    pub fn find(wanted: &[String]) -> Result<Self> {
        let mut targets = Self::default();
        let mut pids = if wanted.is_empty() {
            Vec::new()
        } else {
            procfs::pids()
        };
        pids.retain(|&pid| pid != std::process::id());
        for wanted in wanted {
            let is_wanted = |&&pid: &&u32| {
                matches_task(wanted, Some(&procfs::thread_name(pid, pid)), Some(pid))
            };
            let found: Vec<_> = pids.iter().filter(is_wanted).collect();
            if found.is_empty() {
                return Err(Error::Invalid(format!(
                    "-p {wanted}: no such process is running; `ps -e` lists the names and ids"
                )));
            }
            targets.named.extend(found);
        }
        let parents: Vec<_> = pids
            .iter()
            .filter_map(|&pid| Some((pid, Status::of(pid, pid).number("PPid", 0)?)))
            .collect();
        let mut unvisited: Vec<_> = targets.named.iter().copied().collect();
        while let Some(pid) = unvisited.pop() {
            if targets.all.insert(pid) {
                unvisited.extend(
                    parents
                        .iter()
                        .filter(|(_, parent)| *parent == pid)
                        .map(|(child, _)| child),
                );
            }
        }
        Ok(targets)
    }
}
