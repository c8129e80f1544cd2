//! Sums by key, in the order of the keys.

use std::collections::BTreeMap;
use std::ops::AddAssign;

/// Each key with what `add` has made of its values, taken as they came.
pub(crate) fn fold_by_key<K: Ord, T, V: Default>(
    items: impl IntoIterator<Item = (K, T)>,
    add: impl Fn(&mut V, T),
) -> BTreeMap<K, V> {
    let mut folded = BTreeMap::new();
    for (key, value) in items {
        add(folded.entry(key).or_default(), value);
    }
    folded
}

/// Each key with the sum of its amounts on each of two sides.
pub(crate) fn sum_sides<K: Ord, V: AddAssign + Default>(
    sides: [impl IntoIterator<Item = (K, V)>; 2],
) -> BTreeMap<K, [V; 2]> {
    let mut sums = BTreeMap::<K, [V; 2]>::new();
    for (side, amounts) in sides.into_iter().enumerate() {
        for (key, amount) in amounts {
            sums.entry(key).or_default()[side] += amount;
        }
    }
    sums
}
