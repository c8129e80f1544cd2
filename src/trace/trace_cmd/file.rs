//! Reads numbers, text and compressed blocks from a trace.dat.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use crate::messages::{Error, ErrorKind, Result};
use crate::trace::bytes::ByteOrder;
use crate::util::limits::{MAX_RECORD_BYTES, check_expansion};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Zlib,
    Zstd,
}

pub(super) struct DatFile<'a> {
    pub file: &'a File,
    pub order: ByteOrder,
    pub codec: Codec,
    /// How many bytes its compressed blocks have come to.
    expanded_bytes: std::cell::Cell<u64>,
    stored_bytes: u64,
}

pub(super) fn damaged() -> Error {
    let text = "the header of the trace.dat is cut or damaged; copy the file or record again";
    Error::new(ErrorKind::Damaged, text)
}

impl<'a> DatFile<'a> {
    pub fn new(file: &'a File, order: ByteOrder) -> Result<Self> {
        Ok(Self {
            file,
            order,
            codec: Codec::None,
            expanded_bytes: 0.into(),
            stored_bytes: file.metadata()?.len(),
        })
    }

    /// Refuses an offset beyond its end.
    pub fn require(&self, offset: u64) -> Result<()> {
        (offset <= self.stored_bytes)
            .then_some(())
            .ok_or_else(damaged)
    }

    /// The file's fields from an offset on. Only one such reader can be used at a time.
    pub fn at(&self, offset: u64) -> Result<DatFields<BufReader<&'a File>>> {
        self.require(offset)?;
        let mut bytes = BufReader::new(self.file);
        bytes.seek(SeekFrom::Start(offset))?;
        Ok(DatFields {
            bytes,
            order: self.order,
        })
    }

    pub fn in_memory(&self, bytes: Vec<u8>) -> DatFields<Cursor<Vec<u8>>> {
        DatFields {
            bytes: Cursor::new(bytes),
            order: self.order,
        }
    }

    /// Reads a block's two sizes and its data. Returns what that unpacks to, and the bytes read.
    pub fn unpack(&self, fields: &mut DatFields<impl BufRead>) -> Result<(Vec<u8>, u64)> {
        const SIZES_BYTES: u64 = 8;
        let packed_size = fields.integer(4)?;
        let size = fields.integer(4)?;
        if size > MAX_RECORD_BYTES as u64 {
            return Err(damaged());
        }
        let packed = fields.bytes(packed_size)?;
        let mut bytes = Vec::new();
        let result = match self.codec {
            Codec::None => return Err(damaged()),
            Codec::Zlib => flate2::bufread::ZlibDecoder::new(&packed[..])
                .take(size)
                .read_to_end(&mut bytes),
            Codec::Zstd => {
                let decoder =
                    ruzstd::decoding::StreamingDecoder::new(&packed[..]).map_err(|_| damaged())?;
                decoder.take(size).read_to_end(&mut bytes)
            }
        };
        self.expanded_bytes.update(|sum| sum + bytes.len() as u64);
        check_expansion(self.stored_bytes, self.expanded_bytes.get())?;
        result.map_err(|_| damaged())?;
        Ok((bytes, SIZES_BYTES + packed_size))
    }
}

/// Takes fields off the front of a part of the file.
pub(super) struct DatFields<R> {
    pub bytes: R,
    order: ByteOrder,
}

impl<R: BufRead> DatFields<R> {
    pub fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.bytes
            .by_ref()
            .take(count.min(MAX_RECORD_BYTES as u64))
            .read_to_end(&mut bytes)?;
        Some(bytes)
            .filter(|bytes| bytes.len() as u64 == count)
            .ok_or_else(damaged)
    }

    /// One of 1, 2, 4 or 8 bytes.
    pub fn integer(&mut self, size: usize) -> Result<u64> {
        let bytes = self.bytes(size as u64)?;
        self.order.integer(&bytes, 0, size).ok_or_else(damaged)
    }

    /// Text after its length, which takes `size` bytes.
    pub fn sized_text(&mut self, size: usize) -> Result<String> {
        let length = self.integer(size)?;
        Ok(String::from_utf8_lossy(&self.bytes(length)?).into_owned())
    }

    /// Text up to a zero.
    pub fn text(&mut self) -> Result<String> {
        let mut text = Vec::new();
        self.bytes
            .by_ref()
            .take(MAX_RECORD_BYTES as u64)
            .read_until(0, &mut text)?;
        text.pop().filter(|&last| last == 0).ok_or_else(damaged)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
