//! Fits 64-bit weights into the 32 bits that a Firefox Profiler sample has.

use serde::Serialize;

const MAX_WEIGHT: i128 = i32::MAX as i128;
/// A weight that is too large is spread over several samples. Past this many extra samples, all
/// weights are divided instead.
const MAX_EXTRA_SAMPLES: i128 = 10_000;

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum WeightType {
    #[default]
    Samples,
    TracingMs,
    Bytes,
}

pub(super) struct WeightSplitter {
    pub kind: WeightType,
    /// How many of the profile's units one unit of weight stands for.
    pub divisor: i128,
    /// What rounding has left over, carried into the next sample so that the total stays right.
    remainder: i128,
}

impl WeightSplitter {
    pub fn new(values: impl Iterator<Item = i64> + Clone, unit: &str) -> Self {
        let sum: i128 = values.clone().map(|value| i128::from(value).abs()).sum();
        let fits = |divisor: &i128| sum / divisor <= MAX_WEIGHT * MAX_EXTRA_SAMPLES;
        let per_ms = match unit {
            "nanoseconds" => Some(1_000_000),
            "microseconds" => Some(1_000),
            "milliseconds" => Some(1),
            _ => None,
        };
        let is_exact =
            |divisor: &i128| values.clone().all(|value| i128::from(value) % divisor == 0);
        if let Some(divisor) = per_ms.filter(fits).filter(is_exact) {
            return Self {
                kind: WeightType::TracingMs,
                divisor,
                remainder: 0,
            };
        }
        let mut divisor = 1;
        while !fits(&divisor) {
            divisor *= 1_000;
        }
        let kind = if unit == "bytes" && divisor == 1 {
            WeightType::Bytes
        } else {
            WeightType::Samples
        };
        Self {
            kind,
            divisor,
            remainder: 0,
        }
    }

    /// The weights of the samples that stand for this value.
    pub fn split(&mut self, value: i64) -> impl Iterator<Item = i32> + use<> {
        let exact = i128::from(value) + self.remainder;
        let mut rest = exact / self.divisor;
        self.remainder = exact % self.divisor;
        std::iter::from_fn(move || {
            let weight = rest.clamp(-MAX_WEIGHT, MAX_WEIGHT);
            rest -= weight;
            (weight != 0).then_some(weight as i32)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total(values: &[i64], unit: &str) -> (i128, i128) {
        let mut weights = WeightSplitter::new(values.iter().copied(), unit);
        (
            values
                .iter()
                .flat_map(|&value| weights.split(value))
                .map(i128::from)
                .sum(),
            weights.divisor,
        )
    }

    #[test]
    fn weights_stay_exact_until_they_must_be_divided() {
        assert_eq!(
            total(&[10_000_000, 30_000_000], "nanoseconds"),
            (40, 1_000_000)
        );
        assert_eq!(total(&[1_500, 30_000_000], "nanoseconds"), (30_001_500, 1));
        assert_eq!(total(&[9 << 30, -5], "bytes"), ((9 << 30) - 5, 1));
        assert_eq!(
            total(&[i64::MAX, i64::MAX], "count"),
            (i128::from(i64::MAX) * 2 / 1_000_000, 1_000_000)
        );
    }
}
