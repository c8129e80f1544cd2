//! Puts the threads of an ftrace trace into processes, which its events do not name.

use std::collections::VecDeque;

use super::tracepoints::NamedThread;
use crate::trace::{ProcessId, Tasks, ThreadId};
use crate::util::intern::IdMap;
use crate::util::text::file_name;

/// A process as a tool beside the tracer found it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ListedProcess {
    pub time_ns: u64,
    pub pid: u32,
    pub parent_pid: Option<u32>,
    pub command_line: String,
}

pub(crate) struct ProcessTable {
    first_thread: usize,
    /// By tid, the process of its holder, and then those of later holders.
    pids: IdMap<u32, VecDeque<u32>>,
    names: IdMap<u32, Vec<u8>>,
    /// Those that no process has been given yet, the latest first once sorted.
    listed: Vec<ListedProcess>,
    is_sorted: bool,
}

impl ProcessTable {
    pub fn new(tasks: &Tasks) -> Self {
        Self {
            first_thread: tasks.threads.len(),
            pids: IdMap::default(),
            names: IdMap::default(),
            listed: Vec::new(),
            is_sorted: true,
        }
    }

    /// A tid that is listed in another process than before has another holder.
    pub fn list_thread(&mut self, tid: u32, pid: u32) {
        if tid != 0 && pid != 0 {
            let pids = self.pids.entry(tid).or_default();
            if pids.back() != Some(&pid) {
                pids.push_back(pid);
            }
        }
    }

    /// Notes that a thread's id is also its process's. That holds for any thread that has started a
    /// program.
    pub fn list_main_thread(&mut self, tid: u32) {
        self.list_thread(tid, tid);
    }

    /// For a thread that no event names.
    pub fn list_name(&mut self, tid: u32, name: &[u8]) {
        self.names.entry(tid).or_insert_with(|| name.to_vec());
    }

    pub fn list_process(&mut self, process: ListedProcess) {
        if process.pid != 0 {
            self.list_main_thread(process.pid);
            self.listed.push(process);
            self.is_sorted = false;
        }
    }

    /// Gives a thread the process that was listed for it, unless it has one.
    fn assign_process(&self, tasks: &mut Tasks, thread: ThreadId) -> Option<ProcessId> {
        if tasks.threads[thread].process.is_none() {
            let pid = *self.pids.get(&tasks.threads[thread].tid)?.front()?;
            tasks.threads[thread].process = Some(tasks.process(pid));
        }
        tasks.threads[thread].process
    }

    /// A thread ends, so the next process that was listed for its id is the next holder's.
    pub fn end(&mut self, tasks: &mut Tasks, thread: ThreadId) {
        self.assign_process(tasks, thread);
        if let Some(pids) = self
            .pids
            .get_mut(&tasks.threads[thread].tid)
            .filter(|pids| pids.len() > 1)
        {
            pids.pop_front();
        }
    }

    /// A thread or a process starts, and any earlier holder of its id is over.
    pub fn start(
        &mut self,
        tasks: &mut Tasks,
        time_ns: u64,
        parent: Option<ThreadId>,
        child: NamedThread<'_>,
        is_process: bool,
    ) {
        let mut process = parent.and_then(|parent| self.assign_process(tasks, parent));
        if is_process {
            self.describe_until(tasks, time_ns);
            let parent_pid = process.and_then(|parent| tasks.processes[parent].pid);
            tasks.release_pid(child.tid);
            let new = tasks.process(child.tid);
            tasks.processes[new].parent_pid = parent_pid;
            process = Some(new);
        }
        tasks.release_tid(child.tid);
        let thread = tasks.thread(child.tid);
        tasks.rename(thread, child.name);
        tasks.threads[thread].process = process;
    }

    fn describe_until(&mut self, tasks: &mut Tasks, time_ns: u64) {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.listed.sort_by_key(|listed| listed.time_ns);
            self.listed.reverse();
        }
        while let Some(listed) = self.listed.pop_if(|listed| listed.time_ns <= time_ns) {
            let id = tasks.process(listed.pid);
            let process = &mut tasks.processes[id];
            process.parent_pid = listed.parent_pid.or(process.parent_pid);
            if let Some(program) = listed.command_line.split_whitespace().next() {
                // A kernel thread's name, such as `kworker/0:1`, is no path.
                let is_path = program.starts_with(['/', '.']);
                process.name = if is_path { file_name(program) } else { program }.to_owned();
                process.command_line = Some(listed.command_line);
            }
        }
    }

    /// A process that was not listed gets the name of its main thread.
    pub fn finish(mut self, tasks: &mut Tasks) {
        self.describe_until(tasks, u64::MAX);
        for thread in (self.first_thread..tasks.threads.len()).map(ThreadId::new) {
            let tid = tasks.threads[thread].tid;
            if let Some(name) = self
                .names
                .get(&tid)
                .filter(|_| tasks.threads[thread].name.is_empty())
            {
                tasks.rename(thread, name);
            }
            if let Some(process) = self.assign_process(tasks, thread)
                && tasks.processes[process].pid == Some(tid)
                && tasks.processes[process].name.is_empty()
            {
                tasks.processes[process].name = tasks.threads[thread].name.clone();
            }
        }
    }
}
