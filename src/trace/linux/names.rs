//! Numbers the names of threads and devices, of which each event has one or two.

use super::formats::TracepointField;
use super::tracepoints::NamedThread;
use crate::util::intern::Slices;

#[derive(Default)]
pub(crate) struct NameTable(Slices<u8>);

impl NameTable {
    /// The number of a name, which is 0 for an empty one.
    pub fn intern(&mut self, name: &[u8]) -> u32 {
        self.0.intern(name)
    }

    /// The number of the text in a tracepoint's field.
    pub fn of_field(&mut self, field: TracepointField, raw: &[u8]) -> u32 {
        self.intern(field.text(raw))
    }

    pub fn get(&self, number: u32) -> &[u8] {
        self.0.get(number)
    }

    pub fn thread(&self, tid: u32, number: u32) -> NamedThread<'_> {
        NamedThread::new(tid, self.get(number))
    }
}
