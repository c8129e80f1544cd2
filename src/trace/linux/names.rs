//! Numbers the names of threads and devices, of which each event has one or two.

use hashbrown::HashMap;

use super::formats::TracepointField;
use crate::intern::Slices;

#[derive(Default)]
pub(crate) struct NameTable {
    names: Slices<u8>,
    /// By the 16 bytes of a thread's name, with whatever follows its end. That is one comparison.
    by_field: HashMap<u128, u32>,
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
