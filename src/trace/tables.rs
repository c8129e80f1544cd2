//! What the events of one or more traces refer to.

use std::sync::Arc;

use foldhash::HashMap;

use super::stacks::{StackId, Stacks};
use super::tasks::{Process, ProcessId, Tasks, Thread, ThreadId};
use crate::intern::Slices;
use crate::profile::{Code, CodeIndex, Location, LocationId};
use crate::symbols::SavedIndex;
use crate::trace::{SampledEvent, SampledEventId};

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

/// The threads, processes and stacks of one or more traces.
///
/// Its methods may panic if they are given an id from another trace.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) tasks: Tasks,
    pub(crate) code: Code,
    pub(crate) stacks: Stacks,
    pub(crate) lost_events: u64,
    /// The symbols that recordings carry.
    pub(crate) saved_symbols: Vec<Arc<SavedIndex>>,
    /// By id.
    pub(crate) sampled_events: Vec<SampledEvent>,
    /// The samples that found a CPU in its idle loop, which are left out.
    pub(crate) idle_samples: u64,
    /// The system of each trace, and how many threads there were before it.
    parts: Vec<(Os, usize)>,
    /// What was added through a feed's public methods, so that it is added once.
    pub(super) fed_code: CodeIndex,
    fed_frames: Slices<LocationId>,
    fed_stacks: HashMap<u32, StackId>,
}

impl Trace {
    /// The system that a thread ran on.
    pub fn os_of(&self, thread: ThreadId) -> Os {
        self.parts[self.number_of_trace(thread)].0
    }

    /// What perf calls a sampled event, or `samples` if the trace does not say.
    pub fn event_name(&self, id: SampledEventId) -> &str {
        &self.sampled_events[id.index()].name
    }

    /// The system of each trace.
    pub(crate) fn systems(&self) -> impl Iterator<Item = Os> {
        self.parts.iter().map(|&(os, _)| os)
    }

    pub(super) fn set_os(&mut self, os: Os) {
        if let Some((current, _)) = self.parts.last_mut() {
            *current = os;
        }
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
        self.parts.push((Os::default(), self.tasks.threads.len()));
    }

    /// That of a thread's trace, from 0.
    pub(crate) fn number_of_trace(&self, thread: ThreadId) -> usize {
        self.parts
            .partition_point(|&(_, first)| first <= thread.index())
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
