//! Looks at each process as soon as the kernel tells of it, since it may soon be gone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::binaries::{Binaries, FileMark};
use super::change::{Change, MappedRange, Parentage, TimedChange};
use super::home::Home;
use super::procfs::{self, Status};
use crate::record::linux::kernel::{Ring, monotonic_ns};
use crate::record::linux::runtimes::Runtime;
use crate::symbols::hex;
use crate::trace::bytes::{Cursor, until_zero};
use crate::trace::perf::data::records::{PerfRecord, kind, misc};
use crate::trace::perf::data::sample::Attributes;

pub struct Watcher {
    pub rings: Vec<Ring>,
    layout: Attributes,
    found: Learned,
}

/// What has been learned, apart from the rings that it came from.
#[derive(Default)]
struct Learned {
    changes: Vec<TimedChange>,
    /// The last one of each pid.
    command_lines: BTreeMap<u32, String>,
    /// Those that may have a new command line. Programs set their titles at any time, but seldom
    /// without starting or naming a thread afterwards.
    stirred: HashSet<u32>,
    parents: HashMap<u32, u32>,
    with_home: HashSet<u32>,
    binaries: Binaries,
}

impl Watcher {
    /// It starts with all that is running.
    pub fn new(rings: Vec<Ring>, layout: Attributes) -> Self {
        let mut found = Learned::default();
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
        let mut has_lost = false;
        let mut fresh = HashSet::default();
        for ring in &mut self.rings {
            while let Some(record) = ring.peek() {
                has_lost |= record.kind == kind::LOST;
                let time_ns = self.layout.time_of_record(record.body).unwrap_or(0);
                if let Some(pid) = self.found.decode(&record, time_ns)
                    && fresh.insert(pid)
                {
                    self.found.read_command_line(pid);
                }
                ring.pass();
            }
        }
        if has_lost {
            procfs::pids()
                .into_iter()
                .for_each(|pid| self.found.list_code(pid, monotonic_ns()));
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

    /// Those of the processes with these pids.
    pub fn command_lines(&mut self, pids: impl Iterator<Item = u32>) -> Vec<(u32, String)> {
        let line = |pid| {
            Some((
                pid,
                procfs::command_line(pid)
                    .or_else(|| self.found.command_lines.get(&pid).cloned())?,
            ))
        };
        pids.filter_map(line).collect()
    }

    /// Lets go of the processes that have ended, and of the files that only they had.
    pub fn forget_ended(&mut self, is_live: impl Fn(u32) -> bool) {
        let found = &mut self.found;
        let is_needed = |pid: &u32| is_live(*pid) || found.stirred.contains(pid);
        found.command_lines.retain(|pid, _| is_needed(pid));
        found.parents.retain(|pid, _| is_needed(pid));
        found.with_home.retain(is_needed);
        found.binaries.release_unused();
    }
}

impl Learned {
    fn add(&mut self, time_ns: u64, pid: u32, tid: u32, change: Change) {
        self.changes.push(TimedChange {
            time_ns,
            pid,
            tid,
            change,
        });
    }

    fn read_command_line(&mut self, pid: u32) {
        if let Some(line) = procfs::command_line(pid) {
            self.command_lines.insert(pid, line);
        }
    }

    fn list_threads(&mut self, pid: u32) {
        let parent = Status::of(pid, pid).number("PPid", 0).unwrap_or(0);
        self.parents.insert(pid, parent);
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
        for mapping in procfs::text(format!("/proc/{pid}/maps"))
            .lines()
            .filter_map(Listed::parse)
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
                    self.add(time_ns, pid, tid, Change::End(parentage));
                    return None;
                }
                self.add(time_ns, pid, tid, Change::Start(parentage));
                if pid == tid {
                    self.start_process(time_ns, pid, parent_pid);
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
                    self.with_home.remove(&pid);
                }
                self.add(time_ns, pid, tid, Change::Name { name, is_exec });
            }
            kind::MMAP2 => {
                let tid = fields.u32()?;
                self.map(time_ns, pid, tid, Listed::decode(record.misc, fields)?);
            }
            _ => return None,
        }
        Some(pid)
    }

    fn start_process(&mut self, time_ns: u64, pid: u32, parent_pid: u32) {
        self.parents.insert(pid, parent_pid);
        self.with_home.remove(&pid);
        if self.with_home.contains(&parent_pid) {
            self.find_home(time_ns, pid);
        }
    }

    fn map(&mut self, time_ns: u64, pid: u32, tid: u32, mapping: Listed) {
        let Listed {
            addresses,
            offset,
            mark,
            path,
        } = mapping;
        let relatives: Vec<_> = [pid]
            .into_iter()
            .chain(self.parents.get(&pid).copied())
            .collect();
        let file = self.binaries.hold(path, mark, &addresses, &relatives);
        if file.is_jit() || Runtime::of_module(&file.path).is_some() {
            self.find_home(time_ns, pid);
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

    fn find_home(&mut self, time_ns: u64, pid: u32) {
        if self.with_home.insert(pid)
            && let Some(home) = Home::of(pid)
        {
            self.add(time_ns, pid, pid, Change::Home(Arc::new(home)));
        }
    }
}

/// A mapping of code as the kernel lists it.
struct Listed {
    addresses: Range<u64>,
    offset: u64,
    mark: FileMark,
    path: String,
}

impl Listed {
    /// `55d0c2a01000-55d0c2a05000 r-xp 00002000 fe:01 1835 /usr/bin/cat`
    fn parse(line: &str) -> Option<Self> {
        let number = |text| u64::from_str_radix(text, 16).ok();
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        fields.next().filter(|rights| rights.contains('x'))?;
        let offset = number(fields.next()?)?;
        let (major, minor) = fields.next()?.split_once(':')?;
        let inode = fields.next()?.parse().ok()?;
        let path = fields
            .next()
            .map(str::trim_start)
            .filter(|path| !path.is_empty());
        Some(Self {
            addresses: number(start)?..number(end)?,
            offset,
            mark: FileMark::Inode {
                device: number(minor)? << u32::BITS | number(major)?,
                inode,
            },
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
            FileMark::Inode {
                device: mark.u64()?,
                inode: mark.u64()?,
            }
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
