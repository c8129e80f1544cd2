//! The intervals between a thread's wakeups, in bounded memory, and whether they are regular.

use foldhash::HashMap;

/// Each doubling is cut into 2⁷ buckets, so a bucket is under 0.8% wide.
const PRECISION_BITS: u32 = 7;
/// A thread is regular if this share of its intervals is this close to their median. Of random
/// intervals, even those spread evenly over 10 to 20 ms, well under half are.
const REGULAR_SHARE: f64 = 0.6;
const TOLERANCE: f64 = 0.1;
const FEWEST_INTERVALS: u64 = 8;
/// Below this many intervals, chance could reach that share, so nearly all must be close.
const FEW_INTERVALS: u64 = 20;
const REGULAR_SHARE_OF_FEW: f64 = 0.8;

#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    count: u64,
    sum_ns: u64,
}

impl Bucket {
    fn mean_ns(self) -> f64 {
        self.sum_ns as f64 / self.count as f64
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Intervals {
    last_ns: Option<u64>,
    /// By the interval rounded down to its leading bits.
    buckets: HashMap<u64, Bucket>,
}

impl Intervals {
    pub fn add_wakeup(&mut self, time_ns: u64) {
        let Some(interval_ns) = self.last_ns.replace(time_ns).map(|last_ns| time_ns - last_ns) else { return };
        let dropped_bits = (interval_ns | 1).ilog2().saturating_sub(PRECISION_BITS);
        let bucket = self.buckets.entry(interval_ns >> dropped_bits << dropped_bits).or_default();
        bucket.count += 1;
        bucket.sum_ns += interval_ns;
    }

    /// The median interval, if the intervals are regular.
    pub fn period_ms(&self) -> Option<f64> {
        let mut buckets: Vec<_> = self.buckets.iter().map(|(&start, &bucket)| (start, bucket)).collect();
        buckets.sort_by_key(|bucket| bucket.0);
        let total: u64 = buckets.iter().map(|(_, bucket)| bucket.count).sum();
        let mut seen = 0;
        let mut past_half = |bucket: &Bucket| {
            seen += bucket.count;
            seen * 2 >= total
        };
        let median_ns = buckets.iter().map(|(_, bucket)| *bucket).find(|bucket| past_half(bucket))?.mean_ns();
        let is_close = |bucket: &&Bucket| (bucket.mean_ns() - median_ns).abs() <= TOLERANCE * median_ns;
        let close: u64 = self.buckets.values().filter(is_close).map(|bucket| bucket.count).sum();
        let share = if total < FEW_INTERVALS { REGULAR_SHARE_OF_FEW } else { REGULAR_SHARE };
        (total >= FEWEST_INTERVALS && median_ns > 0.0 && close as f64 >= share * total as f64)
            .then_some(median_ns / 1e6)
    }

    /// Entry `n` counts the intervals of at least 2ⁿ and under 2ⁿ⁺¹ µs.
    pub fn histogram(&self) -> Vec<u64> {
        let mut counts = Vec::new();
        for (start_ns, bucket) in &self.buckets {
            let place = (start_ns / 1000).max(1).ilog2() as usize;
            counts.resize(counts.len().max(place + 1), 0);
            counts[place] += bucket.count;
        }
        counts
    }
}
