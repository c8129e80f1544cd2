//! Measures the time off the CPU in a recording by `simpleperf record --trace-offcpu`.
//!
//! That has a sample of a thread each time it leaves its CPU. The time ends when the thread is next
//! seen: by a record of its switch, or in older files by its next sample.

use foldhash::HashMap;

use crate::trace::{StackId, ThreadId};

/// Where and when each thread left its CPU.
#[derive(Default)]
pub(super) struct OffCpu(HashMap<ThreadId, (StackId, u64)>);

impl OffCpu {
    pub fn begin(&mut self, thread: ThreadId, stack: StackId, time_ns: u64) {
        self.0.insert(thread, (stack, time_ns));
    }

    pub fn stack(&self, thread: ThreadId) -> Option<StackId> {
        self.0.get(&thread).map(|&(stack, _)| stack)
    }

    /// Where the thread was, and for how long.
    pub fn end(&mut self, thread: ThreadId, time_ns: u64) -> Option<(StackId, u64)> {
        let (stack, start_ns) = self.0.remove(&thread)?;
        Some((stack, time_ns - start_ns))
    }
}
