//! Tells the followed threads that wake often and briefly from those that are busy.

use std::cmp::Reverse;

use foldhash::HashMap;

/// A thread is brief if its runs are shorter than this on average.
const BRIEF_RUN_NS: u64 = 2_000_000;
const MAX_BRIEF_THREADS: usize = 16;

#[derive(Default)]
struct RunTotals {
    count: u64,
    sum_ns: u64,
}

#[derive(Default)]
pub(super) struct RunLengths {
    /// The time of each CPU's last switch.
    switched_ns: HashMap<Option<u16>, u64>,
    by_tid: HashMap<u32, RunTotals>,
}

impl RunLengths {
    /// `followed` is the thread that stops, if it is a followed one.
    pub fn switch(&mut self, cpu: Option<u16>, time_ns: u64, followed: Option<u32>) {
        let start_ns = self.switched_ns.insert(cpu, time_ns);
        if let Some((tid, start_ns)) = followed.zip(start_ns) {
            let totals = self.by_tid.entry(tid).or_default();
            totals.count += 1;
            totals.sum_ns += time_ns.saturating_sub(start_ns);
        }
    }

    pub fn forget(&mut self, tid: u32) {
        self.by_tid.remove(&tid);
    }

    /// The tids of those that have run most often.
    pub fn brief_threads(&self) -> Vec<u32> {
        let brief = self
            .by_tid
            .iter()
            .filter(|(_, runs)| runs.sum_ns < BRIEF_RUN_NS * runs.count);
        let mut brief: Vec<_> = brief
            .map(|(&tid, runs)| (Reverse(runs.count), tid))
            .collect();
        brief.sort();
        brief
            .into_iter()
            .take(MAX_BRIEF_THREADS)
            .map(|(_, tid)| tid)
            .collect()
    }
}
