//! Decides what is saved of each of the kernel's records, which it is given in time order.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use foldhash::HashMap;

use super::kernel::TracepointRole;
use super::output::{Records, SavedEvent, SavedSample, Stamp, UsedCode};
use super::rounds::SharedTaskWatcher;
use super::run_lengths::RunLengths;
use super::runtimes;
use super::runtimes::{RuntimeNames, RuntimeProcesses};
use super::stacks::{StackWalker, split_callchain};
use super::tasks::{Change, LiveProcesses, Parentage, TaskWatcher, TimedChange};
use crate::messages::Result;
use crate::symbols::recording::RunningKernel;
use crate::trace::ProcessRole;
use crate::trace::bytes::Fields;
use crate::trace::perf::attachment::Attachment;
use crate::trace::perf::data::records::kind;
use crate::trace::perf::data::sample::PerfSample;

/// So many samples of each kind are saved of one run.
const MAX_OF_A_RUN: u32 = 32;

/// What has been saved of a thread since it last got a CPU.
#[derive(Default)]
struct SampledRun {
    counts: HashMap<u64, u32>,
    /// The thread's latest system call, which is not saved if the thread goes to sleep in it.
    open_call: Option<SavedSample>,
}

pub(super) struct RecordProcessor {
    pub records: Records,
    pub processes: LiveProcesses,
    pub runtime_processes: RuntimeProcesses,
    pub walker: StackWalker,
    pub attachment_data: AttachmentData,
    /// The followed processes that have started a program with other rights, for which the kernel has
    /// taken their samplers away.
    pub unsampled: Vec<u32>,
}

/// What the attachment is made from.
#[derive(Default)]
pub(super) struct AttachmentData {
    pub used: UsedCode,
    /// The processes that have been on a CPU.
    pub pids: BTreeSet<u32>,
    pub unwound_stacks: u64,
    pub uncopied_stacks: u64,
    pub run_lengths: RunLengths,
    /// By tid.
    runs: HashMap<u32, SampledRun>,
}

fn stamp_of(sample: &PerfSample<'_>) -> Stamp {
    Stamp {
        pid: sample.pid,
        tid: sample.tid,
        time_ns: sample.time_ns,
    }
}

impl RecordProcessor {
    pub fn change(
        &mut self,
        TimedChange {
            time_ns,
            pid,
            tid,
            change,
        }: TimedChange,
    ) {
        let stamp = Stamp { pid, tid, time_ns };
        match change {
            Change::Start(parentage) => {
                if pid == tid && time_ns > 0 {
                    self.runtime_processes.retire(pid);
                    self.introduce(parentage.parent_pid, time_ns);
                    self.processes.fork(pid, parentage);
                }
                if pid == tid {
                    self.processes
                        .get(pid)
                        .introduce_as_child_of(parentage.parent_pid);
                }
                self.processes.add_thread(pid, tid);
                self.records
                    .task(kind::FORK, stamp, parentage, time_ns == 0);
            }
            Change::End(parentage) => {
                self.end_run(tid, false);
                self.introduce(pid, time_ns);
                self.runtime_processes.end_thread(pid, tid);
                self.attachment_data.run_lengths.forget(tid);
                if self.processes.end_thread(pid, tid) {
                    self.runtime_processes.retire(pid);
                }
                self.records.task(kind::EXIT, stamp, parentage, false);
            }
            Change::Name { name, is_exec } => {
                if is_exec {
                    self.end_run(tid, false);
                    self.runtime_processes.retire(pid);
                    self.processes.exec(pid);
                }
                self.records.name(stamp, &name, is_exec);
                if pid == tid {
                    self.processes.get(pid).name = name;
                }
            }
            Change::Rights => self
                .unsampled
                .extend(self.processes.is_followed(pid, tid).then_some(pid)),
            Change::Map(range) => {
                self.runtime_processes.see_code(pid, &range);
                self.processes.map(pid, range);
            }
            Change::ProcessFiles(files) => {
                self.runtime_processes
                    .admit(files, self.processes.get(pid), time_ns)
            }
        }
    }

    /// Saves the names of a process and its ancestors, unless the records so far have them.
    pub fn introduce(&mut self, mut pid: u32, time_ns: u64) {
        while let Some(process) = self
            .processes
            .find(pid)
            .filter(|process| !process.is_introduced && pid != 0)
        {
            process.is_introduced = true;
            let stamp = Stamp {
                pid,
                tid: pid,
                time_ns,
            };
            pid = process.parent_pid;
            self.records.task(
                kind::FORK,
                stamp,
                Parentage {
                    parent_pid: pid,
                    parent_tid: pid,
                },
                true,
            );
            self.records.name(stamp, &process.name, false);
        }
    }

    /// A sample of a tracepoint of the whole machine.
    pub fn tracepoint(
        &mut self,
        id: u16,
        role: TracepointRole,
        sample: &PerfSample<'_>,
        copy: CopyOfStack<'_>,
    ) {
        let (mut kernel, mut user) = split_callchain(sample.callchain);
        let has_user_stack = !user.is_empty();
        if role == TracepointRole::Switch {
            self.attachment_data.pids.insert(sample.pid);
            let is_followed = self.processes.is_followed(sample.pid, sample.tid);
            self.attachment_data.run_lengths.switch(
                sample.cpu,
                sample.time_ns,
                is_followed.then_some(sample.tid),
            );
            self.end_run(sample.tid, true);
            let callbacks = self.runtime_processes.timer_callbacks(stamp_of(sample));
            for address in callbacks.unwrap_or_default() {
                let saved = self.note_code(SavedEvent::Callback, sample, Vec::new(), vec![address]);
                self.records.sample(&saved, None);
            }

            if is_idle_thread(sample) {
                kernel.clear();
            }
        }
        match (copy, self.processes.find(sample.pid)) {
            (CopyOfStack::Taken(copy), Some(process)) if has_user_stack => {
                self.attachment_data.unwound_stacks += 1;
                user = self
                    .walker
                    .unwind(process, &copy, user, &mut self.runtime_processes);
            }
            (CopyOfStack::Missing, _) => {
                self.attachment_data.uncopied_stacks += u64::from(has_user_stack)
            }
            _ => {}
        }
        let saved = self.note_code(SavedEvent::of_tracepoint(id, role), sample, kernel, user);
        if role == TracepointRole::Switch
            && let Some(process) = self.processes.find(sample.pid)
        {
            self.runtime_processes
                .see_wait(saved.stamp, &saved.user, process);
        }
        self.records.sample(&saved, Some(sample.raw));
    }

    /// A sample of the clock or of a system call of a followed thread.
    pub fn ran(&mut self, sample: &PerfSample<'_>, is_system_call: bool) {
        let announced = is_system_call
            .then(|| runtimes::announced_name(sample.raw))
            .flatten();
        let event = match announced {
            Some(_) => SavedEvent::Callback,
            None if is_system_call => SavedEvent::SystemCall,
            None => SavedEvent::Clock,
        };
        let Some(process) = self
            .processes
            .find(sample.pid)
            .filter(|process| process.role == ProcessRole::Followed)
        else {
            return;
        };
        let run = self.attachment_data.runs.entry(sample.tid).or_default();
        if let Some(call) = run.open_call.take_if(|_| is_system_call) {
            self.records.sample(&call, None);
        }
        let count = run.counts.entry(event.id()).or_default();
        if *count == MAX_OF_A_RUN {
            return;
        }
        *count += 1;

        let (kernel, by_pointers) = split_callchain(sample.callchain);
        let user = match announced {
            Some(name) => match self.runtime_processes.announced_callback(sample.pid, name) {
                Some(address) => vec![address],
                None => return,
            },
            None => self
                .walker
                .unwind(process, sample, by_pointers, &mut self.runtime_processes),
        };
        let saved = self.note_code(event, sample, kernel, user);
        match event {
            SavedEvent::SystemCall => {
                self.attachment_data
                    .runs
                    .entry(sample.tid)
                    .or_default()
                    .open_call = Some(saved)
            }
            _ => self.records.sample(&saved, None),
        }
    }

    /// Saves what is held back.
    pub fn end_round(&mut self) {
        for call in self
            .attachment_data
            .runs
            .values_mut()
            .filter_map(|run| run.open_call.take())
        {
            self.records.sample(&call, None);
        }
        self.records.end_round();
    }

    /// Lets go of the binaries that no process has any more, once their names have been looked up.
    pub fn tidy(&mut self, watcher: &SharedTaskWatcher) -> Result<()> {
        let mapped = self.processes.mapped_files();
        self.attachment_data
            .used
            .name_files(&self.walker.symbolizer, |file| {
                !mapped.contains(&Arc::as_ptr(file))
            });
        self.walker.reset()?;

        self.runtime_processes.forget_heaps();
        watcher.lock().release_unused_binaries();
        Ok(())
    }

    /// What the records since the last attachment need beside them.
    pub fn take_attachment(
        &mut self,
        named: RuntimeNames,
        watcher: &mut TaskWatcher,
        kernel: &RunningKernel,
    ) -> Attachment {
        let attachment_data = &mut self.attachment_data;
        let mut symbols =
            take(&mut attachment_data.used).into_symbols(&self.walker.symbolizer, kernel);
        symbols.modules.extend(named.modules);
        Attachment {
            command_lines: watcher.command_lines(take(&mut attachment_data.pids).into_iter()),
            symbols,
            followed: self.processes.followed.iter().copied().collect(),
            recorder: [std::process::id()]
                .into_iter()
                .chain(take(&mut self.processes.helpers))
                .collect(),
            dumps: named.dumps,
            unwound_stacks: take(&mut attachment_data.unwound_stacks),
            uncopied_stacks: take(&mut attachment_data.uncopied_stacks),
        }
    }

    fn end_run(&mut self, tid: u32, has_stopped: bool) {
        if let Some(call) = self
            .attachment_data
            .runs
            .remove(&tid)
            .and_then(|run| run.open_call)
            .filter(|_| !has_stopped)
        {
            self.records.sample(&call, None);
        }
    }

    /// Saves the mappings that the stack is the first to be in, and cuts it where it leaves all
    /// code: such a word is a piece of the program's data.
    fn note_code(
        &mut self,
        event: SavedEvent,
        sample: &PerfSample<'_>,
        kernel: Vec<u64>,
        mut user: Vec<u64>,
    ) -> SavedSample {
        let stamp = stamp_of(sample);
        self.introduce(stamp.pid, stamp.time_ns);
        self.attachment_data.used.kernel.extend(&kernel);
        let synthetic = user
            .iter()
            .find(|address| runtimes::SYNTHETIC_ADDRESSES.contains(address));
        let process = self
            .processes
            .find(stamp.pid)
            .filter(|process| process.role == ProcessRole::Followed);
        if synthetic
            .zip(process)
            .is_some_and(|(&address, process)| process.range_at(address).is_none())
        {
            self.processes.map(stamp.pid, runtimes::synthetic_range());
        }
        let mut process = self.processes.find(stamp.pid);
        let mut is_code = |(depth, &address): (usize, &u64)| {
            let process = process.as_mut()?;
            // A return address is looked up by the byte before it.
            let address = address.wrapping_sub((depth > 0).into());
            if !process.familiar.contains(&address) {
                let range = process.range_at(address)?.clone();
                process.familiar.insert(address);
                if process.use_range(range.addresses.start) {
                    self.records.mapping(stamp, &range);
                }
                match range.file.is_jit() {
                    true => self.runtime_processes.see_jit_address(stamp.pid, address),
                    false => self.attachment_data.used.add(stamp.pid, &range, address),
                }
            }
            Some(())
        };
        let length = user.iter().enumerate().map_while(&mut is_code).count();
        user.truncate(length);
        SavedSample {
            event,
            stamp,
            cpu: sample.cpu.unwrap_or(0),
            kernel,
            user,
        }
    }
}

/// The copy of the top of a sample's user stack.
pub(super) enum CopyOfStack<'a> {
    Taken(PerfSample<'a>),
    /// Copies were resting, or came too fast.
    Missing,
    NotWanted,
}

/// Goes by the tracepoint's own field, as in a container all outside threads have the id 0.
fn is_idle_thread(sample: &PerfSample<'_>) -> bool {
    const TID_FIELD: usize = 4;
    sample.raw.u32_at(TID_FIELD) == Some(0)
}
