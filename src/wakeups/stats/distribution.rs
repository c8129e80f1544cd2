//! How some wakeups are spread over the window, in a few bins.

use std::ops::Range;

use serde::Serialize;

/// Bins double in width as the trace goes on, so that there are never more than this.
const BINS: usize = 32;
const FIRST_BIN_NS: u64 = 1_000_000;
/// A burst has four fifths of the wakeups in at most this share of the window.
const BURST_TIME_SHARE: f64 = 0.25;
/// Steady wakeups need at least this share for that.
const STEADY_TIME_SHARE: f64 = 0.5;

/// How wakeups are spread over time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimingKind {
    /// They go on through most of the window.
    Steady,
    /// Four fifths of them are in a quarter of the window or less.
    Burst,
    /// Neither, or they are too few to tell.
    #[default]
    Uneven,
}

/// When wakeups happen. Times count from the start of the trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WakeupTiming {
    /// How they are spread.
    pub kind: TimingKind,
    /// The start of the burst, or else the first of them.
    pub start_s: f64,
    /// The end of the window, or else the time of the last wakeup.
    pub end_s: f64,
}

impl WakeupTiming {
    /// `steady`, `at 1.20 s`, `burst 1.20–1.35 s` or `uneven 0.10–9.30 s`.
    pub fn label(&self) -> String {
        let [start, end] = [self.start_s, self.end_s].map(|seconds| format!("{seconds:.2}"));
        match self.kind {
            TimingKind::Steady => "steady".to_owned(),
            _ if start == end => format!("at {start} s"),
            TimingKind::Burst => format!("burst {start}–{end} s"),
            TimingKind::Uneven => format!("uneven {start}–{end} s"),
        }
    }
}

#[derive(Clone, Debug, Default)]
struct TimeBins {
    counts: [u32; BINS],
    doublings: u32,
}

impl TimeBins {
    fn add(&mut self, time_ns: u64) {
        self.widen_for(time_ns);
        let bin = &mut self.counts[((time_ns / FIRST_BIN_NS) >> self.doublings) as usize];
        *bin = bin.saturating_add(1);
    }

    fn widen_for(&mut self, time_ns: u64) {
        let bins_needed = (time_ns / FIRST_BIN_NS) >> self.doublings;
        if bins_needed >= BINS as u64 {
            self.widen_to(self.doublings + bins_needed.ilog2() + 1 - BINS.ilog2());
        }
    }

    #[cold]
    fn widen_to(&mut self, doublings: u32) {
        let wide = Self {
            doublings,
            ..Self::default()
        };
        let narrow = std::mem::replace(self, wide);
        self.merge(&narrow);
    }

    fn merge(&mut self, other: &Self) {
        if self.doublings < other.doublings {
            self.widen_to(other.doublings);
        }
        for (bin, &count) in other.counts.iter().enumerate() {
            let sum = &mut self.counts[bin.unbounded_shr(self.doublings - other.doublings)];
            *sum = sum.saturating_add(count);
        }
    }
}

/// Most chains are seen once or twice, and take no room for bins.
#[derive(Clone, Debug, Default)]
pub struct TimeDistribution {
    first_ns: u64,
    last_ns: u64,
    /// All the wakeups, once there are more than those two.
    bins: Option<Box<TimeBins>>,
    /// How many there are until then.
    few: u8,
}

impl TimeDistribution {
    pub fn add(&mut self, time_ns: u64) {
        match &mut self.bins {
            Some(bins) => bins.add(time_ns),
            None if self.few == 2 => self.grow().add(time_ns),
            None => {
                if self.is_empty() {
                    self.first_ns = time_ns;
                }
                self.few += 1;
            }
        }
        self.first_ns = self.first_ns.min(time_ns);
        self.last_ns = self.last_ns.max(time_ns);
    }

    fn is_empty(&self) -> bool {
        self.few == 0 && self.bins.is_none()
    }

    fn few_times(&self) -> impl Iterator<Item = u64> + use<> {
        [self.first_ns, self.last_ns]
            .into_iter()
            .take(self.few.into())
    }

    fn grow(&mut self) -> &mut TimeBins {
        let times = self.few_times();
        self.few = 0;
        let bins = self.bins.get_or_insert_default();
        times.for_each(|time_ns| bins.add(time_ns));
        bins
    }

    pub fn merge(&mut self, other: &Self) {
        match &other.bins {
            None => other.few_times().for_each(|time_ns| self.add(time_ns)),
            Some(_) if self.is_empty() => self.clone_from(other),
            Some(bins) => {
                self.grow().merge(bins);
                self.first_ns = self.first_ns.min(other.first_ns);
                self.last_ns = self.last_ns.max(other.last_ns);
            }
        }
    }

    /// `None` without wakeups.
    pub fn timing(&self, window: Range<u64>) -> Option<WakeupTiming> {
        const MIN_WAKEUPS: u64 = 3;

        let window_ns = window.end - window.start;

        let mut bins = self.bins.as_deref().cloned().unwrap_or_default();
        bins.widen_for(window_ns);
        self.few_times().for_each(|time_ns| bins.add(time_ns));
        let times_ns = self.first_ns..self.last_ns;
        let bin_ns = FIRST_BIN_NS << bins.doublings;
        let counts = bins.counts.map(u64::from);
        let all: u64 = counts.iter().sum();
        // For each start, the fewest bins that hold four fifths.
        let from = |start: usize| {
            let mut sums = counts[start..].iter().scan(0, |sum, count| {
                Some(*sum + count).inspect(|&next| *sum = next)
            });
            Some(start..start + 1 + sums.position(|sum| sum * 5 >= all * 4)?)
        };
        let starts = (0..BINS).filter(|&start| counts[start] > 0);
        let most = starts.map_while(from).min_by_key(Range::len)?;
        let start_ns = times_ns.start.max(bin_ns.saturating_mul(most.start as u64));
        let end_ns = times_ns.end.min(bin_ns.saturating_mul(most.end as u64));
        let share = end_ns.saturating_sub(start_ns) as f64 / window_ns as f64;
        let occupied = counts[most.clone()]
            .iter()
            .filter(|&&count| count > 0)
            .count() as u64;
        let (kind, shown_ns) = match share {
            _ if all < MIN_WAKEUPS => (TimingKind::Uneven, times_ns),
            ..=BURST_TIME_SHARE => (TimingKind::Burst, start_ns..end_ns),
            STEADY_TIME_SHARE.. if occupied * 3 >= 2 * all.min(most.len() as u64) => {
                (TimingKind::Steady, times_ns)
            }
            _ => (TimingKind::Uneven, times_ns),
        };
        Some(WakeupTiming {
            kind,
            start_s: window.start.saturating_add(shown_ns.start) as f64 / 1e9,
            end_s: window.start.saturating_add(shown_ns.end) as f64 / 1e9,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(parts: &[Range<u64>], step_ms: usize) -> (TimingKind, f64) {
        let mut all = TimeDistribution::default();
        for part in parts {
            let mut distribution = TimeDistribution::default();
            part.clone()
                .step_by(step_ms)
                .for_each(|ms| distribution.add(ms * 1_000_000));
            all.merge(&distribution);
        }
        let timing = all.timing(0..10_000_000_000).unwrap();
        (timing.kind, timing.start_s)
    }

    #[test]
    fn single_wakeups_merge_as_if_they_were_added() {
        let singles: Vec<_> = [3300, 3100, 3200, 3400].map(|ms| ms..ms + 1).into();
        assert_eq!(timing(&singles[..2], 1), (TimingKind::Uneven, 3.1));
        assert_eq!(timing(&singles, 1), (TimingKind::Burst, 3.1));
        assert_eq!(TimeDistribution::default().timing(0..1), None);
    }

    #[test]
    fn steady_wakeups_one_burst_and_two_bursts_are_told_apart() {
        assert_eq!(
            timing(&[0..4000, 4000..10_000], 20),
            (TimingKind::Steady, 0.0)
        );
        assert_eq!(
            timing(&[500..5000, 5500..10_000], 1000),
            (TimingKind::Steady, 0.5)
        );
        assert_eq!(
            timing(&[3100..3400, 9000..9010], 1),
            (TimingKind::Burst, 3.1)
        );
        assert_eq!(
            timing(&[100..400, 9000..9300], 1),
            (TimingKind::Uneven, 0.1)
        );
    }
}
