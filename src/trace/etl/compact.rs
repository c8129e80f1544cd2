//! Expands CompactCSwitch records, each of which holds many switches of one CPU.

use std::collections::VecDeque;
use std::ops::Range;

use super::buffers::RecordCursor;
use super::records::{RecordKind, hook};
use crate::messages::Result;
use crate::trace::WaitReason;
use crate::trace::bytes::{Fields, bits};

/// A packet's state code is a wait reason if below the kernel's count of those, else that
/// count plus a thread state. The count grows from release to release: a build from each of
/// these on has at least so many.
const WAIT_REASON_COUNTS: [(u32, u64); 5] = [
    (0, 37),
    (10_240, 39),
    (19_041, 40),
    (22_000, 41),
    (26_100, 43),
];

/// The state of a thread that has ended.
pub(super) const TERMINATED: u8 = 4;

/// A record has its first time, then a table of threads, their priorities and the packets.
const THREAD_TABLE_AT: usize = 8;
const PACKETS_AT: usize = 88;

/// The kinds of packet. In the first two, the thread that leaves is the idle thread.
const SHORT_IDLE: u64 = 0;
const LONG_IDLE: u64 = 1;
const SHORT_BUSY: u64 = 2;

/// The bits of a packet that each field takes.
const KIND: Range<u32> = 0..2;
const SHORT_IDLE_DELTA: Range<u32> = 2..16;
const LONG_DELTA: Range<u32> = 2..32;
const SHORT_BUSY_THREAD: Range<u32> = 2..6;
const SHORT_BUSY_STATE: Range<u32> = 9..15;
const SHORT_BUSY_DELTA: Range<u32> = 15..32;
const LONG_BUSY_THREAD: Range<u32> = 32..36;
const LONG_BUSY_STATE: Range<u32> = 36..42;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CompactSwitch {
    pub ticks: u64,
    pub old_tid: u32,
    pub new_tid: u32,
    pub old_waits: bool,
    pub wait_reason: Option<WaitReason>,
}

/// The compact switches of one CPU. A record is stamped when it is flushed, long after its
/// switches, so these are read by a cursor of their own that runs ahead of the CPU's other one.
pub(super) struct CompactSwitches<'a> {
    cursor: RecordCursor<'a>,
    packets: VecDeque<CompactSwitch>,
    pub current: CompactSwitch,
    wait_reasons: u64,
}

impl<'a> CompactSwitches<'a> {
    pub fn new(cursor: RecordCursor<'a>, build: u32) -> Self {
        let known = WAIT_REASON_COUNTS
            .iter()
            .rfind(|&&(first, _)| first <= build);
        Self {
            wait_reasons: known.map_or(0, |&(_, count)| count),
            cursor,
            packets: VecDeque::new(),
            current: CompactSwitch::default(),
        }
    }

    /// Moves to the next switch; `false` at the end. A packet names only the thread that leaves,
    /// so the one that comes is taken from the next packet, and the last packet stays unknown.
    pub fn advance(&mut self) -> Result<bool> {
        while self.packets.len() < 2 {
            if !self.cursor.advance()? {
                return Ok(false);
            }
            if std::mem::take(&mut self.cursor.gap) {
                self.packets.clear();
            }
            if let Some(record) = self
                .cursor
                .record()
                .filter(|record| record.kind == RecordKind::Kernel(hook::COMPACT_SWITCHES))
            {
                unpack(record.payload, self.wait_reasons, &mut self.packets);
            }
        }
        self.current = CompactSwitch {
            new_tid: self.packets[1].old_tid,
            ..self.packets[0]
        };
        self.packets.pop_front();
        Ok(true)
    }
}

struct Packet {
    bytes: usize,
    delta_ticks: u64,
    /// The place in the table and the state code of the thread that leaves, unless it is idle.
    leaving: Option<(u64, u64)>,
}

impl Packet {
    fn at(payload: &[u8], offset: usize) -> Option<Self> {
        let kind = bits(payload.u8_at(offset)?.into(), KIND);
        let (bytes, word) = match kind {
            SHORT_IDLE => (2, payload.u16_at(offset)?.into()),
            LONG_IDLE | SHORT_BUSY => (4, payload.u32_at(offset)?.into()),
            _ => (8, payload.u64_at(offset)?),
        };
        let (delta, leaving) = match kind {
            SHORT_IDLE => (SHORT_IDLE_DELTA, None),
            LONG_IDLE => (LONG_DELTA, None),
            SHORT_BUSY => (
                SHORT_BUSY_DELTA,
                Some((SHORT_BUSY_THREAD, SHORT_BUSY_STATE)),
            ),
            _ => (LONG_DELTA, Some((LONG_BUSY_THREAD, LONG_BUSY_STATE))),
        };
        Some(Self {
            bytes,
            delta_ticks: bits(word, delta),
            leaving: leaving.map(|(thread, state)| (bits(word, thread), bits(word, state))),
        })
    }
}

/// Appends packets until the payload ends.
fn unpack(payload: &[u8], wait_reasons: u64, packets: &mut VecDeque<CompactSwitch>) -> Option<()> {
    let mut ticks = payload.u64_at(0)?;
    let mut offset = PACKETS_AT;
    loop {
        let packet = Packet::at(payload, offset)?;
        ticks = ticks.saturating_add(packet.delta_ticks);
        let old_tid = match packet.leaving {
            Some((place, _)) => {
                payload.u32_at(THREAD_TABLE_AT + size_of::<u32>() * place as usize)?
            }
            None => 0,
        };
        // The count itself is a wait reason in a kernel that has more. In the others it is the
        // state "initialized", which no running thread is in.
        let wait_reason = packet
            .leaving
            .filter(|&(_, code)| code <= wait_reasons)
            .map(|(_, code)| WaitReason(code as u8));
        let has_ended = packet
            .leaving
            .is_some_and(|(_, code)| code == wait_reasons + u64::from(TERMINATED));
        packets.push_back(CompactSwitch {
            ticks,
            old_tid,
            new_tid: 0,
            old_waits: wait_reason.is_some() || has_ended,
            wait_reason,
        });
        offset += packet.bytes;
    }
}
