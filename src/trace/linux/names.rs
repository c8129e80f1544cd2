//! Numbers the names of threads and devices, of which each event has one or two.

use super::formats::TracepointField;
use super::meaning::NamedThread;
use crate::intern::{IdMap, Slices};
use crate::recent::RecentValues;
use crate::trace::bytes::Fields;

#[derive(Default)]
pub(crate) struct NameTable {
    names: Slices<u8>,
    /// By the 16 bytes of a thread's name, with whatever follows its end. That is one comparison.
    by_field: IdMap<u128, u32>,
    /// By [`as_words`].
    recent: RecentValues<[u64; 2], u32>,
}

/// The length of a name, and bytes from both of its ends that together cover it. `None` if it is
/// longer than the kernel lets a thread's be.
#[inline(always)]
fn as_words(name: &[u8]) -> Option<[u64; 2]> {
    let length = name.len();
    let (start, end) = match length {
        0 => (0, 0),
        1..4 => (
            name[0].into(),
            u16::from_le_bytes([name[length / 2], name[length - 1]]).into(),
        ),
        4..8 => (name.u32_at(0)?.into(), name.u32_at(length - 4)?.into()),
        8..16 => (name.u64_at(0)?, name.u64_at(length - 8)? >> 8),
        _ => return None,
    };
    Some([start, end << 8 | length as u64])
}

/// Picks a name's place among the recent ones. Only the top bytes of a product depend on all of the
/// name, so they go to the bottom.
#[inline(always)]
fn hint([start, end]: [u64; 2]) -> u32 {
    const LARGE_AND_ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    start
        .wrapping_add(end)
        .wrapping_mul(LARGE_AND_ODD)
        .swap_bytes() as u32
}

impl NameTable {
    /// 0 for an empty name.
    #[inline(always)]
    pub fn intern(&mut self, name: &[u8]) -> u32 {
        let recent = as_words(name).and_then(|words| self.recent.get(hint(words), words));
        recent.unwrap_or_else(|| self.find(name))
    }

    #[inline(never)]
    fn find(&mut self, name: &[u8]) -> u32 {
        let number = self.names.intern(name);
        if let Some(words) = as_words(name) {
            self.recent.put(hint(words), words, number);
        }
        number
    }

    /// The same for the text in a tracepoint's field.
    #[inline]
    pub fn of_field(&mut self, field: TracepointField, raw: &[u8]) -> u32 {
        let Ok(whole) = field.bytes(raw).try_into().map(u128::from_le_bytes) else {
            return self.intern(field.text(raw));
        };
        let known = self.by_field.get(&whole).copied();
        known.unwrap_or_else(|| self.add(whole, field.text(raw)))
    }

    #[cold]
    fn add(&mut self, whole: u128, name: &[u8]) -> u32 {
        let number = self.intern(name);
        self.by_field.insert(whole, number);
        number
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u8] {
        self.names.get(number)
    }

    #[inline]
    pub fn thread(&self, tid: u32, number: u32) -> NamedThread<'_> {
        NamedThread {
            tid,
            name: self.get(number),
            name_number: number,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_that_differ_in_any_byte_or_in_length_get_different_numbers() {
        let mut names = Vec::new();
        for length in 0..20 {
            names.push(vec![0; length]);
            for place in 0..length {
                let mut name = vec![0; length];
                name[place] = 0x80;
                names.push(name);
            }
        }
        let words: HashSet<_> = names.iter().filter_map(|name| as_words(name)).collect();
        assert_eq!(
            words.len(),
            names.iter().filter(|name| name.len() < 16).count()
        );
        let mut table = NameTable::default();
        for (number, name) in (0..).zip(&names).chain((0..).zip(&names)) {
            assert_eq!(table.intern(name), number, "{name:?}");
        }
    }
}
