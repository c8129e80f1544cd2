//! Finds the period of something of which only some occurrences were seen.

use crate::order::SharedSort;

/// Fewer gaps than this fit some period by chance.
const FEWEST_GAPS: usize = 6;
/// How far a gap may be from a whole number of periods, as a share of one period.
const TOLERANCE: f64 = 0.12;
/// The share of the gaps that must fit. Of random ones, a quarter do.
const LEAST_FIT: f64 = 0.75;
/// Sightings that are closer than this are of one occurrence.
const SAME_OCCURRENCE_NS: u64 = 300_000;
/// The shortest gap may span this many periods.
const MOST_MISSED: u32 = 3;

/// The longest period that most gaps between these sorted times are multiples of. It is not under
/// `shortest_ns`.
pub(super) fn period_ns(times_ns: &[u64], shortest_ns: f64) -> Option<f64> {
    let gaps = times_ns.windows(2).map(|pair| pair[1] - pair[0]);
    let mut gaps: Vec<_> = gaps
        .filter(|&gap| gap >= SAME_OCCURRENCE_NS)
        .map(|gap| gap as f64)
        .collect();
    if gaps.len() < FEWEST_GAPS {
        return None;
    }
    gaps.order_by(f64::total_cmp);
    // The very shortest gaps can be those after a late occurrence.
    let usual = [gaps.len() / 2, gaps.len() / 4, gaps.len() / 10, 0].map(|place| gaps[place]);
    let guesses = (1..=MOST_MISSED).flat_map(|periods| usual.map(|gap| gap / f64::from(periods)));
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
    (f64::from(fitting) >= LEAST_FIT * sorted_gaps.len() as f64).then(|| sum / all_periods)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period_ms(times_ms: impl IntoIterator<Item = f64>) -> Option<f64> {
        let times_ns: Vec<_> = times_ms.into_iter().map(|ms| (ms * 1e6) as u64).collect();
        period_ns(&times_ns, 1e6).map(|ns| (ns / 1e5).round() / 10.0)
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
