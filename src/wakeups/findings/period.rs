//! Finds the period of something of which only some occurrences were seen.

/// Fewer gaps than this fit some period by chance.
const MIN_GAPS: usize = 6;
/// How far a gap may be from a whole number of periods, as a share of one period.
const TOLERANCE: f64 = 0.12;
/// The share of the gaps that must fit. Of random ones, a quarter do.
const MIN_FIT: f64 = 0.75;
/// Sightings that are closer than this are of one occurrence, if the period is many times longer.
const SAME_OCCURRENCE_NS: [u64; 2] = [3_000_000, 100_000];
const MIN_PERIOD_FACTOR: f64 = 5.0;
/// So many timers of one period, each with its own phase, can be told apart.
const MAX_TIMERS: usize = 8;
/// The shortest gap may span this many periods.
const MAX_MISSED: u32 = 3;

/// A few long gaps fit some short period by chance. So on average a gap may span this many periods,
/// or as many as there are gaps.
const MAX_PERIODS_IN_A_GAP: f64 = 24.0;

/// How often something happens.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recurrence {
    pub period_ns: Option<f64>,
    /// Times a second. That is several times in a period, if several timers have it.
    pub rate: f64,
}

/// That of these sorted times, if they have a period which is not under `shortest_ns`.
pub(super) fn recurrence(times_ns: &[u64], shortest_ns: f64) -> Option<Recurrence> {
    let found = SAME_OCCURRENCE_NS.into_iter().find_map(|apart_ns| {
        let mut times_ns = times_ns.to_vec();
        times_ns.dedup_by(|later, earlier| *later - *earlier < apart_ns);
        let shortest_ns = shortest_ns.max(MIN_PERIOD_FACTOR * apart_ns as f64);
        let whole =
            (1..=MAX_TIMERS).find_map(|count| Some((repetition_ns(&times_ns, count)?, count)));
        let whole =
            whole.map(
                |(period_ns, count)| match is_even(&times_ns, period_ns / count as f64) {
                    true => (period_ns / count as f64, 1),
                    false => (period_ns, count),
                },
            );
        let whole = whole.filter(|&(period_ns, _)| period_ns >= shortest_ns);
        whole.or_else(|| Some((period_ns(&times_ns, shortest_ns)?, 1)))
    });
    found.map(|(period_ns, count)| Recurrence {
        period_ns: Some(period_ns),
        rate: count as f64 * 1e9 / period_ns,
    })
}

/// The time from each of these to the one `count` later, if that is nearly always the same.
fn repetition_ns(times_ns: &[u64], count: usize) -> Option<f64> {
    const MIN_REPEATS: usize = 3;
    const CLOSE: f64 = 0.03;
    const MIN_CLOSE_SHARE: f64 = 0.85;
    let mut spans: Vec<_> = times_ns
        .windows(count + 1)
        .map(|run| (run[count] - run[0]) as f64)
        .collect();
    spans.sort_by(f64::total_cmp);
    let median = *spans
        .get(spans.len() / 2)
        .filter(|_| spans.len() >= MIN_REPEATS * count)?;
    let all = spans.len() as f64;
    spans.retain(|span| (span / median - 1.0).abs() <= CLOSE);
    let close = spans.len() as f64;
    (close >= MIN_CLOSE_SHARE * all).then(|| spans.iter().sum::<f64>() / close)
}

/// Whether most gaps between these times are about this long. Jitter evens out over several.
fn is_even(times_ns: &[u64], gap_ns: f64) -> bool {
    let is_close =
        |pair: &&[u64]| ((pair[1] - pair[0]) as f64 / gap_ns - 1.0).abs() <= 2.0 * TOLERANCE;
    times_ns.windows(2).filter(is_close).count() * 2 >= times_ns.len()
}

/// The longest period that most gaps between these times are multiples of.
fn period_ns(times_ns: &[u64], shortest_ns: f64) -> Option<f64> {
    let gaps = times_ns.windows(2).map(|pair| (pair[1] - pair[0]) as f64);
    let mut gaps: Vec<_> = gaps.collect();
    if gaps.len() < MIN_GAPS {
        return None;
    }
    gaps.sort_by(f64::total_cmp);
    // The very shortest gaps can be those after a late occurrence.
    let usual = [gaps.len() / 2, gaps.len() / 4, gaps.len() / 10, 0].map(|place| gaps[place]);
    let guesses = (1..=MAX_MISSED).flat_map(|periods| usual.map(|gap| gap / f64::from(periods)));
    guesses
        .filter(|&guess| guess >= shortest_ns)
        .find_map(|guess| refine(guess, &gaps))
}

/// The period near a guess, if the gaps fit it. Each gap that fits sharpens it for the longer ones.
fn refine(guess: f64, sorted_gaps: &[f64]) -> Option<f64> {
    let mut period = guess;
    let mut fitting = 0;
    let mut sum = 0.0;
    let mut all_periods = 0.0;
    for gap in sorted_gaps {
        let periods = (gap / period).round();
        if periods >= 1.0 && (gap / period - periods).abs() <= TOLERANCE {
            fitting += 1;
            sum += gap;
            all_periods += periods;
            period = (guess + sum) / (1.0 + all_periods);
        }
    }
    let fitting = f64::from(fitting);
    let is_dense = all_periods / fitting <= fitting.max(MAX_PERIODS_IN_A_GAP);
    (is_dense && fitting >= MIN_FIT * sorted_gaps.len() as f64).then(|| sum / all_periods)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period_ms(times_ms: impl IntoIterator<Item = f64>) -> Option<f64> {
        let times_ns: Vec<_> = times_ms.into_iter().map(|ms| (ms * 1e6) as u64).collect();
        Some((recurrence(&times_ns, 1e6)?.period_ns? / 1e5).round() / 10.0)
    }

    #[test]
    fn a_period_shows_through_missed_occurrences() {
        let at = |ticks: &[u32]| {
            period_ms(
                ticks
                    .iter()
                    .map(|&tick| 20.1 * f64::from(tick) + 0.2 * f64::from(tick % 2)),
            )
        };
        assert_eq!(at(&[0, 1, 2, 3, 4, 5, 6, 7, 8]), Some(20.1));
        assert_eq!(at(&[0, 7, 8, 19, 24, 44, 47, 60, 91]), Some(20.1));
        assert_eq!(at(&[0, 2, 9, 14, 17, 30, 41, 48]), Some(20.1));
        assert_eq!(at(&[0, 1, 2]), None);
        assert_eq!(at(&[0, 1, 58, 116, 175, 233, 290, 349]), Some(1165.8));
    }

    #[test]
    fn timers_out_of_phase_have_their_common_period() {
        let phases = |phases: &'static [f64]| {
            (0..12).flat_map(move |round| {
                phases
                    .iter()
                    .map(move |phase| 100.0 * f64::from(round) + phase)
            })
        };
        assert_eq!(period_ms(phases(&[0.0, 13.0, 60.0])), Some(100.0));
        assert_eq!(period_ms(phases(&[0.0, 1.5])), Some(100.0));
        assert_eq!(period_ms(phases(&[0.0, 46.0])), Some(50.0));
        assert_eq!(period_ms((0..500).map(f64::from)), Some(1.0));
        assert_eq!(
            period_ms((0..500).map(|tick| 2.0 * f64::from(tick))),
            Some(2.0)
        );
    }

    #[test]
    fn random_times_have_none() {
        let mut state = 1_u64;
        let mut time_ms = 0.0;
        let mut next = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            time_ms += 5.0 + (state >> 54) as f64 / 20.0;
            time_ms
        };
        for _ in 0..50 {
            assert_eq!(period_ms(std::iter::repeat_with(&mut next).take(20)), None);
        }
    }
}
