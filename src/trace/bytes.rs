//! Little-endian fields of untrusted records. Reading past the end gives `None`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

pub(crate) trait Fields {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]>;

    fn u8_at(&self, offset: usize) -> Option<u8> {
        self.array_at(offset).map(u8::from_le_bytes)
    }

    fn u16_at(&self, offset: usize) -> Option<u16> {
        self.array_at(offset).map(u16::from_le_bytes)
    }

    fn u32_at(&self, offset: usize) -> Option<u32> {
        self.array_at(offset).map(u32::from_le_bytes)
    }

    fn u64_at(&self, offset: usize) -> Option<u64> {
        self.array_at(offset).map(u64::from_le_bytes)
    }

    /// An integer of 8 bytes if `size` says so, else of 4.
    fn word_at(&self, offset: usize, size: usize) -> Option<u64> {
        if size == 8 {
            self.u64_at(offset)
        } else {
            self.u32_at(offset).map(u64::from)
        }
    }
}

impl Fields for [u8] {
    fn array_at<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.get(offset..)?.first_chunk().copied()
    }
}

/// Takes fields off the front of a record. It holds what is left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.array_at(0)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Text up to a zero, which is taken too.
    pub fn text(&mut self) -> Option<String> {
        let text = until_zero(self.0);
        self.bytes(text.len() + 1)?;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    /// The bytes of so many `u64`s.
    pub fn u64s(&mut self, count: u64) -> Option<&'a [u8]> {
        self.bytes(usize::try_from(count).ok()?.checked_mul(size_of::<u64>())?)
    }

    /// An integer of 8 bytes if `size` says so, else of 4.
    pub fn word(&mut self, size: usize) -> Option<u64> {
        self.bytes(size)?.word_at(0, size)
    }
}

/// The byte order of a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ByteOrder {
    #[default]
    Little,
    Big,
}

impl ByteOrder {
    /// The integer of 1, 2, 4 or 8 bytes at an offset.
    pub fn integer(self, bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
        let as_little = match size {
            1 => bytes.u8_at(offset)?.into(),
            2 => bytes.u16_at(offset)?.into(),
            4 => bytes.u32_at(offset)?.into(),
            8 => bytes.u64_at(offset)?,
            _ => return None,
        };
        Some(match self {
            Self::Little => as_little,
            Self::Big => as_little.swap_bytes() >> (u64::BITS as usize - 8 * size),
        })
    }
}

/// The number in these bits of a word, of which the lowest is bit 0.
pub(super) fn bits(word: u64, range: std::ops::Range<u32>) -> u64 {
    (word >> range.start) & (u64::MAX >> (u64::BITS - (range.end - range.start)))
}

/// The bytes before the first zero.
pub(crate) fn until_zero(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len())]
}

/// Replaces `bytes` with up to `length` bytes of the file; fewer if it ends first.
pub(super) fn read_at(
    mut file: &File,
    offset: u64,
    length: usize,
    bytes: &mut Vec<u8>,
) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    bytes.resize(length, 0);
    let mut filled = 0;
    while filled < length {
        match file.read(&mut bytes[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    bytes.truncate(filled);
    Ok(())
}
