//! The logfile header: the clock, the codec and what the recorder lost.

use super::buffers::{self, HEADER_BYTES};
use super::records::header::{SYSTEM_32, SYSTEM_64};
use super::records::{EtlRecord, HOOK_AT, KIND_AT, MARKER, RecordKind, hook, measure};
use crate::messages::{Error, ErrorKind, Result};
use crate::trace::bytes::Fields;

/// Log modes in which old buffers are overwritten: a circular file, and a ring in memory.
const OVERWRITING_MODES: u32 = CIRCULAR_MODE | BUFFERING_MODE;
const CIRCULAR_MODE: u32 = 0x2;
const BUFFERING_MODE: u32 = 0x400;

const BUILD_AT: usize = 8;
const CPUS_AT: usize = 12;
const MODE_AT: usize = 32;
const BUFFERS_WRITTEN_AT: usize = 36;
const EVENTS_LOST_AT: usize = 48;
const CPU_MHZ_AT: usize = 52;
/// The other fields start here, and two pointers further on.
const TAIL_AT: usize = 232;
const TAIL_FREQUENCY_AT: usize = 8;
const TAIL_CLOCK_AT: usize = 24;
const TAIL_BUFFERS_LOST_AT: usize = 28;

/// The clock counts in steps of 100 ns.
const SYSTEM_TIME_CLOCK: u32 = 2;
const CYCLE_CLOCK: u32 = 3;

pub(super) struct LogfileHeader {
    pub clock: TickClock,
    pub codec: u16,
    /// That of Windows.
    pub build: u32,
    pub cpus: u16,
    pub events_lost: u32,
    pub buffers_lost: u32,
    /// The header's own buffer included.
    pub buffers_written: u32,
    pub overwrites: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TickClock {
    pub start_ticks: u64,
    ticks_per_second: u64,
    /// 0 unless a tick is a whole number of nanoseconds, which saves a division.
    ns_per_tick: u64,
}

impl TickClock {
    pub fn ns(&self, ticks: u64) -> u64 {
        let ticks = ticks.saturating_sub(self.start_ticks);
        match self.ns_per_tick {
            0 => self.ns_by_division(ticks).unwrap_or(u64::MAX),
            factor => ticks.saturating_mul(factor),
        }
    }

    /// Dividing 128 bits is slow, and seldom needed.
    fn ns_by_division(&self, ticks: u64) -> Option<u64> {
        let product = u128::from(ticks) * 1_000_000_000;
        match u64::try_from(product) {
            Ok(product) => Some(product / self.ticks_per_second),
            Err(_) => (product / u128::from(self.ticks_per_second))
                .try_into()
                .ok(),
        }
    }
}

pub(super) fn recognize(head: &[u8]) -> bool {
    matches!(
        head.array_at(HEADER_BYTES + KIND_AT),
        Some([SYSTEM_32 | SYSTEM_64, MARKER])
    ) && head.u16_at(HEADER_BYTES + HOOK_AT) == Some(hook::LOGFILE_HEADER)
}

impl LogfileHeader {
    /// `head` is the start of the file.
    pub fn parse(head: &[u8]) -> Result<Self> {
        Self::fields(head).ok_or_else(|| {
            Error::new(
                ErrorKind::Damaged,
                "the ETL header is cut or damaged; copy the file again",
            )
        })
    }

    fn fields(head: &[u8]) -> Option<Self> {
        let (size, start_ticks) = measure(head.get(HEADER_BYTES..)?)?;
        let record = EtlRecord::parse(head.get(HEADER_BYTES..HEADER_BYTES + size)?, start_ticks)?;
        let payload = record.payload;
        let tail = TAIL_AT + 2 * record.pointer;
        let ticks_per_second = match payload.u32_at(tail + TAIL_CLOCK_AT)? {
            SYSTEM_TIME_CLOCK => 10_000_000,
            CYCLE_CLOCK => u64::from(payload.u32_at(CPU_MHZ_AT)?) * 1_000_000,
            _ => payload.u64_at(tail + TAIL_FREQUENCY_AT)?,
        };
        let ns_per_tick = if 1_000_000_000u64.checked_rem(ticks_per_second)? == 0 {
            1_000_000_000 / ticks_per_second
        } else {
            0
        };
        (record.kind == RecordKind::Kernel(hook::LOGFILE_HEADER)).then_some(Self {
            clock: TickClock {
                start_ticks,
                ticks_per_second,
                ns_per_tick,
            },
            build: payload.u32_at(BUILD_AT)?,
            cpus: payload.u16_at(CPUS_AT)?,
            codec: head.u16_at(buffers::field::CODEC)?,
            events_lost: payload.u32_at(EVENTS_LOST_AT)?,
            buffers_lost: payload.u32_at(tail + TAIL_BUFFERS_LOST_AT)?,
            buffers_written: payload.u32_at(BUFFERS_WRITTEN_AT)?,
            overwrites: payload.u32_at(MODE_AT)? & OVERWRITING_MODES != 0,
        })
    }
}
