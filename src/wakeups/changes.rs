//! Pairs the rates of a base with those of now.

use crate::util::grouping::sum_sides;

/// Each key with the sums of its rates in the base and now. The largest change comes first.
pub(super) fn by_largest_change<K: Ord>(
    sides: [impl IntoIterator<Item = (K, f64)>; 2],
) -> Vec<(K, [f64; 2])> {
    let mut rows = Vec::from_iter(sum_sides(sides));
    let size = |[before, now]: [f64; 2]| (now - before).abs();
    rows.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
    rows
}
