//! What the events of one or more traces refer to.

use std::sync::Arc;

use foldhash::HashMap;

use super::stacks::{StackId, Stacks};
use super::tasks::{Process, ProcessId, Tasks, Thread, ThreadId};
use crate::intern::Slices;
use crate::profile::{Code, CodeIndex, Location, LocationId};
use crate::symbols::SavedIndex;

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
    pub(crate) os: Os,
    pub(crate) tasks: Tasks,
    pub(crate) code: Code,
    pub(crate) stacks: Stacks,
    pub(crate) lost_events: u64,
    /// The symbols that recordings carry.
    pub(crate) saved_symbols: Vec<Arc<SavedIndex>>,
    /// How many threads there were before each trace.
    first_threads: Vec<usize>,
    /// What was added through a feed's public methods, so that it is added once.
    pub(super) fed_code: CodeIndex,
    fed_frames: Slices<LocationId>,
    fed_stacks: HashMap<u32, StackId>,
}

impl Trace {
    /// The system that was traced.
    pub fn os(&self) -> Os {
        self.os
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
        self.os = Os::default();
        self.tasks.forget_ids();
        self.first_threads.push(self.tasks.threads.len());
    }

    /// Equal for the threads of one trace.
    pub(crate) fn number_of_trace(&self, thread: ThreadId) -> usize {
        self.first_threads
            .partition_point(|&first| first <= thread.index())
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
