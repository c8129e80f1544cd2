//! Threads and processes. Ids are reused, so each lifetime of an id gets a row of its own.

use serde::{Deserialize, Serialize};

use crate::util::intern::{IdMap, id};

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
    /// The thread's last name; empty if it has none.
    pub name: String,
    /// The thread that started it and that one's stack, if its start is in the trace.
    pub(crate) starter: Option<(ThreadId, StackId)>,
    /// The thread's end is in the trace.
    pub(crate) has_ended: bool,
    /// How many dumps of its runtime gave names to the code in which it waits.
    pub(crate) dumps: usize,
    /// How many earlier names it keeps for its samples. See [`Tasks::retire_name`].
    pub(super) renames: u16,
    /// Whether a ready event has named it.
    pub(super) was_readied: bool,
    /// The name as the trace spelled it, to notice a change without decoding.
    raw_name: Vec<u8>,
}

impl Thread {
    /// Whether it stands for the interrupts that idle CPUs handled. Only samples refer to it.
    pub(crate) fn is_idle_interrupts(&self) -> bool {
        self.tid == 0
    }

    #[cold]
    fn set_name(&mut self, name: &[u8]) {
        name.clone_into(&mut self.raw_name);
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
    /// The name of the process's program.
    pub name: String,
    /// The process's program and arguments.
    pub command_line: Option<String>,
    pub(crate) role: ProcessRole,
    /// It stands for a program that another row's process ran first, and has only samples.
    pub(super) is_retired: bool,
}

impl Process {
    /// Whether a user who types this name or id means it.
    pub(crate) fn is_called(&self, wanted: &str) -> bool {
        super::matches_task(wanted, Some(&self.name), self.pid)
    }
}

/// What a process was to the recorder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ProcessRole {
    #[default]
    Bystander,
    /// The user asked about it, or about one of its ancestors.
    Followed,
    /// The recorder, or a program that helps it.
    Recorder,
    /// A process that stands for all the programs that a report must not name.
    Stranger,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tasks {
    pub threads: Vec<Thread>,
    pub processes: Vec<Process>,
    by_tid: IdMap<u32, ThreadId>,
    by_pid: IdMap<u32, ProcessId>,
    /// By a thread, and how often it had been renamed.
    retired: IdMap<(ThreadId, u16), ThreadId>,
}

impl Tasks {
    pub fn process_of(&self, thread: ThreadId) -> Option<&Process> {
        self.threads[thread]
            .process
            .map(|process| &self.processes[process])
    }

    /// Moves these threads into one process, "another program", and forgets what they were and the
    /// processes that they were in.
    pub(super) fn anonymize(&mut self, is_stranger: &[bool]) {
        const NAME: &str = "another program";
        let other = ProcessId::new(self.processes.len());
        let mut is_kept = vec![false; self.processes.len()];
        for (thread, &is_stranger) in self.threads.iter_mut().zip(is_stranger) {
            if is_stranger {
                *thread = Thread {
                    tid: u32::MAX,
                    process: Some(other),
                    name: NAME.to_owned(),
                    ..Thread::default()
                };
            } else if let Some(process) = thread.process {
                is_kept[process.index()] = true;
            }
        }
        for (process, is_kept) in self.processes.iter_mut().zip(is_kept) {
            if !is_kept {
                *process = Process::default();
            }
        }
        self.processes.push(Process {
            name: NAME.to_owned(),
            role: ProcessRole::Stranger,
            ..Process::default()
        });
    }

    /// The thread that has this id now.
    pub(super) fn thread(&mut self, tid: u32) -> ThreadId {
        *self.by_tid.entry(tid).or_insert_with(|| {
            self.threads.push(Thread {
                tid,
                ..Thread::default()
            });
            ThreadId::new(self.threads.len() - 1)
        })
    }

    /// The thread that has this id now, but `None` for the idle thread.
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
    pub(super) fn process(&mut self, pid: u32) -> ProcessId {
        *self.by_pid.entry(pid).or_insert_with(|| {
            self.processes.push(Process {
                pid: Some(pid),
                ..Process::default()
            });
            ProcessId::new(self.processes.len() - 1)
        })
    }

    /// The next use of this id is another thread.
    pub(super) fn release_tid(&mut self, tid: u32) {
        self.by_tid.remove(&tid);
    }

    /// A thread that has had another name gets another row.
    pub(super) fn release_tid_unless_called(&mut self, tid: u32, name: &[u8]) {
        if self
            .by_tid
            .get(&tid)
            .is_some_and(|&thread| self.threads[thread].raw_name != name)
        {
            self.release_tid(tid);
        }
    }

    pub(super) fn release_pid(&mut self, pid: u32) {
        self.by_pid.remove(&pid);
    }

    /// A process runs another program, and from now on has another row.
    pub(super) fn renew_process(&mut self, pid: u32) {
        let before = self.process(pid);
        self.release_pid(pid);
        let after = self.process(pid);
        self.processes[after].parent_pid = self.processes[before].parent_pid;
    }

    /// Gives the samples that a thread has had so far a row of their own, under the name of their
    /// time. The thread keeps its row, as its runs and waits go on. `program` is what its process
    /// ran until now, if that changes too.
    pub(super) fn retire_name(&mut self, thread: ThreadId, name: &[u8], program: Option<String>) {
        let Thread {
            tid,
            mut process,
            renames,
            ..
        } = self.threads[thread];
        let Some(next) = renames.checked_add(1) else {
            return;
        };
        if let (Some(current), Some(name)) = (process, program) {
            process = Some(ProcessId::new(self.processes.len()));
            self.processes.push(Process {
                name,
                is_retired: true,
                ..self.processes[current].clone()
            });
        }
        let retired = ThreadId::new(self.threads.len());
        self.threads.push(Thread {
            tid,
            process,
            has_ended: true,
            ..Thread::default()
        });
        self.rename(retired, name);
        self.retired.insert((thread, renames), retired);
        self.threads[thread].renames = next;
    }

    /// The row for the samples that a thread had after so many renames.
    pub fn as_named(&self, thread: ThreadId, renames: u16) -> ThreadId {
        *self.retired.get(&(thread, renames)).unwrap_or(&thread)
    }

    /// Ids mean nothing from one trace to the next.
    pub(super) fn forget_ids(&mut self) {
        self.by_tid.clear();
        self.by_pid.clear();
    }

    pub(super) fn rename(&mut self, thread: ThreadId, name: &[u8]) {
        let thread = &mut self.threads[thread];
        if thread.raw_name != name && !name.is_empty() {
            thread.set_name(name);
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
}
