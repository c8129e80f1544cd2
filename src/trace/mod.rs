//! Reads traces as OS-neutral events, and the threads and stacks that those refer to.

mod bytes;
pub(crate) mod etl;
mod events;
pub(crate) mod interrupts;
pub(crate) mod perf;
mod raw_stacks;
mod spaces;
mod tasks;
mod wait_reason;

use std::fs::File;
use std::io::Read;

use events::Emitter;
pub(crate) use events::{Event, EventKind, Sink, Source, Switch};
pub(crate) use tasks::{Process, ProcessId, Tasks, ThreadId};
pub(crate) use wait_reason::WaitReason;

use crate::intern::{Slices, id};
use crate::messages::{Result, Warnings};
use crate::profile::{Code, LocationId};
use crate::progress::Progress;
use crate::symbols::Symbolizer;

/// A trace, with any compression taken off.
pub(crate) enum TraceFile {
    Etl(File),
    PerfData(File),
    /// UTF-8.
    PerfScript(Box<dyn Read + Send>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Os {
    #[default]
    Linux,
    Windows,
}

id! {
    /// A stack as an event names it; the default is none. Its frames are known only once the
    /// whole trace is read, so two ids may turn out to have the same frames.
    StackId
}

/// The frames of each [`StackId`].
#[derive(Debug)]
pub(crate) struct Stacks {
    distinct: Slices<LocationId>,
    rows: Vec<u32>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            distinct: Slices::default(),
            rows: vec![0],
        }
    }
}

impl Stacks {
    /// Innermost first.
    pub fn frames(&self, stack: StackId) -> &[LocationId] {
        self.distinct.get(self.distinct_number(stack))
    }

    /// Equal for stacks with equal frames, and 0 for none.
    pub fn distinct_number(&self, stack: StackId) -> u32 {
        self.rows[stack.index()]
    }

    fn next_id(&self) -> StackId {
        StackId::new(self.rows.len())
    }

    fn push(&mut self, frames: &[LocationId]) -> StackId {
        self.rows.push(self.distinct.intern(frames));
        StackId::new(self.rows.len() - 1)
    }
}

/// What the events of one or more traces refer to.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub os: Os,
    pub tasks: Tasks,
    pub code: Code,
    pub stacks: Stacks,
    pub lost_events: u64,
}

/// What a reader works with, besides its file and the trace that it fills.
pub(crate) struct Reading<'a> {
    pub symbolizer: &'a mut Symbolizer,
    pub warnings: &'a mut Warnings,
    pub progress: &'a Progress,
}

impl Trace {
    /// Sends a file's events to the sink in time order, and returns its length in nanoseconds.
    pub fn read(
        &mut self,
        file: TraceFile,
        reading: &mut Reading<'_>,
        sink: &mut dyn Sink,
    ) -> Result<u64> {
        self.tasks.forget_ids();
        self.os = if matches!(file, TraceFile::Etl(_)) {
            Os::Windows
        } else {
            Os::Linux
        };
        events::stream(sink, |out| match file {
            TraceFile::Etl(file) => etl::read(&file, self, reading, out),
            TraceFile::PerfData(file) => perf::data::read(&file, self, reading, out),
            TraceFile::PerfScript(text) => perf::script::read(text, self, reading, out),
        })
    }
}
