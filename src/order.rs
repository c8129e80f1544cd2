//! Stable sorts that share one routine, and sums by key that are made with them.
//!
//! The standard ones are compiled anew for each use, which for the many short lists here would be a
//! tenth of the library's code. They are faster, so the sorts that take a noticeable time use them.

use std::cmp::Ordering;
use std::ops::AddAssign;

pub(crate) trait SharedSort<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }

    /// For a key that is slow to make.
    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
}

impl<T> SharedSort<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let places = sorted_places(self.len(), &|a, b| compare(&self[a], &self[b]));
        arrange(places, &mut |a, b| self.swap(a, b));
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        let keys: Vec<_> = self.iter().map(key).collect();
        let places = sorted_places(self.len(), &|a, b| keys[a].cmp(&keys[b]));
        arrange(places, &mut |a, b| self.swap(a, b));
    }
}

/// Each key once, in order, with what `add` has made of its values, taken as they came. A
/// `BTreeMap` does the same with far more code for each type of key.
pub(crate) fn fold_by_key<K: Ord, T, V: Default>(
    mut items: Vec<(K, T)>,
    add: impl Fn(&mut V, T),
) -> Vec<(K, V)> {
    items.order_by(|(a, _), (b, _)| a.cmp(b));
    let mut folded: Vec<(K, V)> = Vec::new();
    for (key, value) in items {
        let (_, sum) = match folded.last_mut() {
            Some(last) if last.0 == key => last,
            _ => folded.push_mut((key, V::default())),
        };
        add(sum, value);
    }
    folded
}

/// Each key once, in order, with the sum of its amounts on each of two sides.
pub(crate) fn sum_sides<K: Ord, V: AddAssign + Default>(
    sides: [impl IntoIterator<Item = (K, V)>; 2],
) -> Vec<(K, [V; 2])> {
    let mut all = Vec::new();
    for (side, amounts) in sides.into_iter().enumerate() {
        for (key, amount) in amounts {
            all.push((key, (side, amount)));
        }
    }
    fold_by_key(all, |sums: &mut [V; 2], (side, amount)| {
        sums[side] += amount
    })
}

fn sorted_places(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<_> = (0..count).collect();
    places.sort_by(|&a, &b| compare(a, b));
    places
}

/// Moves the item at `sources[n]` to place `n`, one cycle of places at a time.
fn arrange(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for first in 0..sources.len() {
        let mut place = first;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == first {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_comes_once_and_in_order_with_its_values_as_they_came() {
        let items = vec![(2, 'z'), (1, 'b'), (3, 'c'), (2, 'y'), (1, 'd'), (2, 'x')];
        let expected = [(1, "bd"), (2, "zyx"), (3, "c")].map(|(key, text)| (key, text.to_owned()));
        assert_eq!(fold_by_key(items, String::push), expected);
    }

    #[test]
    fn every_list_of_six_digits_comes_out_as_from_the_standard_stable_sort() {
        for number in 0..5_usize.pow(6) {
            let digit = |place| (number / 5_usize.pow(place) % 5, place);
            let list: Vec<_> = (0..6).map(digit).collect();
            let mut expected = list.clone();
            expected.sort_by_key(|&(digit, _)| digit);

            let mut plain = list.clone();
            plain.order_by_key(|&(digit, _)| digit);
            assert_eq!(plain, expected);
            let mut cached = list;
            cached.order_by_cached_key(|&(digit, _)| digit);
            assert_eq!(cached, expected);
        }
    }
}
