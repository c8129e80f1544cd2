//! Decides when a costly kind of sample must rest, so that it slows no program for long.

/// A rest lasts until this much of a second's samples has been saved up.
const RESUMING_SHARE: f64 = 0.25;

/// A budget of samples that saves up at most one second's samples.
#[derive(Debug)]
pub(super) struct Throttle {
    per_second: f64,
    credit: f64,
    time_ns: u64,
    pub is_resting: bool,
}

impl Throttle {
    pub fn new(per_second: f64, now_ns: u64) -> Self {
        Self {
            per_second,
            credit: per_second,
            time_ns: now_ns,
            is_resting: false,
        }
    }

    /// Takes the number of samples since the last call. Says whether a rest has begun or ended.
    pub fn spend(&mut self, samples: u64, now_ns: u64) -> bool {
        let earned = self.per_second * (now_ns - self.time_ns) as f64 / 1e9;
        let spent = samples as f64;
        self.credit = (self.credit + earned - spent).clamp(-self.per_second, self.per_second);
        self.time_ns = now_ns;

        let least = if self.is_resting {
            RESUMING_SHARE * self.per_second
        } else {
            0.0
        };
        let was_resting = std::mem::replace(&mut self.is_resting, self.credit < least);
        was_resting != self.is_resting
    }

    /// When the present rest is over.
    pub fn end_of_rest_ns(&self) -> Option<u64> {
        let seconds = RESUMING_SHARE - self.credit / self.per_second;
        self.is_resting
            .then(|| self.time_ns + (seconds * 1e9) as u64 + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_a_rest_that_pays_for_it_and_a_trickle_none() {
        const SECOND: u64 = 1_000_000_000;
        let mut throttle = Throttle::new(1000.0, 0);
        assert!(!throttle.spend(900, SECOND) && !throttle.spend(900, 2 * SECOND));
        assert!(throttle.spend(1500, 2 * SECOND) && throttle.is_resting);
        let end_ns = throttle.end_of_rest_ns().unwrap();
        assert_eq!(end_ns / 1_000_000, 2750);
        assert!(!throttle.spend(0, end_ns - SECOND / 10));
        assert!(throttle.spend(0, end_ns) && !throttle.is_resting);
    }
}
