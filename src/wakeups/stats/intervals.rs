//! The intervals between a thread's wakeups, in bounded memory, and whether they are regular.

use crate::util::intern::IdMap;

/// Each doubling is cut into 2⁷ buckets, so a bucket is under 0.8% wide.
const PRECISION_BITS: u32 = 7;
/// How far from their median regular intervals may be.
const TOLERANCE: f64 = 0.15;
const MIN_INTERVALS: u64 = 8;
/// Bursts are a rhythm only if the pauses between them take this much of the time.
const MIN_PAUSED_SHARE: f64 = 0.9;
/// Wakeups closer than this belong to one burst.
const BURST_NS: u64 = 3_000_000;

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
pub struct Intervals {
    last_ns: Option<u64>,
    /// The latest interval, and whether it was longer than the one before.
    latest: (u64, bool),
    /// How often a longer interval has followed a shorter one that had followed a longer, or the reverse.
    turns: u64,
    /// By the interval rounded down to its leading bits.
    buckets: IdMap<u64, Bucket>,
}

impl Intervals {
    pub fn add_wakeup(&mut self, time_ns: u64) {
        if let Some(last_ns) = self.last_ns.replace(time_ns) {
            self.add(time_ns.saturating_sub(last_ns));
        }
    }

    pub fn add(&mut self, interval_ns: u64) {
        let (latest_ns, has_grown) = self.latest;
        self.latest = (interval_ns, interval_ns > latest_ns);
        self.turns += u64::from(self.latest.1 != has_grown);

        let dropped_bits = (interval_ns | 1).ilog2().saturating_sub(PRECISION_BITS);
        let bucket = self
            .buckets
            .entry(interval_ns >> dropped_bits << dropped_bits)
            .or_default();
        bucket.count += 1;
        bucket.sum_ns = bucket.sum_ns.saturating_add(interval_ns);
    }

    pub fn count(&self) -> u64 {
        self.buckets.values().map(|bucket| bucket.count).sum()
    }

    pub fn median_ns(&self) -> Option<f64> {
        quantile_ns(&self.sorted_from(0), 0.5)
    }

    /// The median interval, if the intervals are regular.
    pub fn period_ms(&self) -> Option<f64> {
        regular_median_ms(self.sorted_from(0))
    }

    /// The median pause between bursts of wakeups, if those pauses are regular and take up most of
    /// the time.
    pub fn burst_period_ms(&self) -> Option<f64> {
        let pauses = self.sorted_from(BURST_NS);
        let paused_ns: f64 = pauses.iter().map(|bucket| bucket.sum_ns as f64).sum();
        let all_ns: f64 = self
            .buckets
            .values()
            .map(|bucket| bucket.sum_ns as f64)
            .sum();
        regular_median_ms(pauses).filter(|_| paused_ns >= MIN_PAUSED_SHARE * all_ns)
    }

    /// The longer and the shorter of two intervals that come in turn, as a blinking caret's do.
    pub fn turns_ms(&self) -> Option<[f64; 2]> {
        const CLOSE: f64 = 0.08;
        const MIN_SHARE: f64 = 0.8;
        let sorted = self.sorted_from(0);
        let least = MIN_SHARE * self.count() as f64;
        let both_ns = [quantile_ns(&sorted, 0.75)?, quantile_ns(&sorted, 0.25)?];
        let is_close = |bucket: &&Bucket| {
            both_ns
                .iter()
                .any(|ns| (bucket.mean_ns() / ns - 1.0).abs() <= CLOSE)
        };
        let close: u64 = sorted
            .iter()
            .filter(is_close)
            .map(|bucket| bucket.count)
            .sum();
        let are_two =
            both_ns[0] > (1.0 + 2.0 * TOLERANCE) * both_ns[1] && both_ns[1] >= BURST_NS as f64;
        let take_turns = self.count() >= MIN_INTERVALS && self.turns as f64 >= least;
        (are_two && take_turns && close as f64 >= least).then(|| both_ns.map(|ns| ns / 1e6))
    }

    fn sorted_from(&self, least_ns: u64) -> Vec<Bucket> {
        let mut starts: Vec<_> = self.buckets.keys().copied().collect();
        starts.retain(|&start_ns| start_ns >= least_ns);
        starts.sort_unstable();
        starts
            .iter()
            .map(|start_ns| self.buckets[start_ns])
            .collect()
    }

    /// Entry `n` counts the intervals of at least 2ⁿ and under 2ⁿ⁺¹ µs.
    pub fn histogram(&self) -> Vec<u64> {
        let mut counts = Vec::new();
        for (start_ns, bucket) in &self.buckets {
            let bin = (start_ns / 1000).max(1).ilog2() as usize;
            counts.resize(counts.len().max(bin + 1), 0);
            counts[bin] += bucket.count;
        }
        counts
    }
}

fn quantile_ns(sorted: &[Bucket], share: f64) -> Option<f64> {
    let total: u64 = sorted.iter().map(|bucket| bucket.count).sum();
    let mut seen = 0;
    let is_past = |bucket: &&Bucket| {
        seen += bucket.count;
        seen as f64 >= share * total as f64
    };
    Some(sorted.iter().find(is_past)?.mean_ns())
}

fn regular_median_ms(sorted: Vec<Bucket>) -> Option<f64> {
    let total: u64 = sorted.iter().map(|bucket| bucket.count).sum();
    let median_ns = quantile_ns(&sorted, 0.5)?;
    let is_close = |bucket: &&Bucket| (bucket.mean_ns() - median_ns).abs() <= TOLERANCE * median_ns;
    let close: u64 = sorted
        .iter()
        .filter(is_close)
        .map(|bucket| bucket.count)
        .sum();
    // Of random intervals under half are close, even if they are spread over only 10 to 20 ms.
    // The fewer there are, the further above half it takes to rule out chance.
    let needed_share = (0.5 + 1.4 / (total as f64).sqrt()).max(0.6);
    (total >= MIN_INTERVALS && median_ns > 0.0 && close as f64 >= needed_share * total as f64)
        .then_some(median_ns / 1e6)
}
