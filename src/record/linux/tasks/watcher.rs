//! Looks at each process as soon as the kernel tells of it, since it may soon be gone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::binaries::{Binaries, FileMark};
use super::change::{Change, MappedRange, Parentage, TimedChange};
use super::command_line::{self, Disclosure};
use super::process_files::ProcessFiles;
use super::procfs::{self, Stat};
use crate::record::linux::kernel::{Ring, monotonic_ns};
use crate::record::linux::runtimes::Runtime;
use crate::symbols::hex;
use crate::symbols::recording::ReachableFile;
use crate::trace::bytes::{Cursor, until_zero};
use crate::trace::perf::data::records::{PerfRecord, kind, misc};
use crate::trace::perf::data::sample::Attributes;

pub struct TaskWatcher {
    pub rings: Vec<Ring>,
    layout: Attributes,
    found: TaskState,
}

/// What a watcher is to learn.
pub struct WatcherPlan {
    /// The running processes that are followed.
    pub followed: BTreeSet<u32>,
    pub saves_arguments: bool,
}

/// What has been learned, apart from the rings that it came from.
#[derive(Default)]
struct TaskState {
    changes: Vec<TimedChange>,
    saves_arguments: bool,
    /// What may be saved of the last one of each pid.
    command_lines: BTreeMap<u32, String>,
    /// Those that may have a new command line. Programs set their titles at any time, but seldom
    /// without starting or naming a thread afterwards.
    stirred: HashSet<u32>,
    followed: HashSet<u32>,
    with_files: HashSet<u32>,
    /// Those in an exec that has mapped nothing yet.
    loading: HashSet<u32>,
    binaries: Binaries,
}

impl TaskWatcher {
    /// Starts with all that is running.
    pub fn new(rings: Vec<Ring>, layout: Attributes, plan: WatcherPlan) -> Self {
        let mut found = TaskState {
            saves_arguments: plan.saves_arguments,
            followed: plan.followed.into_iter().collect(),
            ..TaskState::default()
        };
        for pid in procfs::pids() {
            found.list_threads(pid);
            found.list_code(pid, 0);
        }
        Self {
            rings,
            layout,
            found,
        }
    }

    /// Takes what is in the rings.
    pub fn look(&mut self) {
        let mut records = Vec::new();
        for ring in &mut self.rings {
            while let Some(PerfRecord { kind, misc, body }) = ring.peek() {
                let time_ns = self.layout.time_of_record(body).unwrap_or(0);
                records.push((time_ns, kind, misc, body.to_vec()));
                ring.pass();
            }
        }
        // A process's start, on any CPU, says whether it is followed.
        records.sort_by_key(|&(time_ns, ..)| time_ns);
        let mut fresh = HashSet::default();
        for &(time_ns, kind, misc, ref body) in &records {
            if let Some(pid) = self.found.decode(&PerfRecord { kind, misc, body }, time_ns)
                && fresh.insert(pid)
            {
                self.found.read_command_line(pid);
            }
        }
        if records.iter().any(|&(_, kind, ..)| kind == kind::LOST) {
            for pid in procfs::pids() {
                self.found.list_code(pid, monotonic_ns());
            }
        }
        fresh
            .iter()
            .for_each(|&pid| self.found.read_command_line(pid));
        self.found.stirred.extend(fresh);
    }

    /// The changes since the last call, not in order.
    pub fn take_changes(&mut self) -> Vec<TimedChange> {
        for pid in std::mem::take(&mut self.found.stirred) {
            self.found.read_command_line(pid);
        }
        self.look();
        std::mem::take(&mut self.found.changes)
    }

    /// The memory that the copies of binaries take.
    pub fn copied_bytes(&self) -> u64 {
        self.found.binaries.copied_bytes()
    }

    /// Lets go of the copies of the binaries that no process or stack has any more.
    pub fn release_unused_binaries(&mut self) {
        self.found.binaries.release_unused();
    }

    /// Those of the processes with these pids.
    pub fn command_lines(&mut self, pids: impl Iterator<Item = u32>) -> Vec<(u32, String)> {
        let line = |pid| {
            self.found.read_command_line(pid);
            Some((pid, self.found.command_lines.get(&pid)?.clone()))
        };
        pids.filter_map(line).collect()
    }

    /// Forgets the processes that have ended.
    pub fn forget_ended(&mut self, is_live: impl Fn(u32) -> bool) {
        let found = &mut self.found;
        let is_needed = |pid: &u32| is_live(*pid) || found.stirred.contains(pid);
        found.command_lines.retain(|pid, _| is_needed(pid));
        found.followed.retain(is_needed);
        found.with_files.retain(is_needed);
    }
}

impl TaskState {
    fn add(&mut self, time_ns: u64, pid: u32, tid: u32, change: Change) {
        self.changes.push(TimedChange {
            time_ns,
            pid,
            tid,
            change,
        });
    }

    fn read_command_line(&mut self, pid: u32) {
        let disclosure = match (self.saves_arguments, self.followed.contains(&pid)) {
            (true, _) => Disclosure::Everything,
            (false, true) => Disclosure::Title,
            (false, false) => Disclosure::Name,
        };
        if let Some(arguments) = procfs::arguments(pid) {
            self.command_lines
                .insert(pid, command_line::to_save(&arguments, disclosure));
        }
    }

    fn list_threads(&mut self, pid: u32) {
        let parent = Stat::of(pid).parent_pid().unwrap_or(0);
        self.read_command_line(pid);
        for tid in procfs::tids(pid) {
            let starter = if tid == pid { parent } else { pid };
            self.add(
                0,
                pid,
                tid,
                Change::Start(Parentage {
                    parent_pid: starter,
                    parent_tid: starter,
                }),
            );
            self.add(
                0,
                pid,
                tid,
                Change::Name {
                    name: procfs::thread_name(pid, tid),
                    is_exec: false,
                },
            );
        }
    }

    fn list_code(&mut self, pid: u32, time_ns: u64) {
        for mapping in procfs::text(pid, "maps")
            .lines()
            .filter_map(ListedMapping::parse)
        {
            self.map(time_ns, pid, pid, mapping);
        }
    }

    /// Returns the pid that the record is about.
    fn decode(&mut self, record: &PerfRecord<'_>, time_ns: u64) -> Option<u32> {
        let mut fields = Cursor(record.body);
        // A process outside our pid namespace has the id 0.
        let pid = fields.u32().filter(|&pid| pid != 0)?;
        match record.kind {
            kind::FORK | kind::EXIT => {
                let parent_pid = fields.u32()?;
                let tid = fields.u32()?;
                let parentage = Parentage {
                    parent_pid,
                    parent_tid: fields.u32()?,
                };
                if record.kind == kind::EXIT {
                    // The kernel tells of a program with other rights as it does of an exit.
                    let is_exit = pid != tid || !self.loading.remove(&pid);
                    self.add(
                        time_ns,
                        pid,
                        tid,
                        if is_exit {
                            Change::End(parentage)
                        } else {
                            Change::Rights
                        },
                    );
                    return None;
                }
                self.add(time_ns, pid, tid, Change::Start(parentage));
                if pid == tid {
                    self.start_process(time_ns, pid, parentage);
                }
            }
            kind::COMM => {
                let tid = fields.u32()?;
                let name = String::from_utf8_lossy(until_zero(fields.0)).into_owned();
                let is_exec = record.misc & misc::COMM_IS_EXEC != 0;
                if is_exec {
                    // If the new program is gone too soon, no command line is better than its
                    // parent's.
                    self.command_lines.remove(&pid);
                    self.with_files.remove(&pid);
                    self.loading.insert(pid);
                }
                self.add(time_ns, pid, tid, Change::Name { name, is_exec });
            }
            kind::MMAP2 => {
                let tid = fields.u32()?;
                self.loading.remove(&pid);
                self.map(
                    time_ns,
                    pid,
                    tid,
                    ListedMapping::decode(record.misc, fields)?,
                );
            }
            _ => return None,
        }
        Some(pid)
    }

    fn start_process(&mut self, time_ns: u64, pid: u32, parentage: Parentage) {
        if parentage.starts_command() || self.followed.contains(&parentage.parent_pid) {
            self.followed.insert(pid);
        } else {
            self.followed.remove(&pid);
        }
        self.with_files.remove(&pid);
        if self.with_files.contains(&parentage.parent_pid) {
            self.find_files(time_ns, pid);
        }
    }

    fn map(&mut self, time_ns: u64, pid: u32, tid: u32, mapping: ListedMapping) {
        let ListedMapping {
            addresses,
            offset,
            mark,
            path,
        } = mapping;
        let file = self.binaries.find(path, mark, pid, &addresses);
        if self.followed.contains(&pid) {
            file.note_followed();
            // By the time that a stack is in it, the process or the file may be gone. What was mapped
            // before the recording is likely to stay, and most of it is never needed.
            if time_ns > 0 {
                file.copy(pid, &addresses);
            }
        }
        if file.is_jit() || Runtime::of_module(&file.path).is_some() {
            self.find_files(time_ns, pid);
        }
        self.add(
            time_ns,
            pid,
            tid,
            Change::Map(MappedRange {
                addresses,
                offset,
                file,
            }),
        );
    }

    fn find_files(&mut self, time_ns: u64, pid: u32) {
        if self.with_files.insert(pid)
            && let Some(files) = ProcessFiles::of(pid)
        {
            self.add(time_ns, pid, pid, Change::ProcessFiles(Arc::new(files)));
        }
    }
}

/// A mapping of code as the kernel lists it.
struct ListedMapping {
    addresses: Range<u64>,
    offset: u64,
    mark: FileMark,
    path: String,
}

impl ListedMapping {
    /// `55d0c2a01000-55d0c2a05000 r-xp 00002000 fe:01 1835 /usr/bin/cat`
    fn parse(line: &str) -> Option<Self> {
        let number = |text| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        fields.next().filter(|rights| rights.contains('x'))?;
        let offset = number(fields.next()?)?;
        let _device = fields.next()?;
        let inode = fields.next()?.parse().ok()?;
        let path = fields
            .next()
            .map(str::trim_start)
            .filter(|path| !path.is_empty());
        Some(Self {
            addresses: number(start)?..number(end)?,
            offset,
            mark: FileMark::Inode(inode),
            path: path.unwrap_or("//anon").to_owned(),
        })
    }

    /// `fields` are those after the pid and tid.
    fn decode(flags: u16, mut fields: Cursor<'_>) -> Option<Self> {
        const MARK_BYTES: usize = 24;

        let start = fields.u64()?;
        let addresses = start..start.saturating_add(fields.u64()?);
        let offset = fields.u64()?;
        let mut mark = Cursor(fields.bytes(MARK_BYTES)?);
        let mark = if flags & misc::MMAP_HAS_BUILD_ID == 0 {
            let _device = mark.u64()?;
            FileMark::Inode(mark.u64()?)
        } else {
            let [size, _, _, _] = mark.array()?;
            FileMark::BuildId(hex(mark.bytes(size.into())?))
        };
        let _protection_and_sharing = fields.u64()?;
        Some(Self {
            addresses,
            offset,
            mark,
            path: String::from_utf8_lossy(until_zero(fields.0)).into_owned(),
        })
    }
}
