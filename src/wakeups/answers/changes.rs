//! Pairs the rates of a base with those of now.

use std::collections::BTreeMap;

use crate::order::SharedSort;

/// Each key with the sums of its rates in the base and now. The largest change comes first.
pub(super) fn by_largest_change<K: Ord>(
    sides: [impl IntoIterator<Item = (K, f64)>; 2],
) -> Vec<(K, [f64; 2])> {
    let mut by_key = BTreeMap::new();
    for (side, rates) in sides.into_iter().enumerate() {
        for (key, rate) in rates {
            by_key.entry(key).or_insert([0.0; 2])[side] += rate;
        }
    }
    let size = |[before, now]: [f64; 2]| (now - before).abs();
    let mut rows: Vec<_> = by_key.into_iter().collect();
    rows.order_by(|a, b| size(b.1).total_cmp(&size(a.1)));
    rows
}
