//! Threads and processes. Ids are reused, so each lifetime of an id gets a row of its own.

use serde::{Deserialize, Serialize};

use crate::intern::{IdMap, id};
use crate::recent::RecentValues;
use crate::trace::StackId;

id! {
    /// One lifetime of a thread.
    #[derive(Serialize, Deserialize)]
    pub ThreadId => Thread
}
id! {
    /// One lifetime of a process.
    pub ProcessId => Process
}

/// A thread of a trace.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// The system's id for it.
    pub tid: u32,
    /// `None` if the trace does not say.
    pub process: Option<ProcessId>,
    /// Its last name; empty if it has none.
    pub name: String,
    /// The thread that started it and that one's stack, if its start is in the trace.
    pub(crate) starter: Option<(ThreadId, StackId)>,
    /// Its end is in the trace.
    pub(crate) has_ended: bool,
    /// How many dumps of its runtime gave names to the code in which it waits.
    pub(crate) dumps: usize,
    /// Whether a ready event has named it.
    pub(super) was_readied: bool,
    /// The name as the trace spelled it, to notice a change without decoding.
    raw_name: Vec<u8>,
    /// Its number in the reader's table of names, if that is known; otherwise 0.
    name_number: u32,
}

impl Thread {
    /// Whether it stands for the interrupts that idle CPUs handled. Only samples refer to it.
    pub fn is_idle_interrupts(&self) -> bool {
        self.tid == 0
    }

    #[cold]
    fn set_name(&mut self, name: &[u8]) {
        name.clone_into(&mut self.raw_name);
        self.name_number = 0;
        self.name = String::from_utf8_lossy(name).into_owned();
    }
}

/// A process of a trace. What the trace does not say is `None` or empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Process {
    /// The system's id for it.
    pub pid: Option<u32>,
    /// That of the process that started it.
    pub parent_pid: Option<u32>,
    /// Its program's name.
    pub name: String,
    /// Its program and arguments.
    pub command_line: Option<String>,
    pub(crate) standing: Standing,
}

/// What a process was to the recorder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    #[default]
    Bystander,
    /// The user asked about it, or about one of its ancestors.
    Followed,
    /// It is the recorder, or a program that helps it.
    Recorder,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tasks {
    pub threads: Vec<Thread>,
    pub processes: Vec<Process>,
    by_tid: IdMap<u32, ThreadId>,
    recent_tids: RecentValues<u32, ThreadId>,
    by_pid: IdMap<u32, ProcessId>,
}

impl Tasks {
    pub fn process_of(&self, thread: ThreadId) -> Option<&Process> {
        self.threads[thread]
            .process
            .map(|process| &self.processes[process])
    }

    /// The thread that has this id now.
    #[inline(always)]
    pub(super) fn thread(&mut self, tid: u32) -> ThreadId {
        let recent = self.recent_tids.get(tid, tid);
        recent.unwrap_or_else(|| self.find_thread(tid))
    }

    #[inline(never)]
    fn find_thread(&mut self, tid: u32) -> ThreadId {
        let known = self.by_tid.get(&tid).copied();
        let thread = known.unwrap_or_else(|| self.add_thread(tid));
        self.recent_tids.put(tid, tid, thread);
        thread
    }

    #[cold]
    fn add_thread(&mut self, tid: u32) -> ThreadId {
        let thread = ThreadId::new(self.threads.len());
        self.threads.push(Thread {
            tid,
            ..Thread::default()
        });
        self.by_tid.insert(tid, thread);
        thread
    }

    /// The same, but `None` for the idle thread.
    #[inline]
    pub(super) fn busy_thread(&mut self, tid: u32) -> Option<ThreadId> {
        (tid != 0).then(|| self.thread(tid))
    }

    /// See [`Thread::is_idle_interrupts`].
    pub(super) fn idle_interrupts(&mut self) -> ThreadId {
        let thread = self.thread(0);
        self.rename(thread, b"interrupts on idle CPUs");
        thread
    }

    /// The process that has this id now.
    #[inline]
    pub(super) fn process(&mut self, pid: u32) -> ProcessId {
        self.by_pid
            .get(&pid)
            .copied()
            .unwrap_or_else(|| self.add_process(pid))
    }

    #[cold]
    fn add_process(&mut self, pid: u32) -> ProcessId {
        let process = ProcessId::new(self.processes.len());
        self.processes.push(Process {
            pid: Some(pid),
            ..Process::default()
        });
        self.by_pid.insert(pid, process);
        process
    }

    /// The next use of this id is another thread.
    pub(super) fn release_tid(&mut self, tid: u32) {
        self.by_tid.remove(&tid);
        self.recent_tids.forget(tid);
    }

    pub(super) fn release_pid(&mut self, pid: u32) {
        self.by_pid.remove(&pid);
    }

    /// Ids mean nothing from one trace to the next.
    pub(super) fn forget_ids(&mut self) {
        self.by_tid.clear();
        self.recent_tids = RecentValues::default();
        self.by_pid.clear();
    }

    #[inline]
    pub(super) fn rename(&mut self, thread: ThreadId, name: &[u8]) {
        let thread = &mut self.threads[thread];
        if thread.raw_name != name && !name.is_empty() {
            thread.set_name(name);
        }
    }

    /// The same, but a number other than 0 stands for the name, and spares comparing the text.
    #[inline(always)]
    pub(super) fn rename_numbered(&mut self, thread: ThreadId, name: &[u8], number: u32) {
        if number == 0 {
            self.rename(thread, name);
        } else if self.threads[thread].name_number != number {
            self.rename(thread, name);
            self.threads[thread].name_number = number;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_was_just_used_is_another_thread_once_it_is_released() {
        let mut tasks = Tasks::default();
        assert_eq!([7, 7].map(|tid| tasks.thread(tid).index()), [0, 0]);
        tasks.release_tid(7);
        assert_eq!(tasks.thread(7).index(), 1);
        tasks.forget_ids();
        assert_eq!(tasks.thread(7).index(), 2);
    }

    #[test]
    fn a_numbered_name_comes_back_after_one_without_a_number() {
        let mut tasks = Tasks::default();
        let thread = tasks.thread(7);
        tasks.rename_numbered(thread, b"worker", 1);
        tasks.rename(thread, b"listed");
        tasks.rename_numbered(thread, b"worker", 1);
        assert_eq!(tasks.threads[thread].name, "worker");
    }
}
