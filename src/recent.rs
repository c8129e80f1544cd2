//! Remembers the answers that a table gave last, for the tables that every event looks into.

const PLACES: usize = 512;

/// A value has one place, which a hint such as its thread's id picks, so it is found without
/// hashing. Events name the same few threads again and again, so most are found here.
#[derive(Clone, Debug)]
pub(crate) struct RecentValues<K, V>(Box<[Option<(K, V)>; PLACES]>);

impl<K: Copy, V: Copy> Default for RecentValues<K, V> {
    fn default() -> Self {
        Self(Box::new([None; PLACES]))
    }
}

impl<K: Copy + Eq, V: Copy> RecentValues<K, V> {
    /// `None` if it was never put there, or if another has taken its place.
    #[inline(always)]
    pub fn get(&self, hint: u32, key: K) -> Option<V> {
        match self.0[hint as usize % PLACES] {
            Some((known, value)) if known == key => Some(value),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn put(&mut self, hint: u32, key: K, value: V) {
        self.0[hint as usize % PLACES] = Some((key, value));
    }

    /// Forgets the value that was put with this hint.
    pub fn forget(&mut self, hint: u32) {
        self.0[hint as usize % PLACES] = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_share_a_place_are_not_taken_for_each_other() {
        let [first, second] = [7, 7 + PLACES as u32];
        let mut recent = RecentValues::default();
        recent.put(first, first, 'a');
        assert_eq!(recent.get(first, first), Some('a'));
        assert_eq!(recent.get(second, second), None);
        recent.put(second, second, 'b');
        assert_eq!(recent.get(first, first), None);
        recent.forget(second);
        assert_eq!(recent.get(second, second), None);
    }
}
