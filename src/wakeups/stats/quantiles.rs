//! The percentiles of many durations, in little memory and little time for each.

/// Up to so many durations are kept as they are, which takes less room than their buckets.
const MAX_EXACT: usize = 512;
/// Each doubling is cut into 2⁶ buckets, so the middle of one is within 0.8% of all that is in it.
const PRECISION_BITS: u32 = 6;

#[derive(Clone, Debug, Default)]
pub struct Quantiles {
    exact: Vec<u64>,
    /// By [`bucket`]. Empty while they are exact.
    counts: Vec<u32>,
    max_ns: Option<u64>,
}

fn bucket(ns: u64) -> usize {
    let dropped_bits = (ns | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((dropped_bits as usize) << PRECISION_BITS) + (ns >> dropped_bits) as usize
}

fn middle_ns(bucket: usize) -> u64 {
    let dropped_bits = (bucket >> PRECISION_BITS).saturating_sub(1);
    let leading_bits = (bucket - (dropped_bits << PRECISION_BITS)) as u64;
    (leading_bits << dropped_bits) + (1 << dropped_bits) / 2
}

impl Quantiles {
    pub fn add(&mut self, ns: u64) {
        self.max_ns = self.max_ns.max(Some(ns));
        if !self.counts.is_empty() {
            return self.count(ns);
        }
        self.exact.push(ns);
        if self.exact.len() > MAX_EXACT {
            std::mem::take(&mut self.exact)
                .into_iter()
                .for_each(|ns| self.count(ns));
        }
    }

    fn count(&mut self, ns: u64) {
        let bucket = bucket(ns);
        if self.counts.len() <= bucket {
            self.counts.resize(bucket + 1, 0);
        }
        self.counts[bucket] = self.counts[bucket].saturating_add(1);
    }

    pub fn max_ns(&self) -> Option<u64> {
        self.max_ns
    }

    /// The least duration that so many percent do not exceed.
    pub fn percentile_ns(&self, percent: u64) -> Option<u64> {
        let exact = self.exact.iter().map(|&ns| (ns, 1));
        let counted = self
            .counts
            .iter()
            .enumerate()
            .map(|(bucket, &count)| (middle_ns(bucket), count.into()));
        let mut all: Vec<(u64, u64)> = exact.chain(counted).collect();
        all.sort_unstable();
        let rank = (all.iter().map(|(_, count)| count).sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        let (ns, _) = all.into_iter().find(|(_, count)| {
            seen += count;
            seen >= rank
        })?;
        self.max_ns.min(Some(ns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_exact_for_few_and_within_a_percent_for_many() {
        let mut quantiles = Quantiles::default();
        assert_eq!(quantiles.percentile_ns(50), None);
        (1..=100).for_each(|step| quantiles.add(step * 777));
        assert_eq!(quantiles.percentile_ns(99), Some(99 * 777));
        (101..=10_000).for_each(|step| quantiles.add(step * 777));
        for percent in 1..=100 {
            let truth = percent * 100 * 777;
            assert!(quantiles.percentile_ns(percent).unwrap().abs_diff(truth) < truth / 100);
        }
        quantiles.add(u64::MAX);
        assert!(quantiles.percentile_ns(100) > Some(u64::MAX / 100 * 99));
    }
}
