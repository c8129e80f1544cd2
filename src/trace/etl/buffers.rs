//! Lists an ETL's buffers by CPU, and walks the records of one CPU's buffers.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Instant;

use super::compression;
use super::records::{EtlRecord, RecordKind, hook, measure};
use crate::messages::{Error, ErrorKind, Result};
use crate::trace::bytes::{Fields, read_at};
use crate::trace::joined::second_part_at;
use crate::util::limits::{MAX_RECORD_BYTES, MAX_RESIDENT_BUFFER_BYTES, check_expansion};
use crate::util::progress::Progress;
use crate::util::timings;

pub(super) const HEADER_BYTES: usize = 72;

/// Where the fields of a buffer's header are.
pub(super) mod field {
    pub const STORED_BYTES: usize = 0;
    pub const CPU: usize = 40;
    /// In the first buffer only.
    pub const CODEC: usize = 44;
    pub const USED_BYTES: usize = 48;
    pub const FLAGS: usize = 52;
}

const EVENTS_LOST: u16 = 0x02;
const BUFFER_LOST: u16 = 0x04;
const LOST_BEFORE: u16 = EVENTS_LOST | BUFFER_LOST;
const WIDE_CPU_INDEX: u16 = 0x20;
const COMPRESSED: u16 = 0x40;
const PADDING: u8 = 0xff;
/// Enough of a buffer's contents, compressed or not, to hold its first record's time.
const PEEK_BYTES: usize = 512;
/// A record's time is within this many bytes of its start.
const BYTES_THROUGH_TIME: usize = 24;
/// So many of each CPU's buffers are searched to tell which form switches have.
const SURVEYED_BUFFERS: usize = 8;
const RECORD_ALIGNMENT: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Buffer {
    offset: u64,
    stored_bytes: usize,
    content_bytes: usize,
    flags: u16,
    /// An unreadable buffer, perhaps of this CPU, came since this CPU's last.
    follows_hole: bool,
    first_ticks: u64,
}

/// Where the buffers of each CPU are, in time order.
pub(super) struct BufferIndex<'a> {
    file: &'a File,
    codec: u16,
    pub by_cpu: BTreeMap<u16, Vec<Buffer>>,
    /// Where the chain of buffers breaks off, if not at the end of the file.
    pub cut_at: Option<u64>,
    /// Buffers whose header is unreadable.
    pub skipped: u64,
    pub is_wrapped: bool,
}

impl<'a> BufferIndex<'a> {
    pub fn build(file: &'a File, codec: u16) -> Result<Self> {
        let mut index = Self {
            file,
            codec,
            by_cpu: BTreeMap::new(),
            cut_at: None,
            skipped: 0,
            is_wrapped: false,
        };
        let file_bytes = file.metadata()?.len();
        let mut offset = 0;
        let mut expanded_bytes = 0;
        let mut head = Vec::new();
        let mut scratch = Vec::new();
        // The size of all buffers, if they are not compressed, and where the last unreadable ones
        // ended.
        let mut stride = None;
        let mut resumed_at = 0;
        while offset < file_bytes {
            read_at(file, offset, HEADER_BYTES + PEEK_BYTES, &mut head)?;
            let Some((cpu, mut buffer)) = parse_header(&head, offset) else {
                if let Some(stride) = stride
                    && let Some(count) = unreadable_buffers(file, offset, stride)?
                {
                    index.skipped += count;
                    offset += count * stride as u64;
                    resumed_at = offset;
                    continue;
                }
                // A file that was given its full size ahead of time ends in zeroes.
                index.cut_at = head.iter().any(|&byte| byte != 0).then_some(offset);
                break;
            };
            if offset > 0 && buffer.flags & COMPRESSED == 0 && super::header::recognize(&head) {
                return Err(second_part_at(offset));
            }
            stride = (buffer.flags & COMPRESSED == 0).then_some(buffer.stored_bytes);
            if offset + buffer.stored_bytes as u64 > file_bytes {
                index.cut_at = Some(file_bytes);
            }
            let mut start = &head[HEADER_BYTES..];
            if buffer.flags & COMPRESSED != 0 {
                if !compression::is_known(codec) {
                    return Err(Error::new(
                        ErrorKind::UnsupportedFormat,
                        format!(
                            "its buffers use an unknown codec, {codec}; rewrite it with `xperf \
                             -merge` and no -compress"
                        ),
                    ));
                }
                let _ = compression::expand(codec, start, BYTES_THROUGH_TIME, &mut scratch);
                start = &scratch;
            }
            let buffers = index.by_cpu.entry(cpu).or_default();
            let previous_ticks = buffers.last().map_or(0, |previous| previous.first_ticks);
            buffer.first_ticks = measure(start)
                .map(|(_, ticks)| ticks)
                .filter(|&ticks| ticks != 0)
                .unwrap_or(previous_ticks);
            index.is_wrapped |= buffer.first_ticks < previous_ticks;
            buffer.follows_hole = buffers
                .last()
                .is_some_and(|previous| previous.offset < resumed_at);
            buffers.push(buffer);
            offset += buffer.stored_bytes as u64;
            expanded_bytes += buffer.content_bytes as u64;
        }
        check_expansion(file_bytes, expanded_bytes)?;
        let largest = |buffers: &Vec<Buffer>| {
            buffers
                .iter()
                .map(|buffer| buffer.content_bytes as u64)
                .max()
        };
        if index.by_cpu.values().filter_map(largest).sum::<u64>() > MAX_RESIDENT_BUFFER_BYTES {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!(
                    "one buffer for each CPU takes over {} MiB, which is the limit; record with \
                     smaller buffers",
                    MAX_RESIDENT_BUFFER_BYTES >> 20
                ),
            ));
        }
        index
            .by_cpu
            .values_mut()
            .for_each(|buffers| buffers.sort_by_key(|buffer| buffer.first_ticks));
        Ok(index)
    }

    pub fn buffer_count(&self) -> u64 {
        self.by_cpu
            .values()
            .map(|buffers| buffers.len() as u64)
            .sum::<u64>()
            + self.skipped
    }

    /// Whether a buffer says that events were lost before it.
    pub fn shows_losses(&self) -> bool {
        self.by_cpu
            .values()
            .flatten()
            .any(|buffer| buffer.flags & LOST_BEFORE != 0)
    }

    /// The time of each CPU's oldest buffer, other than the file's own header.
    pub fn oldest_data_ticks(&self) -> impl Iterator<Item = u64> {
        let has_data = |buffer: &&Buffer| buffer.offset > 0 && buffer.first_ticks > 0;
        self.by_cpu
            .values()
            .filter_map(move |buffers| Some(buffers.iter().find(has_data)?.first_ticks))
    }

    /// Whether switches are in compact form, going by the first buffers of each CPU.
    pub fn has_compact_switches(&self) -> Result<bool> {
        for buffers in self.by_cpu.values() {
            let mut cursor = RecordCursor::new(self, buffers, Progress::default());
            while cursor.advance()? && buffers.len() - cursor.buffers.len() <= SURVEYED_BUFFERS {
                match cursor.record().map(|record| record.kind) {
                    Some(RecordKind::Kernel(hook::COMPACT_SWITCHES)) => return Ok(true),
                    Some(RecordKind::Kernel(hook::SWITCH)) => return Ok(false),
                    _ => {}
                }
            }
        }
        // Neither form showed. A second pass over such a file costs time, but misses nothing.
        Ok(true)
    }
}

/// How many buffers of this size lie between `offset` and the next readable one, if there is one.
fn unreadable_buffers(file: &File, offset: u64, stride: usize) -> Result<Option<u64>> {
    let mut head = Vec::new();
    for count in 1..=(file.metadata()?.len() - offset) / stride as u64 {
        read_at(
            file,
            offset + count * stride as u64,
            HEADER_BYTES,
            &mut head,
        )?;
        if parse_header(&head, 0).is_some_and(|(_, buffer)| buffer.stored_bytes == stride) {
            return Ok(Some(count));
        }
    }
    Ok(None)
}

fn parse_header(head: &[u8], offset: u64) -> Option<(u16, Buffer)> {
    head.get(HEADER_BYTES - 1)?;
    let stored_bytes = head.u32_at(field::STORED_BYTES)? as usize;
    let used_bytes = head.u32_at(field::USED_BYTES)? as usize;
    let flags = head.u16_at(field::FLAGS)?;
    let cpu = if flags & WIDE_CPU_INDEX != 0 {
        head.u16_at(field::CPU)?
    } else {
        head.u8_at(field::CPU)?.into()
    };
    let most = if flags & COMPRESSED != 0 {
        MAX_RECORD_BYTES
    } else {
        stored_bytes
    };
    let content_bytes = used_bytes.min(most).saturating_sub(HEADER_BYTES);
    (HEADER_BYTES..=MAX_RECORD_BYTES)
        .contains(&stored_bytes)
        .then_some((
            cpu,
            Buffer {
                offset,
                stored_bytes,
                content_bytes,
                flags,
                follows_hole: false,
                first_ticks: 0,
            },
        ))
}

/// Steps through one CPU's records, holding one buffer at a time.
pub(super) struct RecordCursor<'a> {
    index: &'a BufferIndex<'a>,
    buffers: &'a [Buffer],
    progress: Progress,
    stored: Vec<u8>,
    content: Vec<u8>,
    record: std::ops::Range<usize>,
    pub ticks: u64,
    /// Events were lost since this was last cleared.
    pub gap: bool,
    /// Buffers that could not be read to their end.
    pub damaged: u64,
}

impl<'a> RecordCursor<'a> {
    pub fn new(index: &'a BufferIndex<'a>, buffers: &'a [Buffer], progress: Progress) -> Self {
        Self {
            index,
            buffers,
            progress,
            stored: Vec::new(),
            content: Vec::new(),
            record: 0..0,
            ticks: 0,
            gap: false,
            damaged: 0,
        }
    }

    /// Moves to the next record; `false` at the end.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            let start = self.record.end.next_multiple_of(RECORD_ALIGNMENT);
            let rest = self.content.get(start..).unwrap_or_default();
            if let Some((size, ticks)) = measure(rest).filter(|&(size, _)| size <= rest.len()) {
                self.record = start..start + size;
                if ticks != 0 {
                    self.ticks = ticks;
                }
                return Ok(true);
            }
            if rest.iter().take(4).any(|&byte| byte != PADDING) {
                self.note_damage();
            }
            if !self.load_next_buffer()? {
                return Ok(false);
            }
        }
    }

    pub fn record(&self) -> Option<EtlRecord<'_>> {
        EtlRecord::parse(&self.content[self.record.clone()], self.ticks)
    }

    pub fn is_at_switch(&self) -> bool {
        self.content
            .u16_at(self.record.start + super::records::HOOK_AT)
            == Some(hook::SWITCH)
    }

    fn note_damage(&mut self) {
        self.damaged += 1;
        self.gap = true;
    }

    fn load_next_buffer(&mut self) -> Result<bool> {
        self.record = 0..0;
        let Some(buffer) = self.buffers.split_off_first() else {
            self.content.clear();
            return Ok(false);
        };
        self.gap |= buffer.flags & LOST_BEFORE != 0 || buffer.follows_hole;
        self.progress.advance(buffer.stored_bytes as u64);
        let start = buffer.offset + HEADER_BYTES as u64;
        if buffer.flags & COMPRESSED == 0 {
            read_at(
                self.index.file,
                start,
                buffer.content_bytes,
                &mut self.content,
            )?;
            return Ok(true);
        }
        read_at(
            self.index.file,
            start,
            buffer.stored_bytes - HEADER_BYTES,
            &mut self.stored,
        )?;
        let started = Instant::now();
        if compression::expand(
            self.index.codec,
            &self.stored,
            buffer.content_bytes,
            &mut self.content,
        )
        .is_none()
        {
            self.content.clear();
            self.note_damage();
        }
        timings::charge("decompress", started.elapsed());
        Ok(true)
    }
}
