//! Walks the records of one CPU, in the pages of the kernel's ring buffer.

use std::ops::Range;

use super::contents::{CpuBuffer, PageLayout};
use super::file::DatFile;
use crate::messages::{ErrorKind, Result};
use crate::trace::bytes::{ByteOrder, read_at};
use crate::util::progress::Progress;

const READ_BYTES: usize = 64 << 10;
/// A record starts with a word that has its kind and the time since the last.
const WORD_BYTES: usize = 4;
const KIND_BITS: u32 = 5;
const DELTA_BITS: u32 = 27;
/// Kinds from 1 to 28 are events of so many words.
const LONG_EVENT: u64 = 0;
const PADDING: u64 = 29;
const LONG_DELTA: u64 = 30;
const ABSOLUTE_TIME: u64 = 31;
/// An absolute time has only so many bits.
const ABSOLUTE_BITS: u32 = 59;
/// The flags beside a page's length.
const EVENTS_WERE_LOST: u64 = 1 << 31;
const HAS_LOST_COUNT: u64 = 1 << 30;
const LENGTH_MASK: u64 = (1 << 27) - 1;

pub(super) struct CpuRecords<'a> {
    pub buffer: &'a CpuBuffer,
    /// Where in the file it first made no sense.
    pub damaged_at: Option<u64>,
    file: &'a DatFile<'a>,
    layout: PageLayout,
    progress: &'a Progress,
    /// Where the next block starts in the file.
    offset: u64,
    /// How many compressed blocks are left, once that has been read.
    blocks_left: Option<u64>,
    /// Whole pages.
    block: Vec<u8>,
    next_page: usize,
    /// What is left of the current page's records.
    unread: Range<usize>,
    current: Range<usize>,
    time: u64,
    loss: Option<u64>,
}

impl<'a> CpuRecords<'a> {
    pub fn new(
        file: &'a DatFile<'a>,
        layout: PageLayout,
        buffer: &'a CpuBuffer,
        progress: &'a Progress,
    ) -> Self {
        Self {
            buffer,
            damaged_at: None,
            file,
            layout,
            progress,
            offset: buffer.offset,
            blocks_left: None,
            block: Vec::new(),
            next_page: 0,
            unread: 0..0,
            current: 0..0,
            time: 0,
            loss: None,
        }
    }

    pub fn resident_bytes(&self) -> u64 {
        self.block.len() as u64
    }

    /// The event that [`Self::advance`] came to.
    pub fn current(&self) -> &[u8] {
        &self.block[self.current.clone()]
    }

    pub fn follows_loss(&self) -> bool {
        self.loss.is_some()
    }

    /// How many events were lost before that one, if any were; 0 if their number is not known.
    pub fn take_loss(&mut self) -> Option<u64> {
        self.loss.take()
    }

    /// Goes to the next event, and returns its time.
    pub fn advance(&mut self) -> Result<Option<u64>> {
        loop {
            if !self.unread.is_empty() {
                match self.take_record() {
                    Some(true) => return Ok(Some(self.time)),
                    Some(false) => {}
                    None => self.note_damage(),
                }
            } else if self.next_page < self.block.len() {
                if self.begin_page().is_none() {
                    self.note_damage();
                }
            } else if !self.read_block()? {
                return Ok(None);
            }
        }
    }

    fn note_damage(&mut self) {
        self.damaged_at.get_or_insert(self.offset);
        self.unread = 0..0;
    }

    /// Says whether the record was an event. `None` if it is damaged.
    fn take_record(&mut self) -> Option<bool> {
        let order = self.file.order;
        let start = self.unread.start;
        let record = self.block.get(self.unread.clone())?;
        let word = order.integer(record, 0, WORD_BYTES)?;
        let (kind, delta) = match order {
            ByteOrder::Little => (word & ((1 << KIND_BITS) - 1), word >> KIND_BITS),
            ByteOrder::Big => (word >> DELTA_BITS, word & ((1 << DELTA_BITS) - 1)),
        };
        let second = || order.integer(record, WORD_BYTES, WORD_BYTES);
        let mut time = self.time.wrapping_add(delta);
        let (size, event_at) = match kind {
            PADDING if delta == 0 => (record.len(), None),
            PADDING => (WORD_BYTES + second()? as usize, None),
            LONG_DELTA => {
                time = time.wrapping_add(second()? << DELTA_BITS);
                (2 * WORD_BYTES, None)
            }
            ABSOLUTE_TIME => {
                time =
                    self.time >> ABSOLUTE_BITS << ABSOLUTE_BITS | second()? << DELTA_BITS | delta;
                (2 * WORD_BYTES, None)
            }
            LONG_EVENT => (
                WORD_BYTES + (second()? as usize).next_multiple_of(WORD_BYTES),
                Some(2 * WORD_BYTES),
            ),
            words => (WORD_BYTES * (1 + words as usize), Some(WORD_BYTES)),
        };
        record.get(event_at.unwrap_or(0)..size)?;
        self.time = time;
        self.unread.start += size;
        self.current = start + event_at.unwrap_or(size)..start + size;
        Some(event_at.is_some())
    }

    fn begin_page(&mut self) -> Option<()> {
        let start = self.next_page;
        self.next_page = self.block.len().min(start + self.buffer.page_bytes);
        let page = &self.block[start..self.next_page];
        let flags = self.layout.length.word(page)?;
        let events = self.layout.events_at
            ..self
                .layout
                .events_at
                .checked_add((flags & LENGTH_MASK) as usize)?;
        page.get(events.clone())?;
        self.time = self.layout.time.word(page)?;
        if flags & EVENTS_WERE_LOST != 0 {
            let count = self
                .file
                .order
                .integer(page, events.end, self.layout.length.size());
            self.loss = Some(count.filter(|_| flags & HAS_LOST_COUNT != 0).unwrap_or(0));
        }
        self.unread = start + events.start..start + events.end;
        Some(())
    }

    /// Returns `false` at the end.
    fn read_block(&mut self) -> Result<bool> {
        self.next_page = 0;
        self.block.clear();
        let result = if self.buffer.is_compressed {
            self.unpack_block()
        } else {
            self.copy_block()
        };
        match result {
            Ok(stored_bytes) => {
                self.offset += stored_bytes;
                self.progress.advance(stored_bytes);
                Ok(stored_bytes > 0)
            }
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.note_damage();
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    fn copy_block(&mut self) -> Result<u64> {
        let left = self.buffer.size - (self.offset - self.buffer.offset);
        let length = left.min(READ_BYTES.next_multiple_of(self.buffer.page_bytes) as u64);
        self.file.require(self.offset)?;
        read_at(
            self.file.file,
            self.offset,
            length as usize,
            &mut self.block,
        )?;
        if self.block.is_empty() && left > 0 {
            self.note_damage();
        }
        Ok(self.block.len() as u64)
    }

    fn unpack_block(&mut self) -> Result<u64> {
        let mut fields = self.file.at(self.offset)?;
        let (left, count_bytes) = match self.blocks_left {
            Some(left) => (left, 0),
            None => (fields.integer(WORD_BYTES)?, WORD_BYTES as u64),
        };
        if left == 0 {
            return Ok(0);
        }
        self.blocks_left = Some(left - 1);
        let (block, stored_bytes) = self.file.unpack(&mut fields)?;
        self.block = block;
        Ok(count_bytes + stored_bytes)
    }
}
