//! A sum of sample values.

use std::ops::AddAssign;

/// A sum of sample values. In a [`super::View`], no sum that takes each sample once overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Amount {
    /// The values, added up.
    pub sum: i64,
    /// What a mean divides by; 0 unless the view is of means.
    pub count: i64,
}

impl Amount {
    /// The number to show: the sum, or the mean.
    pub fn value(self) -> i64 {
        self.sum.checked_div(self.count).unwrap_or(self.sum)
    }

    /// Whether it adds nothing to a sum or a mean.
    pub fn is_zero(self) -> bool {
        self == Self::default()
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.count += other.count;
    }
}
