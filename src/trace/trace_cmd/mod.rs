//! Reads trace-cmd's `trace.dat`, versions 6 and 7.

mod contents;
mod decoder;
mod file;
mod header;
mod pages;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;

use crate::messages::{Error, ErrorKind, Result, Warning, WarningKind};
use crate::trace::joined::refuse_second_part;
use crate::trace::linux::Tracer;
use crate::trace::traced_time::lacks_cpu;
use crate::trace::{Feed, Flow, Source};
use crate::util::limits::MAX_RESIDENT_BUFFER_BYTES;
use decoder::DatDecoder;
use pages::CpuRecords;

const ADVICE: &str = "Record with `wakegraph record`, or with `trace-cmd record -T -e sched_switch \
    -e sched_waking -e sched_wakeup_new -e cpu_idle`.";

pub(crate) fn recognize(head: &[u8]) -> bool {
    head.starts_with(header::MAGIC)
}

pub(crate) fn open(file: File) -> Box<dyn Source> {
    Box::new(move |feed: &mut Feed<'_>| read(&file, feed).map(|()| Flow::End))
}

fn read(file: &File, feed: &mut Feed<'_>) -> Result<()> {
    let (file, contents) = header::read(file)?;
    let ends = contents
        .buffers
        .iter()
        .map(|buffer| buffer.offset.saturating_add(buffer.size));
    refuse_second_part(file.file, ends.max().unwrap_or(u64::MAX), header::MAGIC)?;
    let page_layout = contents.page_layout(file.order)?;
    let stored_bytes = contents
        .buffers
        .iter()
        .map(|buffer| buffer.size)
        .fold(0, u64::saturating_add);
    let _task = feed.progress.task("Analysing", Some(stored_bytes));
    let mut decoder = DatDecoder::new(
        &contents,
        file.order,
        Tracer::new(feed.trace, feed.out),
        feed.symbolizer,
    );

    let mut cpus = Vec::new();
    let mut by_time = BinaryHeap::new();
    let mut resident_bytes = 0;
    for buffer in &contents.buffers {
        let mut records = CpuRecords::new(&file, page_layout, buffer, feed.progress);
        let first_time = records.advance()?;
        if let (None, Some(offset)) = (first_time, records.damaged_at) {
            return Err(lacks_cpu("trace.dat", buffer.cpu).at_offset(offset));
        }
        by_time.extend(first_time.map(|time| Reverse((time, cpus.len()))));
        resident_bytes += records.resident_bytes();
        cpus.push(records);
        if resident_bytes > MAX_RESIDENT_BUFFER_BYTES {
            let text = format!(
                "a block of each CPU's events takes more than the limit of {} MiB",
                MAX_RESIDENT_BUFFER_BYTES >> 20
            );
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
    }
    while let Some(mut next) = by_time.peek_mut() {
        let Reverse((time, index)) = *next;
        let records = &mut cpus[index];
        let time_ns = contents.nanoseconds(time);
        if let Some(count) = records.take_loss() {
            decoder.tracer.add_loss(time_ns, records.buffer.cpu, count);
        }
        decoder.decode(time_ns, records.buffer, records.current());
        match records.advance()? {
            Some(time) => *next = Reverse((time, index)),
            None => _ = PeekMut::pop(next),
        }
        if records.follows_loss() {
            decoder.tracer.add_loss(time_ns, records.buffer.cpu, 0);
        }
    }

    if let Some(offset) = cpus.iter().filter_map(|records| records.damaged_at).min() {
        let is_cut = |cpu| {
            cpus.iter()
                .any(|records| records.buffer.cpu == cpu && records.damaged_at.is_some())
        };
        decoder.tracer.clock.cut_after(is_cut);
        let text = format!(
            "The trace.dat is cut or damaged at byte {offset}. What came before was analysed, up to where the first CPU ends."
        );
        feed.warnings
            .push(Warning::new(WarningKind::Damaged, text).at_offset(offset));
    }
    decoder.tracer.finish(ADVICE, feed.warnings);
    Ok(())
}
