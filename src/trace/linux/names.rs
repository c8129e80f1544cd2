//! Numbers the names of threads and devices, of which each event has one or two.

use super::formats::TracepointField;
use crate::intern::{IdMap, Slices};
use crate::trace::bytes::Fields;

#[derive(Default)]
pub(crate) struct NameTable {
    names: Slices<u8>,
    /// By the 16 bytes of a thread's name, with whatever follows its end. That is one comparison.
    by_field: IdMap<u128, u32>,
}

/// Remembers the numbers of names, and finds a thread's faster than a table of any text does.
#[derive(Default)]
pub(crate) struct NameCache(IdMap<u128, u32>);

impl NameCache {
    #[inline(always)]
    pub fn number(&mut self, name: &[u8], look_up: impl FnOnce() -> u32) -> u32 {
        let key = as_one_word(name);
        let known = key.and_then(|key| self.0.get(&key).copied());
        known.unwrap_or_else(|| self.add(key, look_up()))
    }

    #[cold]
    fn add(&mut self, key: Option<u128>, number: u32) -> u32 {
        self.0.extend(key.map(|key| (key, number)));
        number
    }
}

/// The length of a name, and bytes from both of its ends that together cover it. `None` if it is
/// longer than the kernel lets a thread's be.
#[inline(always)]
fn as_one_word(name: &[u8]) -> Option<u128> {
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
    Some(u128::from(start) << 64 | u128::from(end << 8 | length as u64))
}

impl NameTable {
    /// 0 for an empty name.
    pub fn intern(&mut self, name: &[u8]) -> u32 {
        self.names.intern(name)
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
}

#[cfg(test)]
mod tests {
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
        let mut cache = NameCache::default();
        for (number, name) in (0..).zip(&names).chain((0..).zip(&names)) {
            assert_eq!(cache.number(name, || number), number, "{name:?}");
        }
    }
}
