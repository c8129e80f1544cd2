//! Reads Windows ETW trace files, on any OS.

mod awake_clock;
mod buffers;
mod compact;
mod compression;
mod damage;
mod decoder;
mod followed;
mod header;
mod objects;
mod payloads;
mod records;
mod stacks;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;

use buffers::{BufferIndex, RecordCursor};
use compact::CompactSwitches;
use damage::Damage;
use decoder::RecordDecoder;
use header::LogfileHeader;

use super::bytes::read_at;
use super::model::Os;
use super::source::{Feed, Flow, Source};
use crate::messages::Result;
use crate::util::progress::Progress;

/// More than the first buffer's header and its one record can take.
const HEAD_BYTES: usize = 128 << 10;

pub(crate) fn recognize(head: &[u8]) -> bool {
    header::recognize(head)
}

pub(crate) fn open(file: File) -> Box<dyn Source> {
    Box::new(move |feed: &mut Feed<'_>| read(&file, feed).map(|()| Flow::End))
}

fn read(file: &File, feed: &mut Feed<'_>) -> Result<()> {
    feed.set_os(Os::Windows);
    let _task = feed
        .progress
        .task("Analysing", Some(file.metadata()?.len()));
    let mut head = Vec::new();
    read_at(file, 0, HEAD_BYTES, &mut head)?;
    let mut header = LogfileHeader::parse(&head)?;
    let index = BufferIndex::build(file, header.codec)?;
    if header.overwrites || index.is_wrapped {
        // The time before the oldest buffer is gone, and must not thin out the rates.
        header.clock.start_ticks = index
            .oldest_data_ticks()
            .min()
            .unwrap_or(header.clock.start_ticks);
    }
    feed.trace.lost_events += u64::from(header.events_lost);
    let first_process = feed.trace.tasks.processes.len();
    let mut decoder = RecordDecoder::new(feed.trace, feed.out, header.clock);
    let damage = merge_cpus(&index, header.build, feed.progress, &mut decoder)?;
    damage::require_every_cpu(&header, &index, &damage)?;
    let clock = decoder.finish();
    followed::mark(feed.trace, first_process);
    let time = damage::traced_time(&header, &index, &damage, clock);
    feed.warnings.extend(time.wrap_warning());
    feed.trace.set_traced_time(time);
    damage::warn(&header, &index, &damage, feed.warnings);
    Ok(())
}

/// One CPU's records, or its compact switches.
enum CpuRecords<'a> {
    Records(RecordCursor<'a>),
    Compact(CompactSwitches<'a>),
}

impl CpuRecords<'_> {
    /// Moves on, and returns the time there.
    fn advance(&mut self) -> Result<Option<u64>> {
        Ok(match self {
            Self::Records(cursor) => cursor.advance()?.then_some(cursor.ticks),
            Self::Compact(switches) => switches.advance()?.then_some(switches.current.ticks),
        })
    }
}

/// When a lane's record is due. It is one number, so that the heap compares without branching.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NextRecord(u128);

impl NextRecord {
    fn new(ticks: u64, is_last_of_its_tick: bool, cpu_index: usize) -> Self {
        let within_tick = u64::from(is_last_of_its_tick) << u32::BITS | cpu_index as u64;
        Self(u128::from(ticks) << u64::BITS | u128::from(within_tick))
    }

    fn ticks(&self) -> u64 {
        (self.0 >> u64::BITS) as u64
    }

    fn cpu_index(&self) -> usize {
        self.0 as u32 as usize
    }
}

/// Feeds all CPUs' records to the decoder in time order.
fn merge_cpus(
    index: &BufferIndex<'_>,
    build: u32,
    progress: &Progress,
    decoder: &mut RecordDecoder<'_>,
) -> Result<Damage> {
    let has_compact_switches = index.has_compact_switches()?;
    let mut cpus = Vec::new();
    for (&cpu, buffers) in &index.by_cpu {
        cpus.push((
            cpu,
            CpuRecords::Records(RecordCursor::new(index, buffers, progress.clone())),
        ));
        if has_compact_switches {
            cpus.push((
                cpu,
                CpuRecords::Compact(CompactSwitches::new(
                    RecordCursor::new(index, buffers, Progress::default()),
                    build,
                )),
            ));
        }
    }
    // Among records of the same tick, switches go last, so that the ready event that caused one
    // comes first whichever CPU logged it.
    let key = |ticks: u64, records: &CpuRecords<'_>, cpu_index: usize| {
        let is_switch = match records {
            CpuRecords::Records(cursor) => cursor.is_at_switch(),
            CpuRecords::Compact(_) => true,
        };
        Reverse(NextRecord::new(ticks, is_switch, cpu_index))
    };
    let mut earliest = BinaryHeap::new();
    for (cpu_index, (_, records)) in cpus.iter_mut().enumerate() {
        earliest.extend(
            records
                .advance()?
                .map(|ticks| key(ticks, records, cpu_index)),
        );
    }
    while let Some(mut top) = earliest.peek_mut() {
        let cpu_index = top.0.cpu_index();
        let (cpu, records) = &mut cpus[cpu_index];
        match records {
            CpuRecords::Records(cursor) => {
                if std::mem::take(&mut cursor.gap) {
                    decoder.gap(cursor.ticks, *cpu);
                }
                cursor
                    .record()
                    .and_then(|record| decoder.record(&record, *cpu));
            }
            CpuRecords::Compact(switches) => decoder.switch(switches.current, *cpu),
        }
        let last_ticks = top.0.ticks();
        let next = records.advance()?;
        if matches!(records, CpuRecords::Records(cursor) if cursor.gap) {
            decoder.gap(last_ticks, *cpu);
        }
        match next {
            Some(ticks) => *top = key(ticks, records, cpu_index),
            None => drop(PeekMut::pop(top)),
        }
    }
    let cursors = cpus.iter().filter_map(|(cpu, records)| match records {
        CpuRecords::Records(cursor) => Some((cursor, *cpu)),
        CpuRecords::Compact(_) => None,
    });
    let ends = cursors.clone().map(|(cursor, cpu)| (cursor.ticks, cpu));
    let (all_cpus_until_ticks, first_cpu_to_end) = ends.min().unwrap_or_default();
    Ok(Damage {
        buffers: cursors.map(|(cursor, _)| cursor.damaged).sum(),
        all_cpus_until_ticks,
        first_cpu_to_end,
    })
}
