//! Addresses that stand in stacks for the functions of interpreted code, which have none.

use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::record::linux::tasks::{MappedFile, MappedRange};
use crate::symbols::SymbolFrame;

/// Programs are not loaded this low.
pub const SYNTHETIC_ADDRESSES: Range<u64> = 0x1000..0x10_0000;
/// A return address is looked up by the byte before it, so each function takes two.
const FUNCTION_BYTES: u64 = 2;

/// The functions of all the processes of a recording.
#[derive(Default)]
pub struct SyntheticCode(IndexSet<SymbolFrame, RandomState>);

impl SyntheticCode {
    /// `None` if the addresses have run out.
    pub fn address_of(&mut self, function: SymbolFrame) -> Option<u64> {
        let index = self.0.get_index_of(&function).unwrap_or(self.0.len());
        let address = SYNTHETIC_ADDRESSES.start + FUNCTION_BYTES * index as u64 + 1;
        SYNTHETIC_ADDRESSES.contains(&address).then(|| {
            self.0.insert(function);
            address
        })
    }

    pub fn function_at(&self, address: u64) -> Option<&SymbolFrame> {
        let index = address.checked_sub(SYNTHETIC_ADDRESSES.start)? / FUNCTION_BYTES;
        self.0.get_index(index.try_into().ok()?)
    }
}

/// The mapping that a process is given for them.
pub fn synthetic_range() -> MappedRange {
    MappedRange {
        addresses: SYNTHETIC_ADDRESSES,
        offset: SYNTHETIC_ADDRESSES.start,
        file: Arc::new(MappedFile::unreachable("//anon".to_owned(), String::new())),
    }
}
