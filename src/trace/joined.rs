//! Finds the second of two files that were joined, so that it is refused and not dropped.

use std::fs::File;

use memchr::memmem;

use super::bytes::read_at;
use crate::messages::{Error, ErrorKind, Result};

const READ_BYTES: usize = 1 << 20;

pub(super) fn second_part_at(offset: u64) -> Error {
    let text =
        format!("a second recording starts at byte {offset}; give each as an input of its own");
    Error::new(ErrorKind::Ambiguous, text)
}

/// Looks for the start of another file from `offset` on, where the first one's events have ended.
pub(super) fn refuse_second_part(file: &File, mut offset: u64, magic: &[u8]) -> Result<()> {
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    while offset < length {
        read_at(file, offset, READ_BYTES + magic.len(), &mut bytes)?;
        if let Some(at) = memmem::find(&bytes, magic) {
            return Err(second_part_at(offset + at as u64));
        }
        offset += READ_BYTES as u64;
    }
    Ok(())
}
