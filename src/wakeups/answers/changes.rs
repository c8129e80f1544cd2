//! Pairs the rates of a base with those of now.

use crate::order::{SharedSort, fold_by_key};

/// Each key with the sums of its rates in the base and now. The largest change comes first.
pub(super) fn by_largest_change<K: Ord>(
    sides: [impl IntoIterator<Item = (K, f64)>; 2],
) -> Vec<(K, [f64; 2])> {
    let mut all = Vec::new();
    for (side, rates) in sides.into_iter().enumerate() {
        for (key, rate) in rates {
            all.push((key, (side, rate)));
        }
    }
    let mut rows = fold_by_key(all, |sums: &mut [f64; 2], (side, rate)| sums[side] += rate);
    let size = |[before, now]: [f64; 2]| (now - before).abs();
    rows.order_by(|a, b| size(b.1).total_cmp(&size(a.1)));
    rows
}
