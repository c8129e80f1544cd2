//! Tells the threads of a perf.data that was recorded in a pid namespace.
//!
//! There, a sample has the thread's id in that namespace, or 0 for a thread outside it. The
//! scheduler's tracepoints also have the kernel's own id, by which threads are known.

use foldhash::HashMap;

use crate::trace::ThreadId;

#[derive(Default)]
pub(super) struct Container {
    /// The thread that the last switch on each CPU named. A switch may have been missed since.
    running: HashMap<Option<u16>, Option<ThreadId>>,
    by_inner_tid: HashMap<u32, ThreadId>,
    inner_tids: HashMap<ThreadId, u32>,
}

impl Container {
    pub fn switch(&mut self, cpu: Option<u16>, next: Option<ThreadId>) {
        self.running.insert(cpu, next);
    }

    /// A tracepoint has shown both of a thread's ids.
    pub fn identify(&mut self, thread: ThreadId, inner_tid: u32) {
        self.inner_tids.insert(thread, inner_tid);
        if inner_tid != 0 {
            self.by_inner_tid.insert(inner_tid, thread);
        }
    }

    /// A new thread takes this id.
    pub fn release(&mut self, inner_tid: u32) {
        self.by_inner_tid.remove(&inner_tid);
    }

    /// The thread of a sample that has only its inner id. Until a tracepoint has shown that id, it is
    /// the one on the CPU, unless that is known to be another.
    pub fn sampled_thread(&self, cpu: Option<u16>, inner_tid: u32) -> Option<ThreadId> {
        let running = || {
            let running = (*self.running.get(&cpu)?)?;
            let known = self.inner_tids.get(&running);
            known
                .is_none_or(|&known| known == inner_tid)
                .then_some(running)
        };
        self.by_inner_tid.get(&inner_tid).copied().or_else(running)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_after_a_missed_switch_is_not_of_the_thread_that_ran_before() {
        let [inside, outside] = [ThreadId(0), ThreadId(1)];
        let mut container = Container::default();
        container.switch(Some(0), Some(inside));
        assert_eq!(container.sampled_thread(Some(0), 7), Some(inside));
        container.identify(inside, 7);
        container.identify(outside, 0);
        container.switch(Some(0), Some(outside));
        assert_eq!(container.sampled_thread(Some(0), 7), Some(inside));
        assert_eq!(container.sampled_thread(Some(0), 8), None);
    }
}
