//! The system calls by which `wakegraph_asyncio.py` says which callback it is about to run.
//!
//! It lists each callback in its perf map at a made-up address, and asks for access to a file
//! with that address as the mode. The kernel refuses at once, but the call has been sampled.

use std::ops::Range;
use std::sync::Arc;

use crate::record::linux::tasks::{MappedFile, MappedRange};
use crate::trace::bytes::Fields;

/// No code is ever mapped this low.
const ADDRESSES: Range<u64> = 0x1000..0x8000;
/// The upper half of the mode.
const MARK: u32 = 0x5747_0000;
const ADDRESS_BITS: u32 = 0xffff;

/// Where `sys_enter` has the call's number and its second and third arguments.
const NUMBER_FIELD: usize = 8;
#[cfg(target_arch = "x86_64")]
const CALL_AND_MODE_FIELD: (i64, usize) = (libc::SYS_access, 24);
#[cfg(not(target_arch = "x86_64"))]
const CALL_AND_MODE_FIELD: (i64, usize) = (libc::SYS_faccessat, 32);

/// The made-up address, if these are the fields of an announcement.
pub fn announced_callback(fields: &[u8]) -> Option<u64> {
    let (call, mode_field) = CALL_AND_MODE_FIELD;
    let mode = fields.u32_at(mode_field)?;
    let address = u64::from(mode & ADDRESS_BITS);
    let is_marked =
        fields.u64_at(NUMBER_FIELD)?.cast_signed() == call && mode & !ADDRESS_BITS == MARK;
    (is_marked && ADDRESSES.contains(&address)).then_some(address)
}

pub fn range_of_announcements() -> MappedRange {
    MappedRange {
        addresses: ADDRESSES,
        offset: ADDRESSES.start,
        file: Arc::new(MappedFile {
            path: "//anon".to_owned(),
            ..MappedFile::default()
        }),
    }
}
