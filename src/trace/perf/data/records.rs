//! Walks the records of a perf.data, those inside compressed records too.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use super::zstd::Zstd;
use crate::messages::Result;
use crate::trace::bytes::Cursor;
use crate::util::limits::{MAX_RECORD_BYTES, check_expansion};
use crate::util::progress::Progress;
use crate::util::timings;

pub(crate) mod kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub const EXIT: u32 = 4;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const SWITCH: u32 = 14;
    pub const SWITCH_CPU_WIDE: u32 = 15;
    pub const DEFERRED_CALLCHAIN: u32 = 22;
    pub const ATTRIBUTES: u32 = 64;
    pub const TRACING_DATA: u32 = 66;
    pub const BUILD_ID: u32 = 67;
    pub const FINISHED_ROUND: u32 = 68;
    pub const AUXTRACE: u32 = 71;
    pub const FEATURE: u32 = 80;
    pub const COMPRESSED: u32 = 81;
    pub const COMPRESSED2: u32 = 83;
}

/// The flags in a record's header. A bit means different things in different kinds of record.
pub(crate) mod misc {
    pub const MODE: u16 = 0b111;
    #[cfg(all(feature = "cli", target_os = "linux"))]
    pub const KERNEL_MODE: u16 = 1;
    pub const USER_MODE: u16 = 2;
    pub const SWITCH_IS_OUT: u16 = 1 << 13;
    pub const SWITCH_IS_PREEMPTION: u16 = 1 << 14;
    pub const MMAP_IS_DATA: u16 = 1 << 13;
    pub const COMM_IS_EXEC: u16 = 1 << 13;
    /// perf made the record up, for a task that was there before it started.
    pub const FORK_IS_MADE_UP: u16 = 1 << 13;
    pub const MMAP_HAS_BUILD_ID: u16 = 1 << 14;
    pub const BUILD_ID_HAS_SIZE: u16 = 1 << 15;
}

pub(crate) const RECORD_HEADER_BYTES: usize = 8;
/// No kind of record of perf's has a higher number.
const LAST_KIND: u32 = 0xff;
/// These have the high half of their size in place of flags.
pub(super) const SIMPLEPERF_KINDS: Range<u32> = 0x8000..0x8100;
const READ_BYTES: u64 = 256 << 10;

pub(crate) struct PerfRecord<'a> {
    pub kind: u32,
    pub misc: u16,
    /// All after the 8-byte header.
    pub body: &'a [u8],
}

pub(super) trait Visitor {
    fn record(&mut self, record: PerfRecord<'_>);

    /// perf has emptied every CPU's buffer once more. Returns the latest time seen so far.
    fn round_ended(&mut self) -> u64;

    /// No record that is still to come is older than this.
    fn settled_until(&mut self, time_ns: u64);
}

/// The record that `bytes` starts with and its size; `Ok(None)` if it is not all there.
pub(crate) fn split(bytes: &[u8]) -> Result<Option<(PerfRecord<'_>, usize)>, ()> {
    let mut header = Cursor(bytes);
    let (Some(kind), Some(misc), Some(size)) = (header.u32(), header.u16(), header.u16()) else {
        return Ok(None);
    };
    let mut size = usize::from(size);
    let is_simpleperfs = SIMPLEPERF_KINDS.contains(&kind);
    if is_simpleperfs {
        size |= usize::from(misc) << u16::BITS;
    }
    if !(RECORD_HEADER_BYTES..=MAX_RECORD_BYTES).contains(&size)
        || kind > LAST_KIND && !is_simpleperfs
    {
        return Err(());
    }
    // These are followed by data that their size leaves out. Old simpleperf counted it in.
    const TRACING_DATA_BYTES: usize = 16;
    if kind == kind::AUXTRACE || kind == kind::TRACING_DATA && size <= TRACING_DATA_BYTES {
        let Some(more) = header.u32() else {
            return Ok(None);
        };
        size += Some(more as usize)
            .filter(|&more| more <= MAX_RECORD_BYTES)
            .ok_or(())?;
    }
    Ok(bytes
        .get(RECORD_HEADER_BYTES..size)
        .map(|body| (PerfRecord { kind, misc, body }, size)))
}

/// The records that come out of the compressed ones.
#[derive(Default)]
struct Unpacked {
    zstd: Zstd,
    bytes: Vec<u8>,
    stored_bytes: u64,
    visited_bytes: u64,
    /// The ends of rounds whose records the decoder may still hold: (position, settled time).
    rounds: VecDeque<(u64, u64)>,
}

impl Unpacked {
    /// Returns `false` if the data is damaged.
    fn visit(&mut self, visitor: &mut impl Visitor) -> Result<bool> {
        loop {
            let phase = timings::phase("decompress");
            match self.zstd.decode_block(&mut self.bytes) {
                Some(true) => drop(phase),
                Some(false) => return Ok(true),
                None => return Ok(false),
            }
            let mut used = 0;
            while let Some(found) = split(&self.bytes[used..]).transpose() {
                let Ok((record, size)) = found else {
                    return Ok(false);
                };
                used += size;
                visitor.record(record);
            }
            self.bytes.drain(..used);
            self.visited_bytes += used as u64;
            check_expansion(self.stored_bytes, self.visited_bytes)?;
            while let Some((_, time_ns)) = self
                .rounds
                .pop_front_if(|round| round.0 <= self.visited_bytes)
            {
                visitor.settled_until(time_ns);
            }
        }
    }
}

/// Returns the offset at which the records break off, if they do before their end.
pub(super) fn walk(
    mut file: &File,
    data: Range<u64>,
    progress: &Progress,
    visitor: &mut impl Visitor,
) -> Result<Option<u64>> {
    file.seek(SeekFrom::Start(data.start))?;
    let mut source = file.take(data.end - data.start);
    let mut bytes = Vec::with_capacity(2 * READ_BYTES as usize);
    let mut offset = data.start;
    let mut inner = Unpacked::default();
    // A record can be older than those of the round before its own, but not of the one before that.
    let mut latest_in_last_round = 0;
    'file: while let count @ 1.. = source.by_ref().take(READ_BYTES).read_to_end(&mut bytes)? {
        progress.advance(count as u64);
        let mut used = 0;
        while let Some(found) = split(&bytes[used..]).transpose() {
            let Ok((record, size)) = found else {
                break 'file;
            };
            match record.kind {
                kind::COMPRESSED | kind::COMPRESSED2 => {
                    let sized = || {
                        let mut fields = Cursor(record.body);
                        let size = fields.u64()?;
                        fields.bytes(size.try_into().ok()?)
                    };
                    inner.zstd.feed(if record.kind == kind::COMPRESSED {
                        record.body
                    } else {
                        sized().unwrap_or_default()
                    });
                    inner.stored_bytes += size as u64;
                    if !inner.visit(visitor)? {
                        break 'file;
                    }
                }
                kind::FINISHED_ROUND => {
                    let settled =
                        std::mem::replace(&mut latest_in_last_round, visitor.round_ended());
                    match inner.zstd.lag_bytes {
                        0 => visitor.settled_until(settled),
                        lag => inner.rounds.push_back((
                            inner.visited_bytes + inner.bytes.len() as u64 + lag,
                            settled,
                        )),
                    }
                }
                _ => visitor.record(record),
            }
            used += size;
            offset += size as u64;
        }
        bytes.drain(..used);
    }
    if inner.stored_bytes > 0 {
        inner.zstd.end();
        inner.visit(visitor)?;
    }
    Ok((offset < data.end).then_some(offset))
}
