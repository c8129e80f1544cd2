//! The processes that live at the moment that a recording has got to, and the code that each has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::binaries::MappedFile;
use super::change::{MappedRange, Parentage};
use crate::symbols::LoadedModule;
use crate::trace::ProcessRole;

#[derive(Clone, Debug)]
struct LoadedRange {
    range: MappedRange,
    /// A stack has been in it.
    is_used: bool,
}

#[derive(Debug, Default)]
pub struct LiveProcess {
    pub name: String,
    pub parent_pid: u32,
    /// The records so far have those two.
    pub is_introduced: bool,
    pub role: ProcessRole,
    /// The process descends from the command that the recorder started.
    pub is_of_command: bool,
    /// The version changes with the code, and no two processes have the same.
    pub version: u64,
    /// Addresses that need no looking at, as they have been in a stack since the code changed.
    pub familiar: HashSet<u64>,
    threads: HashSet<u32>,
    /// By first address. None overlap.
    code: BTreeMap<u64, LoadedRange>,
}

impl LiveProcess {
    pub fn introduce_as_child_of(&mut self, parent_pid: u32) {
        self.parent_pid = parent_pid;
        self.is_introduced = true;
    }

    pub fn modules(&self, pid: u32) -> impl Iterator<Item = LoadedModule<'_>> {
        self.ranges().map(move |range| range.as_module(pid))
    }

    pub fn ranges(&self) -> impl Iterator<Item = &MappedRange> {
        self.code.values().map(|loaded| &loaded.range)
    }

    pub fn range_at(&self, address: u64) -> Option<&MappedRange> {
        let (_, loaded) = self.code.range(..=address).next_back()?;
        Some(&loaded.range).filter(|range| range.addresses.contains(&address))
    }

    /// Notes that a stack is in the range with this start, and says whether it is the first.
    pub fn use_range(&mut self, start: u64) -> bool {
        self.code
            .get_mut(&start)
            .is_some_and(|loaded| !std::mem::replace(&mut loaded.is_used, true))
    }

    /// What it covers of older ranges is gone.
    fn map(&mut self, range: MappedRange) {
        let std::ops::Range { start, end } = range.addresses;
        let below_end = self.code.range(..end).rev();
        let covered = below_end.take_while(|(_, old)| old.range.addresses.end > start);
        for old in covered.map(|(_, old)| old.clone()).collect::<Vec<_>>() {
            let whole = &old.range.addresses;
            self.code.remove(&whole.start);
            for rest in [whole.start..start, end..whole.end]
                .into_iter()
                .filter(|rest| !rest.is_empty())
            {
                let mut part = old.clone();
                part.range.offset = part.range.offset.wrapping_add(rest.start - whole.start);
                part.range.addresses = rest;
                self.code.insert(part.range.addresses.start, part);
            }
        }
        self.code.insert(
            start,
            LoadedRange {
                range,
                is_used: false,
            },
        );
    }
}

#[derive(Debug, Default)]
pub struct LiveProcesses {
    by_pid: HashMap<u32, LiveProcess>,
    versions: u64,
    /// All that have been followed, and all that have helped the recorder.
    pub followed: BTreeSet<u32>,
    pub helpers: Vec<u32>,
}

impl LiveProcesses {
    /// `followed` has the running processes to follow.
    pub fn new(followed: BTreeSet<u32>) -> Self {
        let mut processes = Self::default();
        for &pid in &followed {
            processes.get(pid).role = ProcessRole::Followed;
        }
        processes.get(std::process::id()).role = ProcessRole::Recorder;
        Self {
            followed,
            ..processes
        }
    }

    pub fn get(&mut self, pid: u32) -> &mut LiveProcess {
        self.by_pid.entry(pid).or_default()
    }

    pub fn find(&mut self, pid: u32) -> Option<&mut LiveProcess> {
        self.by_pid.get_mut(&pid)
    }

    /// Whether it is a live thread of a followed process.
    pub fn is_followed(&self, pid: u32, tid: u32) -> bool {
        let process = self.by_pid.get(&pid);
        process.is_some_and(|process| {
            process.role == ProcessRole::Followed && process.threads.contains(&tid)
        })
    }

    pub fn has_followed(&self) -> bool {
        let is_live = |process: &LiveProcess| {
            process.role == ProcessRole::Followed && !process.threads.is_empty()
        };
        self.by_pid.values().any(is_live)
    }

    fn change_code(&mut self, pid: u32) -> &mut LiveProcess {
        self.versions += 1;
        let process = self.by_pid.entry(pid).or_default();
        process.version = self.versions;
        process.familiar.clear();
        process
    }

    /// Forgets what has been saved, so that the records from now on can be read by themselves.
    pub fn start_afresh(&mut self) {
        for process in self
            .by_pid
            .values_mut()
            .filter(|process| process.is_introduced)
        {
            process.is_introduced = false;
            process.familiar.clear();
            process
                .code
                .values_mut()
                .for_each(|loaded| loaded.is_used = false);
        }
        self.followed.retain(|pid| self.by_pid.contains_key(pid));
        let helpers = self.by_pid.iter().filter(|&(&pid, process)| {
            process.role == ProcessRole::Recorder && pid != std::process::id()
        });
        self.helpers = helpers.map(|(&pid, _)| pid).collect();
    }

    /// The files that any of them has mapped.
    pub fn mapped_files(&self) -> HashSet<*const MappedFile> {
        let ranges = self.by_pid.values().flat_map(LiveProcess::ranges);
        ranges.map(|range| Arc::as_ptr(&range.file)).collect()
    }

    pub fn has(&self, pid: u32) -> bool {
        self.by_pid.contains_key(&pid)
    }

    pub fn add_thread(&mut self, pid: u32, tid: u32) {
        self.get(pid).threads.insert(tid);
    }

    pub fn fork(&mut self, pid: u32, parentage: Parentage) {
        let is_command = parentage.starts_command();
        let parent = self.get(parentage.parent_pid);
        let child = LiveProcess {
            role: if is_command {
                ProcessRole::Followed
            } else {
                parent.role
            },
            is_of_command: is_command || parent.is_of_command,
            code: parent.code.clone(),
            name: parent.name.clone(),
            ..LiveProcess::default()
        };
        match child.role {
            ProcessRole::Followed => _ = self.followed.insert(pid),
            ProcessRole::Recorder => self.helpers.push(pid),
            ProcessRole::Bystander | ProcessRole::Stranger => {}
        }
        self.by_pid.insert(pid, child);
        self.change_code(pid);
    }

    pub fn exec(&mut self, pid: u32) {
        let process = self.change_code(pid);
        process.code.clear();
        process.threads = [pid].into_iter().collect();
    }

    /// The recorder is given no code, so that its own user stacks are not saved.
    pub fn map(&mut self, pid: u32, range: MappedRange) {
        if self.get(pid).role != ProcessRole::Recorder {
            self.change_code(pid).map(range);
        }
    }

    /// Says whether that was the end of the process.
    pub fn end_thread(&mut self, pid: u32, tid: u32) -> bool {
        let threads = &mut self.get(pid).threads;
        threads.remove(&tid);
        threads.is_empty() && self.by_pid.remove(&pid).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_cuts_those_that_it_covers() {
        let mut process = LiveProcess::default();
        for (addresses, offset) in [(10..40, 100), (50..70, 200), (20..30, 300), (35..60, 400)] {
            process.map(MappedRange {
                addresses,
                offset,
                file: Default::default(),
            });
        }
        let ranges: Vec<_> = process
            .ranges()
            .map(|range| (range.addresses.clone(), range.offset))
            .collect();
        assert_eq!(
            ranges,
            [
                (10..20, 100),
                (20..30, 300),
                (30..35, 120),
                (35..60, 400),
                (60..70, 210)
            ]
        );
    }
}
