//! Reads Windows ETW trace files, on any OS.

mod buffers;
mod compact;
mod compression;
mod header;
mod objects;
mod records;
mod scheduler;
mod stacks;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;

use buffers::{Cursor, Index};
use compact::CompactSwitches;
use header::Header;
use scheduler::Scheduler;

use super::bytes::read_at;
use super::{Emitter, Reading, Trace};
use crate::error::Result;
use crate::progress::Progress;

pub(crate) fn recognize(head: &[u8]) -> bool {
    header::recognize(head)
}

pub(super) fn read(file: &File, trace: &mut Trace, reading: &mut Reading<'_>, out: &mut Emitter) -> Result<()> {
    let _task = reading.progress.task("Analysing", Some(file.metadata()?.len()));
    let mut head = Vec::new();
    read_at(file, 0, 1 << 17, &mut head)?;
    let mut header = Header::parse(&head)?;
    let index = Index::build(file, header.codec)?;
    if header.overwrites || index.is_wrapped {
        // The time before the oldest buffer is gone, and must not thin out the rates.
        header.clock.start_ticks = index.oldest_data_ticks().unwrap_or(header.clock.start_ticks);
    }
    trace.lost_events += u64::from(header.events_lost);
    let mut scheduler = Scheduler::new(trace, out, header.clock);
    let damaged = merge_cpus(&index, reading.progress, &mut scheduler)?;
    scheduler.finish();

    let warnings = &mut *reading.warnings;
    if header.events_lost > 0 || header.buffers_lost > 0 {
        warnings.add(format!(
            "The recorder lost {} events and {} whole buffers, so counts are too low. Record with more or larger \
             buffers (xperf -BufferSize 1024 -MinBuffers 256).",
            header.events_lost, header.buffers_lost
        ));
    }
    if index.is_wrapped {
        warnings.add(
            "The circular log has wrapped. It starts at its oldest buffer, and busy CPUs start later than others.",
        );
    }
    match index.cut_at {
        Some(offset) => warnings.add(format!(
            "The ETL file is cut or damaged at byte {offset}. What came before was analysed; copy the file again for the rest."
        )),
        None if damaged > 0 => warnings.add(format!("{damaged} ETL buffers are damaged. Their readable records were analysed.")),
        None => {}
    }
    Ok(())
}

/// One CPU's records, or its compact switches.
enum Lane<'a> {
    Records(Cursor<'a>),
    Compact(CompactSwitches<'a>),
}

impl Lane<'_> {
    /// Moves on, and returns the time there.
    #[inline]
    fn advance(&mut self) -> Result<Option<u64>> {
        Ok(match self {
            Self::Records(cursor) => cursor.advance()?.then_some(cursor.ticks),
            Self::Compact(switches) => switches.advance()?.then_some(switches.current.ticks),
        })
    }
}

/// Feeds all CPUs' records to the scheduler in time order. Returns the number of damaged buffers.
fn merge_cpus(index: &Index<'_>, progress: &Progress, scheduler: &mut Scheduler<'_>) -> Result<u64> {
    let has_compact_switches = index.has_compact_switches()?;
    let mut lanes = Vec::new();
    for (&cpu, buffers) in &index.by_cpu {
        lanes.push((cpu, Lane::Records(Cursor::new(index, buffers, progress.clone()))));
        if has_compact_switches {
            lanes.push((cpu, Lane::Compact(CompactSwitches::new(Cursor::new(index, buffers, Progress::default())))));
        }
    }
    // Among records of the same tick, switches go last, so that the ready event that caused one
    // comes first whichever CPU logged it.
    let key = |ticks: u64, lane: &Lane<'_>, place: usize| {
        let is_switch = match lane {
            Lane::Records(cursor) => cursor.is_at_switch(),
            Lane::Compact(_) => true,
        };
        Reverse((ticks, is_switch, place as u32))
    };
    let mut earliest = BinaryHeap::new();
    for (place, (_, lane)) in lanes.iter_mut().enumerate() {
        earliest.extend(lane.advance()?.map(|ticks| key(ticks, lane, place)));
    }
    while let Some(mut top) = earliest.peek_mut() {
        let place = top.0.2 as usize;
        let (cpu, lane) = &mut lanes[place];
        match lane {
            Lane::Records(cursor) => {
                if std::mem::take(&mut cursor.gap) {
                    scheduler.gap(cursor.ticks, *cpu);
                }
                cursor.record().and_then(|record| scheduler.record(&record, *cpu));
            }
            Lane::Compact(switches) => scheduler.switch(switches.current, *cpu),
        }
        match lane.advance()? {
            Some(ticks) => *top = key(ticks, lane, place),
            None => drop(PeekMut::pop(top)),
        }
    }
    Ok(lanes.iter().map(|(_, lane)| if let Lane::Records(cursor) = lane { cursor.damaged } else { 0 }).sum())
}
