//! What the events of one or more traces refer to.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::stacks::{StackId, Stacks};
use super::tasks::{Process, ProcessId, Tasks, Thread, ThreadId};
use super::{EventKind, ProcessRole, SampledEvent, SampledEventId, TracedTime};
use crate::profile::{Code, CodeIndex, Line, Location, LocationId, Mapping};
use crate::symbols::SavedIndex;
use crate::util::intern::Slices;

/// The system that was traced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Os {
    /// Linux, Android or ChromeOS.
    #[default]
    Linux,
    /// Windows.
    Windows,
}

/// One of several traces, and how many rows the tables had before it.
#[derive(Clone, Debug)]
struct TracePart {
    os: Os,
    first_thread: usize,
    first_process: usize,
    /// How to record what it lacks, if its format has a way of its own.
    advice: Option<&'static str>,
    time: TracedTime,
}

/// The threads, processes and stacks of one or more traces.
///
/// Its methods may panic if they are given an id from another trace.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) tasks: Tasks,
    pub(crate) code: Code,
    pub(crate) stacks: Stacks,
    pub(crate) lost_events: u64,
    /// Those of them that a ring buffer overwrote before the window, which therefore lacks none.
    pub(crate) overwritten_events: u64,
    /// Some timers or work items have only a number that means nothing outside the trace.
    pub(crate) has_unnamed_handlers: bool,
    /// The symbols that recordings carry.
    pub(crate) saved_symbols: Vec<Arc<SavedIndex>>,
    /// By id.
    pub(crate) sampled_events: Vec<SampledEvent>,
    /// The samples that found a CPU in its idle loop, which are left out.
    pub(crate) idle_samples: u64,
    /// A recorder took only a few samples of each run, so they are no profile of CPU time.
    pub(crate) has_capped_samples: bool,
    /// A recorder has unwound the stacks, so that they do not need frame pointers.
    pub(crate) is_unwound: bool,
    parts: Vec<TracePart>,
    /// What was added through a feed's public methods, so that it is added once.
    fed_code: CodeIndex,
    fed_frames: Slices<LocationId>,
    fed_stacks: HashMap<u32, StackId>,
}

impl Trace {
    /// The system that a thread ran on.
    pub(crate) fn os_of(&self, thread: ThreadId) -> Os {
        self.parts[self.number_of_trace(thread)].os
    }

    /// What perf calls a sampled event, or `samples` if the trace does not say.
    pub fn event_name(&self, id: SampledEventId) -> &str {
        &self.sampled_events[id.index()].name
    }

    /// The system of each trace.
    pub(crate) fn systems(&self) -> impl Iterator<Item = Os> {
        self.parts.iter().map(|part| part.os)
    }

    pub(super) fn set_os(&mut self, os: Os) {
        if let Some(current) = self.parts.last_mut() {
            current.os = os;
        }
    }

    pub(super) fn set_advice(&mut self, advice: &'static str) {
        if let Some(current) = self.parts.last_mut() {
            current.advice = Some(advice);
        }
    }

    pub(super) fn set_traced_time(&mut self, time: TracedTime) {
        if let Some(current) = self.parts.last_mut() {
            current.time = time;
        }
    }

    /// That of each trace.
    pub(crate) fn traced_times(&self) -> impl Iterator<Item = &TracedTime> {
        self.parts.iter().map(|part| &part.time)
    }

    /// How to record a trace like the one with this number, with all that reports use.
    pub(crate) fn recording_advice(&self, number: usize) -> &'static str {
        self.parts[number].advice.unwrap_or(match self.parts[number].os {
        Os::Linux => {
            "Record with `wakegraph record`, or with `perf record -a -g -e sched:sched_switch -e \
             sched:sched_waking -e sched:sched_wakeup_new -e power:cpu_idle`."
        }
        Os::Windows => {
            "Record with `wpr -start CPU`, or with `xperf -on \
             PROC_THREAD+LOADER+CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread`."
        }
    })
    }

    /// An entry for stacks. The same one gives the same id.
    pub(super) fn location(
        &mut self,
        module: Option<Mapping<'_>>,
        address: u64,
        lines: &[Line<'_>],
    ) -> LocationId {
        self.fed_code
            .location(&mut self.code, module, address, lines)
    }

    /// The stack of one frame that has only a name.
    pub(super) fn named_stack(&mut self, name: &str) -> StackId {
        let location = self.location(None, 0, &[Line::new(name)]);
        self.intern_stack(&[location])
    }

    /// Events of one name are one event, whichever trace they are in.
    pub(super) fn sampled_event(&mut self, event: SampledEvent) -> SampledEventId {
        let is_same = |known: &SampledEvent| known.name == event.name && known.unit == event.unit;
        SampledEventId::new(
            self.sampled_events
                .iter()
                .position(is_same)
                .unwrap_or_else(|| {
                    self.sampled_events.push(event);
                    self.sampled_events.len() - 1
                }),
        )
    }

    /// A sample of one of this trace's events.
    pub(super) fn sample(
        &self,
        thread: ThreadId,
        stack: StackId,
        event: SampledEventId,
        period: u64,
    ) -> EventKind {
        EventKind::CpuSample {
            thread,
            stack,
            event,
            period,
            seen_by: self.sampled_events[event.index()].seen_by,
            renames: self.tasks.threads[thread].renames,
        }
    }

    /// The parent of each process: the latest one before it with that id, or else the next.
    fn parents(&self) -> Vec<Option<ProcessId>> {
        let processes = self.tasks.processes.iter().enumerate();
        let part_of = |index| {
            self.parts
                .partition_point(|part| part.first_process <= index)
        };
        let mut by_pid = HashMap::<_, Vec<usize>>::default();
        for (index, process) in processes.clone().filter(|(_, process)| !process.is_retired) {
            by_pid
                .entry((part_of(index), process.pid))
                .or_default()
                .push(index);
        }
        let parent = |(index, process): (usize, &Process)| {
            let holders = by_pid.get(&(part_of(index), Some(process.parent_pid?)))?;
            let earlier = holders.partition_point(|&holder| holder < index);
            Some(ProcessId::new(holders[earlier.saturating_sub(1)]))
        };
        processes.map(parent).collect()
    }

    /// The processes that these started, and so on.
    pub(crate) fn descendants(
        &self,
        ancestors: impl IntoIterator<Item = ProcessId>,
    ) -> HashSet<ProcessId> {
        let mut ancestors = Vec::from_iter(ancestors);
        let mut children = HashMap::<_, Vec<_>>::default();
        if !ancestors.is_empty() {
            for (index, parent) in self.parents().into_iter().enumerate() {
                children
                    .entry(parent)
                    .or_default()
                    .push(ProcessId::new(index));
            }
        }
        let mut found = HashSet::default();
        while let Some(ancestor) = ancestors.pop() {
            let children = children.remove(&Some(ancestor)).unwrap_or_default();
            found.extend(&children);
            ancestors.extend(children);
        }
        found
    }

    /// What the recorder made of a thread's process.
    pub(crate) fn role(&self, thread: ThreadId) -> ProcessRole {
        self.tasks
            .process_of(thread)
            .map_or(ProcessRole::Bystander, |process| process.role)
    }

    /// Whether the recorder followed any program, for each trace.
    pub(crate) fn which_have_followed(&self) -> Vec<bool> {
        let mut rest = &self.tasks.processes[..];
        let mut have_followed = Vec::new();
        for part in self.parts.iter().rev() {
            let (earlier, own) = rest.split_at(part.first_process);
            have_followed.push(
                own.iter()
                    .any(|process| process.role == ProcessRole::Followed),
            );
            rest = earlier;
        }
        have_followed.reverse();
        have_followed
    }

    /// A copy in which these threads, by index, are all "another program".
    pub(crate) fn anonymized(&self, is_stranger: &[bool]) -> Self {
        let mut copy = self.clone();
        copy.tasks.anonymize(is_stranger);
        copy
    }

    pub(crate) fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + Clone + use<> {
        (0..self.tasks.threads.len()).map(ThreadId::new)
    }

    /// A thread's id, name and process.
    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.tasks.threads[id]
    }

    /// A process's id and name.
    pub fn process(&self, id: ProcessId) -> &Process {
        &self.tasks.processes[id]
    }

    /// A stack's frames, innermost first. They have the names that the source gave, if any.
    pub fn stack(&self, id: StackId) -> impl DoubleEndedIterator<Item = Location<'_>> {
        self.stacks
            .frames(id)
            .iter()
            .map(|&location| self.code.location(location))
    }

    /// Starts on the next trace, in which the system's ids mean other threads.
    pub(crate) fn begin(&mut self) {
        self.tasks.forget_ids();
        self.parts.push(TracePart {
            os: Os::default(),
            first_thread: self.tasks.threads.len(),
            first_process: self.tasks.processes.len(),
            advice: None,
            time: TracedTime::default(),
        });
    }

    /// That of a thread's trace, from 0.
    pub(crate) fn number_of_trace(&self, thread: ThreadId) -> usize {
        self.parts
            .partition_point(|part| part.first_thread <= thread.index())
            - 1
    }

    pub(super) fn intern_stack(&mut self, frames: &[LocationId]) -> StackId {
        match self.fed_frames.intern(frames) {
            0 => StackId::default(),
            number => *self
                .fed_stacks
                .entry(number)
                .or_insert_with(|| self.stacks.push(frames)),
        }
    }
}
