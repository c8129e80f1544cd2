//! Each thread's wakeups over time, in a bounded number of bins.

use crate::wakeups::facts::Fact;
use crate::wakeups::per_thread::PerThread;
use crate::wakeups::window::Window;

/// Bins double in width as the trace goes on, so that there are never more than this.
const MAX_BINS: u64 = 128;
const FIRST_BIN_NS: u64 = 1_000_000;

#[derive(Clone, Debug, Default)]
pub(in crate::wakeups) struct Activity {
    /// Empty bins at the end are left out.
    pub threads: PerThread<Vec<u64>>,
    doublings: u32,
}

impl Activity {
    #[inline]
    pub fn add(&mut self, fact: &Fact, window: &Window) {
        if let Some(start) = window.wakeup(fact) {
            let time_ns = window.place(start.time_ns);
            self.widen_for(time_ns);
            let bin = (time_ns / self.bin_ns()) as usize;
            let bins = self.threads.entry(start.thread);
            bins.resize(bins.len().max(bin + 1), 0);
            bins[bin] += 1;
        }
    }

    pub fn bin_ns(&self) -> u64 {
        FIRST_BIN_NS << self.doublings
    }

    /// Widens the bins until one of them holds this time.
    pub fn widen_for(&mut self, time_ns: u64) {
        while time_ns / self.bin_ns() >= MAX_BINS {
            self.doublings += 1;
            for bins in self.threads.values_mut() {
                *bins = bins.chunks(2).map(|pair| pair.iter().sum()).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wakeups::script::{A, Script};

    #[test]
    fn a_late_wakeup_merges_the_bins_and_loses_no_count() {
        let script = Script::default()
            .tick(0, A)
            .tick(FIRST_BIN_NS, A)
            .tick(200 * FIRST_BIN_NS, A);
        let activity = script.run(Activity::add);
        let bins = activity.threads.get(A).unwrap();
        assert_eq!(activity.bin_ns(), 2 * FIRST_BIN_NS);
        assert_eq!((bins.len(), bins[0], bins[100]), (101, 2, 1));
    }
}
