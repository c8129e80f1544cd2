//! Expands CompactCSwitch records, each of which holds many switches of one CPU.

use std::collections::VecDeque;

use super::buffers::RecordCursor;
use super::records::{RecordKind, hook};
use crate::messages::Result;
use crate::trace::WaitReason;
use crate::trace::bytes::Fields;

/// A packet's state code is a wait reason if below the kernel's count of those, else that
/// count plus a thread state. The count grows from release to release; this is the lowest.
const FEWEST_WAIT_REASONS: u32 = 37;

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
}

impl<'a> CompactSwitches<'a> {
    pub fn new(cursor: RecordCursor<'a>) -> Self {
        Self {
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
                unpack(record.payload, &mut self.packets);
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

/// Appends packets until the payload ends.
fn unpack(payload: &[u8], packets: &mut VecDeque<CompactSwitch>) -> Option<()> {
    let mut ticks = payload.u64_at(0)?;
    let mut offset = 88;
    loop {
        // (size, time delta, the leaving thread's place in the table and its state code)
        let (size, delta, leaving) = match payload.u8_at(offset)? & 3 {
            0 => (2, u32::from(payload.u16_at(offset)?) >> 2, None),
            1 => (4, payload.u32_at(offset)? >> 2, None),
            2 => payload
                .u32_at(offset)
                .map(|bits| (4, bits >> 15, Some((bits >> 2 & 15, bits >> 9 & 63))))?,
            _ => (
                8,
                payload.u32_at(offset)? >> 2,
                Some(
                    payload
                        .u32_at(offset + 4)
                        .map(|bits| (bits & 15, bits >> 4 & 63))?,
                ),
            ),
        };
        ticks = ticks.saturating_add(delta.into());
        let old_tid =
            leaving.map_or(Some(0), |(place, _)| payload.u32_at(8 + 4 * place as usize))?;
        // 37 is a wait reason where it exists, and "initialized" where not, which no running thread is.
        let wait_reason = leaving
            .filter(|&(_, code)| code <= FEWEST_WAIT_REASONS)
            .map(|(_, code)| WaitReason(code as u8));
        packets.push_back(CompactSwitch {
            ticks,
            old_tid,
            new_tid: 0,
            old_waits: wait_reason.is_some(),
            wait_reason,
        });
        offset += size;
    }
}
