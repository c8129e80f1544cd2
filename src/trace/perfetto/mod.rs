//! Reads Perfetto traces.
//!
//! Their packets are not in time order, so the file is read twice. The first pass takes in all that
//! is no event, and notes where the events are. The second decodes those, the earliest first.

mod bundle;
mod clocks;
mod event;
mod handlers;
mod index;
mod interned;
mod packets;
#[rustfmt::skip]
#[allow(dead_code, reason = "events are read by hand, for speed; tests build them from these types")]
mod proto;
mod runs;
mod samples;
mod session;

use std::fs::File;

use crate::messages::{Result, Warning, WarningKind};
use crate::trace::joined::second_part_at;
use crate::trace::linux::Tracer;
use crate::trace::{Feed, Flow, Source};
use index::Indexer;
use packets::PacketStore;
use runs::RunDecoder;

pub(crate) use packets::recognize;

const ADVICE: &str = "Record the ftrace events sched_switch, sched_waking, sched_wakeup_new and \
    cpu_idle, and for the code add a linux.perf data source that samples sched_switch.";

/// The number of the machine that made the trace.
const HOST: u32 = 0;

pub(crate) fn open(file: File) -> Box<dyn Source> {
    Box::new(move |feed: &mut Feed<'_>| read(&file, feed).map(|()| Flow::End))
}

fn read(file: &File, feed: &mut Feed<'_>) -> Result<()> {
    let mut tracer = Tracer::new(feed.trace, feed.out);
    let mut store = PacketStore::new(file)?;

    let _task = feed
        .progress
        .task("Analysing", Some(file.metadata()?.len()));
    let mut index_machine = |machine| {
        let mut indexer = Indexer::new(&mut tracer, machine);
        let cut_at = store.walk(feed.progress, &mut |location, packet| {
            indexer.add(location, packet)
        });
        cut_at.map(|cut_at| (indexer.finish(), cut_at))
    };
    let (mut index, cut_at) = index_machine(HOST)?;
    if let Some(guest) = index.other_machine.filter(|_| index.runs.is_empty()) {
        (index, _) = index_machine(guest)?;
    }
    if let Some(offset) = index.session.second_start_at {
        return Err(second_part_at(offset));
    }
    tracer.clock.slept_within(index.clocks.standstills());
    let unreadable = RunDecoder::new(&index, &mut tracer).add_events(&store)?;
    index
        .session
        .tell(&mut tracer, &index.clocks, cut_at.is_some());

    // Perfetto's sampler unwinds with the binaries' own tables.
    tracer.trace.is_unwound = true;
    tracer.finish(ADVICE, feed.warnings);
    feed.warnings.extend(index.warnings(unreadable));
    if let Some(offset) = cut_at {
        let text = format!(
            "The Perfetto trace is cut or damaged at byte {offset}. What came before was \
             analysed, up to where the first CPU ends."
        );
        feed.warnings
            .push(Warning::new(WarningKind::Damaged, text).at_offset(offset));
    }
    Ok(())
}
