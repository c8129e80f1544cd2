//! The time that a perf.data covers.

use crate::trace::perf::event_names::LAST_REAL_TIME_NS;

/// The times of the first and last sample.
#[derive(Default)]
pub(super) struct SampleSpan {
    first_ns: Option<u64>,
    pub last_ns: u64,
    /// Time zero, fixed when the first sample leaves the sorter.
    start_ns: Option<u64>,
}

impl SampleSpan {
    pub fn include(&mut self, time_ns: u64) {
        if time_ns > LAST_REAL_TIME_NS {
            return;
        }
        self.first_ns = Some(self.first_ns.map_or(time_ns, |first| first.min(time_ns)));
        self.last_ns = self.last_ns.max(time_ns);
    }

    pub fn since_start(&mut self, time_ns: u64) -> u64 {
        let start_ns = *self.start_ns.get_or_insert(self.first_ns.unwrap_or(0));
        time_ns.min(self.last_ns).saturating_sub(start_ns)
    }
}
