//! Each thread's wakeups over time, in a bounded number of bins.

use crate::trace::ThreadId;
use crate::wakeups::scheduler::facts::Fact;
use crate::wakeups::stats::per_thread::PerThread;
use crate::wakeups::window::Window;

/// Bins double in width as the trace goes on, so that there are never more than this.
const MAX_BINS: u64 = 128;
const FIRST_BIN_NS: u64 = 1_000_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Activity {
    /// The bins that are not empty, in order, each with its count.
    threads: PerThread<Vec<(u64, u64)>>,
    doublings: u32,
}

impl Activity {
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        if let Some(start) = window.wakeup(fact) {
            let time_ns = window.offset_of(start.time_ns);
            self.widen_for(time_ns);
            let bin = (time_ns / FIRST_BIN_NS) >> self.doublings;
            let bins = self.threads.entry(start.thread);
            match bins.last_mut() {
                Some((last, count)) if *last == bin => *count += 1,
                _ => bins.push((bin, 1)),
            }
        }
    }

    /// The thread's count in each bin of a window of this length.
    pub fn counts(&self, thread: ThreadId, duration_ns: u64) -> Vec<u64> {
        let mut counts = vec![0; duration_ns.div_ceil(self.bin_ns()) as usize];
        for &(bin, count) in self.threads.get(thread).into_iter().flatten() {
            counts.resize(counts.len().max(bin as usize + 1), 0);
            counts[bin as usize] += count;
        }
        counts
    }

    pub fn bin_ns(&self) -> u64 {
        FIRST_BIN_NS << self.doublings
    }

    /// Widens the bins until one of them holds this time.
    pub fn widen_for(&mut self, time_ns: u64) {
        while (time_ns / FIRST_BIN_NS) >> self.doublings >= MAX_BINS {
            self.doublings += 1;
            for bins in self.threads.values_mut() {
                bins.iter_mut().for_each(|(bin, _)| *bin /= 2);
                bins.dedup_by(|(bin, count), (kept_bin, kept_count)| {
                    *kept_count += if bin == kept_bin { *count } else { 0 };
                    bin == kept_bin
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::scheduler::script::{A, Script};

    #[test]
    fn a_late_wakeup_merges_the_bins_and_loses_no_count() {
        let script = Script::default()
            .tick(0, A)
            .tick(FIRST_BIN_NS, A)
            .tick(200 * FIRST_BIN_NS, A);
        let activity = script.run(Activity::add);
        let bins = activity.counts(A, 0);
        assert_eq!(activity.bin_ns(), 2 * FIRST_BIN_NS);
        assert_eq!((bins.len(), bins[0], bins[100]), (101, 2, 1));
    }
}
